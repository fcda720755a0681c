"""Decide whether `train` starts from the bundled student or from random weights."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from gistmill.config.presets import LSTM_SETTINGS
from gistmill.corpus.pairs import Pair
from gistmill.storage.format_v1 import CHECKPOINT_FILE, MANIFEST_FILE, RUN_FILE, RunRecord
from gistmill.storage.model_directory import read_versioned_json
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.words import tokenize_words

SAMPLE_PAIRS = 200
_SAMPLE_WORDS = 100
_MIN_FUNCTION_WORD_SHARE = 0.15
"""English prose has about 0.35, and other European languages under 0.1."""
_VOCABULARY_SETTINGS = {
    "vocabulary",
    "min_count",
    "topics.count",
    "topics.blend",
    "topics.in_context",
}


def is_english(pairs: Iterable[Pair]) -> bool:
    """Return whether the documents of `pairs` are mostly English."""
    passages = (tokenize_words(pair.document, _SAMPLE_WORDS) for pair in pairs)
    words = [word for passage in passages for word in passage.words if word.isalpha()]
    return sum(word in FUNCTION_WORDS for word in words) > _MIN_FUNCTION_WORD_SHARE * len(words)


def find_reason_for_scratch(
    sample: list[Pair], overrides: Mapping[str, object], output_directory: Path
) -> str | None:
    """Return why a run with no preset can't start from the student, or None if it can."""
    has_weights = any((output_directory / n).exists() for n in (CHECKPOINT_FILE, MANIFEST_FILE))
    if has_weights and (path := output_directory / RUN_FILE).exists():
        is_from_scratch = read_versioned_json(path, RunRecord).identity.starting_model is None
        return "this run began that way" if is_from_scratch else None
    if names := sorted(overrides.keys() & (LSTM_SETTINGS | _VOCABULARY_SETTINGS)):
        return f"the student has no setting {names[0]} to change"
    return None if is_english(sample) else "the pairs are not English"
