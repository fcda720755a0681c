"""Write a trained student as `article` and `headline`, which share one set of int8 weights."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from gistmill.config.presets import STUDENT
from gistmill.export.onnx_export import export_graphs
from gistmill.network.summarizer import create_network
from gistmill.storage.atomic import write_json
from gistmill.storage.format_v1 import MANIFEST_FILE, Manifest
from gistmill.storage.model_config import StoredModel
from gistmill.storage.model_directory import read_model, read_versioned_json, write_model
from gistmill.storage.weights import dequantize_weights, quantize_rotated, quantize_weights

SETTINGS = STUDENT.apply_overrides({"source_words": 384, "guard": "words"})
MIN_INT8_SIZE = 100_000
"""Smaller matrices stay in float16."""


def write_bundle(model_directory: Path, output_directory: Path) -> None:
    """Write both models into `output_directory`. Their cards are left as they are."""
    model = read_model(model_directory)
    weights = dequantize_weights(model.weights)
    matrices = {
        n: w for n, w in weights.items() if w.size >= MIN_INT8_SIZE and n.endswith("weight")
    }
    weights = quantize_weights(weights, ["tables.embedding", "tables.topics"])
    for name, matrix in matrices.items():
        weights |= quantize_rotated(name, matrix)
    settings = SETTINGS.apply_overrides({"strategy": "extract"})
    config = replace(model.config, settings=settings)
    graphs = export_graphs(create_network(config), config.shortlist_size, weights)
    for name in ("article", "headline"):
        (output_directory / name).mkdir(parents=True, exist_ok=True)
    write_model(output_directory / "article", StoredModel(config, graphs, weights))
    manifest = structs.replace(
        read_versioned_json(output_directory / "article" / MANIFEST_FILE, Manifest),
        settings=SETTINGS.apply_overrides({"strategy": "headline"}),
        shares_files_with="article",
    )
    write_json(output_directory / "headline" / MANIFEST_FILE, manifest)
