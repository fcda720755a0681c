"""Length targets for the search, and the whole sentences of its output that meet a limit."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from gistmill.storage.model_config import ModelConfig
from gistmill.text.detokenizer import CandidateSummary, OutputSentence
from gistmill.text.words import count_words

type Ending = Literal["model", "sentence", "phrase", "short", "blank", "no_fit", "no_match"]
type Detokenizer = Callable[[CandidateSummary, Sequence[str], int], OutputSentence]
"""Returns the output of some words of a candidate, given the index of the first."""

_LIMIT_MARGIN = 0.92
"""The target as a fraction of a limit, since the countdown is inexact."""


def _count_bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


class LengthLimit(NamedTuple):
    max_words: int | None = None
    max_bytes: int | None = None

    @classmethod
    def from_text(cls, text: str) -> LengthLimit:
        """Return the size of `text`."""
        return cls(count_words(text), _count_bytes(text))

    def combine(self, other: LengthLimit) -> LengthLimit:
        """Return the limit that satisfies both this one and `other`."""
        pairs = zip(self, other, strict=True)
        return LengthLimit(*(min(filter(None, pair), default=None) for pair in pairs))

    def subtract_line(self, line: str, replaced_line: str | None = None) -> LengthLimit:
        """Return the limit on the lines that follow `line`, which replaces any `replaced_line`."""
        words, size = count_words(line), _count_bytes(line) + 1
        if replaced_line is not None:
            words, size = words - count_words(replaced_line), size - _count_bytes(replaced_line) - 1
        return LengthLimit(
            None if self.max_words is None else self.max_words - words,
            None if self.max_bytes is None else self.max_bytes - size,
        )

    def is_met_by(self, text: str) -> bool:
        """Return whether `text` is within the limit."""
        if self.max_words is not None and count_words(text) > self.max_words:
            return False
        return self.max_bytes is None or _count_bytes(text) <= self.max_bytes


class LengthTargets(NamedTuple):
    """In tokens."""

    target_length: int
    max_length: int
    min_length: int


def estimate_target_length(
    config: ModelConfig,
    source_length: int,
    max_tokens: float = math.inf,
    requested: float | None = None,
) -> int:
    """Return `requested`, or the usual summary length for `source_length`, up to `max_tokens`."""
    settings, lengths = config.settings, config.lengths
    if requested is None:
        usual = np.interp(
            source_length, [0, *lengths.document_lengths], [0, *lengths.summary_lengths]
        )
        target = float(usual) * settings.length_ratio
    else:
        target = min(requested, settings.summary_words)
    # Given a length below those of training, a model starts in the middle of a summary.
    return max(lengths.min_summary_length, int(min(target + 0.5, max_tokens)))


def compute_length_targets(
    config: ModelConfig,
    source_length: int,
    source_size: LengthLimit,
    limit: LengthLimit,
    length: int | None,
) -> LengthTargets:
    """Convert `limit` and the requested `length` in words to tokens, at the source's own ratio."""
    settings, pairs = config.settings, zip(limit, source_size, strict=True)
    fraction = min((part / total for part, total in pairs if part and total), default=1.0)
    max_tokens = source_length * (_LIMIT_MARGIN * fraction)
    requested = length and source_length * min(length / (source_size.max_words or 1), 1)
    target_length = estimate_target_length(config, source_length, max_tokens, requested)
    max_length = min(max(settings.summary_words, 2 * target_length), int(2 * max_tokens) + 4)
    # The decoder of a T5 or BART follows the countdown only loosely, so it needs a minimum length.
    follows_countdown = settings.countdown and (config.pretrained is None or config.is_student)
    min_length = settings.min_length if requested is None or follows_countdown else 0.8 * requested
    min_length = int(min(min_length, max_tokens / 2))
    if config.generation is not None:  # the checkpoint's own bounds apply
        min_length = max(min_length, 1)
        max_length = max_length if length else min(max_length, settings.summary_words)
    return LengthTargets(target_length, max_length, min_length)


class FittedSummary(NamedTuple):
    sentences: list[OutputSentence]
    ending: Ending
    candidate: CandidateSummary


def fit_to_limit(
    candidates: Iterable[CandidateSummary], detokenize: Detokenizer, limit: LengthLimit
) -> FittedSummary | None:
    """Return the leading whole sentences within `limit` of the first of `candidates` with any."""
    for candidate in candidates:
        sentences: list[OutputSentence] = []
        is_complete, start = candidate.is_finished, 0
        for words in candidate.sentences if is_complete else candidate.sentences[:-1]:
            sentence = detokenize(candidate, words, start)
            start += len(words)
            if not limit.is_met_by("\n".join(s.text for s in [*sentences, sentence])):
                is_complete = False
                break
            if sentence.text:
                sentences.append(sentence)
        if sentences:
            return FittedSummary(sentences, "model" if is_complete else "sentence", candidate)
    return None
