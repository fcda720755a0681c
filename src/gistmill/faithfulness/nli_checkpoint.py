"""Locate or download an NLI cross-encoder, and read its configuration and tokenizer."""

import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
from tokenizers import Encoding, Tokenizer

from gistmill.arrays import Floats
from gistmill.errors import GistmillError

logger = logging.getLogger(__name__)

CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE = "config.json", "tokenizer.json", "model.safetensors"
MAX_TOKEN_COUNT = 512


@dataclass(frozen=True)
class NliCheckpoint:
    """A sequence classifier in the Hugging Face layout. `name` is what the user called it."""

    name: str
    directory: Path
    config: dict[str, Any]
    labels: dict[str, int]
    """The output index of each lower-cased label."""
    tokenizer: Tokenizer

    def encode_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[Encoding]:
        """Tokenize `pairs` without padding. An overlong pair loses the end of its longer text."""
        texts = ([text.encode(errors="replace").decode() for text in pair] for pair in pairs)
        return [self.tokenizer.encode(premise, hypothesis) for premise, hypothesis in texts]

    def select_labels(self, probabilities: Floats) -> Floats:
        """Return the entailment and neutral columns. A two-label model's neutral column is 0."""
        is_selected = [
            [self.labels.get(label) == index for label in ("entailment", "neutral")]
            for index in range(len(self.labels))
        ]
        return probabilities.reshape(-1, len(self.labels)) @ np.array(is_selected, np.float32)


def _read_config(path: Path, name: str) -> tuple[dict[str, Any], dict[str, int]]:
    """Return the configuration at `path`, and the index of each label."""
    try:
        config = json.loads(path.read_bytes())
        labels = {label.lower(): int(index) for index, label in config.get("id2label", {}).items()}
    except OSError, ValueError, AttributeError:
        raise GistmillError(f"{name} has no {CONFIG_FILE} that can be read.") from None
    if "entailment" not in labels or len(labels) < 2:
        raise GistmillError(
            f"{name} is not an NLI model: id2label in its {CONFIG_FILE} must have 'entailment' "
            f"and another label, but has {list(labels)}."
        )
    return config, labels


def _download_files(repository: str) -> Path:
    """Return the snapshot directory of `repository`. A cached one needs no network."""
    names = CONFIG_FILE, TOKENIZER_FILE, WEIGHTS_FILE
    try:
        cached = [huggingface_hub.try_to_load_from_cache(repository, name) for name in names]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        snapshot = Path(huggingface_hub.hf_hub_download(repository, CONFIG_FILE)).parent
        _read_config(snapshot / CONFIG_FILE, repository)
        logger.info("Downloading the entailment model %s, once.", repository)
        for name in names[1:]:
            huggingface_hub.hf_hub_download(repository, name, revision=snapshot.name)
        return snapshot
    except GistmillError:
        raise
    except Exception as error:  # the HTTP and Xet clients' errors share no other base class
        raise GistmillError(
            f"The checker {repository} is not a local directory, and its download from the Hugging "
            f"Face hub failed ({type(error).__name__}). Check the name, the network and the free "
            f"disk space. Without a network, run `hf download {repository} {' '.join(names)} "
            "--local-dir DIR` on a machine that has one, and give that directory as the checker."
        ) from None


def load_nli_checkpoint(name_or_directory: str | os.PathLike[str]) -> NliCheckpoint:
    """Return the checkpoint in a local directory, or else in the hub repository of that name."""
    name = os.fspath(name_or_directory)
    directory = Path(name) if os.path.isdir(name) else _download_files(name)
    config, labels = _read_config(directory / CONFIG_FILE, name)
    if not (directory / WEIGHTS_FILE).is_file():
        raise GistmillError(f"{name} has no {WEIGHTS_FILE}.")
    try:
        tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
    except Exception:  # tokenizers raises the base class
        raise GistmillError(f"{name} has no {TOKENIZER_FILE} that can be read.") from None
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a document is text
    # RoBERTa reserves two positions.
    position_count = config.get("max_position_embeddings", MAX_TOKEN_COUNT) - 2
    tokenizer.enable_truncation(min(MAX_TOKEN_COUNT, position_count))
    return NliCheckpoint(name, directory, config, labels, tokenizer)
