"""Load a checkpoint's model and tokenizer with `transformers`, and reject incomplete ones.

`transformers` initializes missing weights at random and replaces a missing vocabulary with the
special tokens, without an error. Only safetensors are read, and no repository code runs.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
import torch
import transformers

from gistmill.errors import GistmillError
from gistmill.export.hub_download import MODEL_CLASSES, WEIGHT_FILES

_LOCAL_ONLY = {"local_files_only": True, "trust_remote_code": False}
_VOCABULARY_FILES = [["tokenizer.json"], ["spiece.model"], ["vocab.json", "merges.txt"]]
_MAX_PADDING_ROWS = 128
"""Embedding matrices are padded to a multiple of up to this many rows."""
_MAX_MISSING_SHARE = 0.05


@contextmanager
def _report_load_errors(part: str, directory: Path, name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    try:
        yield
    except Exception as error:  # the library raises many types on a damaged directory
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise GistmillError(
            f"Can't read the {part} of {name}: {cause.rstrip('.')}. A file in {directory} may be "
            "missing or truncated. Copy it again, or use `hf download --force-download`."
        ) from None


def load_model(directory: Path, config: dict[str, Any], name: str) -> Any:
    """Return the float32 model in `directory`, whose `config.json` is `config`.

    Raise `GistmillError`, naming `name`, if a weight is missing, misshapen or not finite.
    """
    if not any(directory.glob(WEIGHT_FILES)):
        raise GistmillError(f"{name} has no safetensors weights, and gistmill loads no pickles.")
    with _report_load_errors("weights", directory, name):
        model, report = getattr(transformers, MODEL_CLASSES[config["model_type"]]).from_pretrained(
            directory,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",
            generation_config=transformers.GenerationConfig(),  # it is validated separately
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **_LOCAL_ONLY,
        )
    missing = set(report["missing_keys"])
    is_tied = model.lm_head.weight is model.get_input_embeddings().weight
    if is_tied and config.get("tie_word_embeddings") is False:
        missing |= {"lm_head.weight", "shared.weight"} - _read_weight_names(directory)
    for problem, names in {
        "are missing": missing,
        "do not have the shape in config.json": {key for key, *_ in report["mismatched_keys"]},
        "are not finite": {k for k, v in model.state_dict().items() if not v.isfinite().all()},
    }.items():
        if names:
            raise GistmillError(
                f"{name} is an incomplete or damaged checkpoint: {len(names)} of its weights "
                f"{problem}, such as {', '.join(sorted(names)[:3])}."
            )
    return model


def _read_weight_names(directory: Path) -> set[str]:
    names: set[str] = set()
    for path in directory.glob(WEIGHT_FILES):
        with safetensors.safe_open(path, "pt") as file:
            names.update(file.keys())
    return names


def _find_tokenizer_defect(tokenizer: Any, directory: Path, row_count: int) -> str | None:
    if not any(all((directory / f).exists() for f in files) for files in _VOCABULARY_FILES):
        return "it needs tokenizer.json, spiece.model, or both vocab.json and merges.txt"
    special_ids = {tokenizer.unk_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id}
    if len(special_ids & set(range(row_count))) < 3:
        return "it needs distinct unk_token, eos_token and pad_token that the model has"
    tolerance = _MAX_MISSING_SHARE * row_count
    may_be_padded = row_count % (_MAX_PADDING_ROWS // 2) == 0 or len(tokenizer) > row_count
    if abs(row_count - len(tokenizer)) > max(tolerance, may_be_padded * _MAX_PADDING_ROWS):
        return f"it has {len(tokenizer):,} tokens, and the model has {row_count:,}"
    model = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    if model["type"] == "BPE":
        merged_tokens = {token for token in model["vocab"] if len(token) > 1}
        merge_count = len(merged_tokens - tokenizer.get_added_vocab().keys())
        if merge_count - len(model["merges"]) > tolerance:
            return f"it has {len(model['merges']):,} merges, and needs about {merge_count:,}"
    if tokenizer.backend_tokenizer.encode("a").ids[-1:] != [tokenizer.eos_token_id]:
        return "it does not append eos_token to its input"
    return None


def load_tokenizer(directory: Path, row_count: int, name: str) -> Any:
    """Return the tokenizer in `directory`, for a model with `row_count` embedding rows.

    Raise `GistmillError`, naming `name`, if it is incomplete or `tokenizers` can't run it.
    """
    with _report_load_errors("tokenizer", directory, name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **_LOCAL_ONLY)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise GistmillError(
            f"{name} uses {type(tokenizer).__name__}, which gistmill does not support. Use a model "
            "with a subword tokenizer: tokenizer.json, SentencePiece or BPE."
        )
    if defect := _find_tokenizer_defect(tokenizer, directory, row_count):
        raise GistmillError(f"{name} has an incomplete or mismatched tokenizer: {defect}.")
    return tokenizer
