"""The `EntailmentScorer` protocol, and the loader of its implementations."""

import os
from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Protocol

from gistmill.arrays import Floats
from gistmill.errors import GistmillError, check_positive_integers
from gistmill.extras import require_extra

DEFAULT_CHECKER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
CHECKER_VARIABLE = "GISTMILL_CHECKER"


class EntailmentScorer(Protocol):
    """A natural language inference (NLI) model."""

    def score_pairs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """Return the probability of entailment of each (premise, hypothesis) in `pairs`."""

    def classify_pairs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        """Return [pairs, 2]: the probabilities of entailment and of the neutral label."""


def resolve_checker_name(checker: str | os.PathLike[str] | None) -> str:
    """Return the entailment model that `checker` stands for."""
    return os.fspath(checker or os.environ.get(CHECKER_VARIABLE) or DEFAULT_CHECKER)


def load_entailment_scorer(
    name_or_directory: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    threads: int | None = None,
) -> EntailmentScorer:
    """Load an NLI cross-encoder, and download it first if it is not cached.

    Args:
        name_or_directory: A Hugging Face repository, or a local copy of one. By default, the
            value of `GISTMILL_CHECKER`, or else `DEFAULT_CHECKER`.
        device: "cpu" for 8 bits in ONNX Runtime, or "cuda" for bfloat16 in transformers.
        threads: The number of threads on a CPU. By default, one per core.
    """
    check_positive_integers(threads=threads)
    if device not in ("cpu", "cuda"):
        raise GistmillError(f"device must be 'cpu' or 'cuda', not {device!r}.")
    if device == "cpu":
        require_extra("check", "The entailment model")
    else:
        require_extra("pretrained", "The entailment model on a GPU", "transformers")
    from gistmill.faithfulness.nli_checkpoint import load_nli_checkpoint

    checkpoint = load_nli_checkpoint(resolve_checker_name(name_or_directory))
    if device == "cuda":
        from gistmill.faithfulness.nli_transformers import TransformersEntailmentScorer

        return TransformersEntailmentScorer(checkpoint, device)
    from gistmill.faithfulness.nli_onnx import OnnxEntailmentScorer

    return OnnxEntailmentScorer(checkpoint, threads or os.process_cpu_count() or 1)


type Checker = str | os.PathLike[str] | EntailmentScorer | None
"""A loaded scorer, or the first argument of `load_entailment_scorer`."""

_load_cached_scorer, _cache_lock = lru_cache(maxsize=1)(load_entailment_scorer), Lock()


def get_entailment_scorer(
    checker: Checker = None, device: str = "cpu", threads: int | None = None
) -> EntailmentScorer:
    """Return `checker` as a scorer. The last one that was loaded stays in memory."""
    if checker is None or isinstance(checker, str | os.PathLike):
        with _cache_lock:
            return _load_cached_scorer(resolve_checker_name(checker), device, threads)
    if not hasattr(checker, "classify_pairs"):
        raise GistmillError(f"checker must be a model name or a directory, not {checker!r}.")
    return checker
