"""Download a model from the Hugging Face hub, and read a checkpoint's JSON files."""

import json
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError

from gistmill.errors import GistmillError
from gistmill.storage import format_v1 as v1

MODEL_CLASSES = {"t5": "T5ForConditionalGeneration", "bart": "BartForConditionalGeneration"}
WEIGHT_FILES = "model*.safetensors"
CHECKPOINT_FILES = [
    *("*config.json", "tokenizer.json", "vocab.json", "*tokens*.json", "merges.txt", "*.model"),
    *(WEIGHT_FILES, "model.safetensors.index.json"),
]
MODEL_FILES = [
    *(v1.VOCABULARY_FILE, v1.BACKBONE_FILE, v1.TOKENIZER_FILE, v1.CONCEPTS_FILE, v1.TOPICS_FILE),
    *(v1.WEIGHTS_FILE, v1.FLOAT32_WEIGHTS_FILE),
    *(f"{name}.onnx" for name in (*v1.GRAPH_NAMES, *v1.HEAD_GRAPH_OUTPUTS)),
]
"""What a gistmill model needs beside its manifest. No other file is downloaded."""


def read_json_object(path: Path, name: str) -> dict[str, Any]:
    """Return the JSON object at `path`, or raise `GistmillError` naming the checkpoint `name`."""
    try:
        return {**json.loads(path.read_bytes())}
    except OSError, ValueError, TypeError:
        raise GistmillError(f"{name} has no {path.name} that can be read.") from None


def read_config(directory: Path, name: str) -> dict[str, Any]:
    """Return the `config.json` in `directory`. Raise `GistmillError` unless it is T5 or BART."""
    config = read_json_object(directory / "config.json", name)
    if str(family := config.get("model_type")) not in MODEL_CLASSES:
        raise GistmillError(f"{name} is a model of the type {family!r}. A backbone is T5 or BART.")
    return config


def download_configuration(repository: str, revision: str | None) -> Path:
    """Return the snapshot directory of `repository`, with its manifest or its `config.json`.

    Raises `GistmillError` unless it is a gistmill model, a T5 or a BART. No weight is downloaded.
    """
    snapshot = download_files(repository, revision, [v1.MANIFEST_FILE, "config.json"])
    if (snapshot / v1.MANIFEST_FILE).exists():
        return snapshot
    if not (snapshot / "config.json").exists():
        raise GistmillError(
            f"{repository} has neither {v1.MANIFEST_FILE} nor config.json at its top level, so it "
            "is not a gistmill model, a T5 or a BART."
        )
    read_config(snapshot, repository)
    return snapshot


def download_files(repository: str, revision: str | None, patterns: list[str]) -> Path:
    """Download the files that match `patterns`, and return the snapshot directory.

    Its name is the commit hash of `revision`. Any failure is a `GistmillError`.
    """
    try:
        return Path(
            huggingface_hub.snapshot_download(
                repository, revision=revision, allow_patterns=patterns
            )
        )
    except GatedRepoError:
        raise GistmillError(
            f"{repository} is a gated repository. Request access on its Hugging Face page, then "
            "run `hf auth login` or set HF_TOKEN."
        ) from None
    except RevisionNotFoundError:
        raise GistmillError(
            f"{repository} has no revision {revision!r}. Give a branch, a tag or a commit hash."
        ) from None
    except Exception as error:  # the HTTP and Xet clients' errors share no other base class
        revision_option = f" --revision {revision}" if revision else ""
        raise GistmillError(
            f"{repository} is not a local directory, and its download from the Hugging Face hub "
            f"failed ({type(error).__name__}). Check the name, the network and the free disk "
            "space, then retry; a private repository needs HF_TOKEN. Without a network, run "
            f"`hf download {repository}{revision_option} --local-dir DIR` on a machine that has "
            "one, and give that directory."
        ) from None
