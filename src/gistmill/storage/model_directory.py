"""Read, write and verify a model directory. `docs/model-directory.md` describes the format."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import safetensors
import safetensors.numpy

from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.config.transformer import FAMILY_DEFAULTS, TransformerConfig
from gistmill.errors import GistmillError
from gistmill.knowledge.concepts import ConceptTable
from gistmill.knowledge.topics import TopicModel
from gistmill.storage import format_v1 as v1
from gistmill.storage.atomic import write_bytes, write_json
from gistmill.storage.model_config import Graph, ModelConfig, StoredModel
from gistmill.storage.weights import Weights, compute_checksum
from gistmill.text.subwords import SubwordVocabulary
from gistmill.text.vocabulary import Vocabulary

BUNDLED_DIRECTORY = Path(__file__).parent.parent / "bundled"


def write_model(directory: Path, model: StoredModel) -> None:
    """Write `model` into `directory`. The manifest, which marks it complete, is written last."""
    config, vocabulary = model.config, model.config.vocabulary
    files = {f"{name}.onnx": graph.onnx for name, graph in model.graphs.items()}
    files[v1.VOCABULARY_FILE] = msgspec.json.encode(
        v1.VocabularyFile(vocabulary.words, vocabulary.generatable_count, vocabulary.cased)
    )
    for name, table in ((v1.CONCEPTS_FILE, config.concepts), (v1.TOPICS_FILE, config.topics)):
        if table is not None:
            files[name] = table.to_bytes()
    records: list[object] = [config.pretrained, config.transformer]
    records += [{"generation": config.generation}] * bool(config.generation)
    if subwords := config.subwords:
        records.append(v1.SubwordRecord(subwords.size, (*subwords.special_ids,), subwords.prompt))
        files[v1.TOKENIZER_FILE] = subwords.serialized
    if backbone := {k: v for r in records if r for k, v in msgspec.to_builtins(r).items()}:
        files[v1.BACKBONE_FILE] = msgspec.json.encode(backbone)
    for name, content in files.items():
        write_bytes(directory / name, content)
    write_weights(directory, model.weights)
    if model.float32_weights is not None:
        write_weights(directory, model.float32_weights, v1.FLOAT32_WEIGHTS_FILE)
    manifest = v1.Manifest(
        format=v1.FORMAT_VERSION,
        settings=config.settings,
        lengths=config.lengths,
        shortlist_size=config.shortlist_size,
        graph_weights={name: graph.weight_names for name, graph in model.graphs.items()},
        checksums={name: zlib.crc32(content) for name, content in files.items()},
        adapted_to=config.adapted_to,
        has_float32_weights=model.float32_weights is not None,
        has_word_pieces=config.has_word_pieces,
    )
    write_json(directory / v1.MANIFEST_FILE, manifest)


def write_weights(directory: Path, weights: Weights, name: str = v1.WEIGHTS_FILE) -> None:
    """Replace the `weights` in `directory`. Their checksum is in the same file."""
    content = safetensors.numpy.save(weights, {"crc32": compute_checksum(weights)})
    write_bytes(directory / name, content)


def list_bundled_models() -> list[str]:
    """Return the names of the bundled models."""
    return sorted(path.parent.name for path in BUNDLED_DIRECTORY.glob(f"*/{v1.MANIFEST_FILE}"))


def find_model_directory(name: str | os.PathLike[str]) -> Path:
    """Return the directory of the bundled model or path `name`, or raise `GistmillError`."""
    bundled_names = list_bundled_models()
    directory = Path(name)
    if name in bundled_names or (
        isinstance(name, str) and name.lower() in bundled_names and not directory.is_dir()
    ):
        directory = BUNDLED_DIRECTORY / os.fspath(name).lower()
    if not directory.is_dir():
        raise GistmillError(
            f"There is no model {os.fspath(name)!r}. "
            f"Give a model directory, or a bundled name: {', '.join(bundled_names)}."
        )
    if not (directory / v1.MANIFEST_FILE).exists():
        raise GistmillError(f"{directory} is not a model directory: it has no {v1.MANIFEST_FILE}.")
    return directory


@contextmanager
def report_corruption(path: Path) -> Iterator[Path]:
    """Yield `path`, and convert any failure to parse it into a `GistmillError`."""
    try:
        yield path
    except (OSError, ValueError, KeyError, msgspec.DecodeError, safetensors.SafetensorError) as e:
        raise GistmillError(
            f"The model in {path.parent} is damaged: {path.name}: "
            f"{getattr(e, 'strerror', None) or e}. Copy the directory again, or retrain the model."
        ) from None


def read_versioned_json[T: v1.VersionedFile](path: Path, schema: type[T]) -> T:
    """Decode `path` as `schema`. Raises `GistmillError` if it is damaged or of a newer format."""
    with report_corruption(path):
        content = path.read_bytes()
        version = msgspec.json.decode(content, type=v1.VersionedFile).format
        if version > v1.FORMAT_VERSION:
            raise GistmillError(
                f"The model in {path.parent} has format {version}, and this gistmill reads up to "
                f"{v1.FORMAT_VERSION}. Upgrade gistmill."
            )
        return msgspec.json.decode(content, type=schema)


def read_manifest(directory: Path) -> v1.Manifest:
    """Return the manifest of the model in `directory`, or raise `GistmillError`."""
    return read_versioned_json(directory / v1.MANIFEST_FILE, v1.Manifest)


def _get_files_directory(directory: Path, manifest: v1.Manifest) -> Path:
    shared_name = manifest.shares_files_with
    return directory if shared_name is None else BUNDLED_DIRECTORY / shared_name


def read_fingerprint(directory: Path) -> int:
    """Return a checksum of the settings and the weights in `directory`, from their headers."""
    manifest = read_manifest(directory)
    path = _get_files_directory(directory, manifest) / v1.WEIGHTS_FILE
    with report_corruption(path), safetensors.safe_open(path, "numpy") as file:
        return zlib.crc32(msgspec.json.encode([manifest.settings, file.metadata()], order="sorted"))


def _read_weights(path: Path) -> Weights:
    with report_corruption(path), safetensors.safe_open(path, "numpy") as file:
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if (file.metadata() or {}).get("crc32") != compute_checksum(weights):
            raise ValueError("its checksum is wrong")
    return weights


def _parse_backbone_file(record: dict[str, Any], tokenizer: bytes | None) -> dict[str, Any]:
    """Return the fields of `ModelConfig` that `record` describes."""
    fields: dict[str, Any] = {}
    if "family" in record:
        fields["pretrained"] = msgspec.convert(record, v1.PretrainedSource)
        record = FAMILY_DEFAULTS[record["family"]] | record
    if "generation" in record:
        fields["generation"] = msgspec.convert(record["generation"], CheckpointGenerationConfig)
    if "encoder" in record:
        fields["transformer"] = msgspec.convert(record, TransformerConfig)
    if tokenizer is not None:
        stored = msgspec.convert(record, v1.SubwordRecord)
        fields["subwords"] = SubwordVocabulary(
            tokenizer, stored.special_ids, stored.size, stored.prompt
        )
    return fields


def read_model(directory: Path, exact: bool = False) -> StoredModel:
    """Read the model in `directory`, and if `exact` any float32 weights too.

    Raises `GistmillError` if a file is missing or damaged.
    """
    manifest = read_manifest(directory)
    directory = _get_files_directory(directory, manifest)

    def read_verified(name: str) -> bytes:
        with report_corruption(directory / name) as path:
            content = path.read_bytes()
            if zlib.crc32(content) != manifest.checksums[name]:
                raise ValueError("its checksum is wrong")
        return content

    settings, fields = manifest.settings, {}
    words = msgspec.json.decode(read_verified(v1.VOCABULARY_FILE), type=v1.VocabularyFile)
    if v1.BACKBONE_FILE in manifest.checksums:
        has_tokenizer = v1.TOKENIZER_FILE in manifest.checksums
        tokenizer = read_verified(v1.TOKENIZER_FILE) if has_tokenizer else None
        fields = _parse_backbone_file(
            msgspec.json.decode(read_verified(v1.BACKBONE_FILE)), tokenizer
        )
    if settings.concepts.enabled:
        fields["concepts"] = ConceptTable.from_bytes(read_verified(v1.CONCEPTS_FILE))
    if settings.topics.enabled:
        fields["topics"] = TopicModel.from_bytes(read_verified(v1.TOPICS_FILE))
    config = ModelConfig(
        settings=settings,
        lengths=manifest.lengths,
        vocabulary=Vocabulary(words.words, words.generatable_count, words.cased),
        adapted_to=manifest.adapted_to,
        has_word_pieces=manifest.has_word_pieces,
        **fields,
    )
    with report_corruption(directory / v1.MANIFEST_FILE):
        if manifest.shortlist_size != config.shortlist_size:
            raise ValueError("its shortlist differs from the one that the graphs were exported for")
        names = [*v1.GRAPH_NAMES, *(v1.HEAD_GRAPH_OUTPUTS if config.has_heads else ())]
        weight_names = {name: manifest.graph_weights[name] for name in names}
    graphs = {name: Graph(read_verified(f"{name}.onnx"), weight_names[name]) for name in names}
    model = StoredModel(config, graphs, _read_weights(directory / v1.WEIGHTS_FILE))
    if exact and manifest.has_float32_weights:
        return model._replace(float32_weights=_read_weights(directory / v1.FLOAT32_WEIGHTS_FILE))
    return model
