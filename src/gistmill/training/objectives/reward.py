"""The reward of a sampled summary."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gistmill.arrays import Floats
from gistmill.config.settings import Settings
from gistmill.document.parsing import parse_text
from gistmill.errors import GistmillError
from gistmill.faithfulness.entailment import get_entailment_scorer
from gistmill.faithfulness.support import check_summaries
from gistmill.metrics.rouge import rouge
from gistmill.text.lexicon import DANGLING_WORDS
from gistmill.text.sentences import SENTENCE_TERMINATORS
from gistmill.text.vocabulary import BREAK_WORD
from gistmill.text.words import UNKNOWN

type RewardFunction = Callable[[list[str], list[str], list[str]], Sequence[float]]
"""Maps summaries, their references and their documents to a number per summary."""

_DEFECT_FACTOR = 0.7
"""Multiplies the reward for each repetition or dangling sentence."""
_MAX_LENGTH_RATIO = 1.25


class SampledSummary(NamedTuple):
    """Every text is a list of words."""

    words: list[str]
    is_finished: bool
    target_length: float
    reference: list[str]
    document: list[str]


def _join_words(words: list[str]) -> str:
    return " ".join(word for word in words if word != UNKNOWN).replace(" \n ", "\n")


def _count_repetitions(words: list[str], ngram_size: int) -> int:
    """Count repeated n-grams, and words equal to their predecessor."""
    windows = zip(*(words[offset:] for offset in range(ngram_size)), strict=False)
    ngrams = [window for window in windows if BREAK_WORD not in window]
    return len(ngrams) - len(set(ngrams)) + len(words) - sum(1 for _ in groupby(words))


def _count_dangling_sentences(words: list[str]) -> int:
    count, previous = 0, BREAK_WORD
    for word in [*words, BREAK_WORD]:
        count += word == BREAK_WORD and (previous in DANGLING_WORDS or previous == BREAK_WORD)
        previous = previous if word in SENTENCE_TERMINATORS else word
    return count


def compute_degeneration_factor(sample: SampledSummary, settings: Settings) -> float:
    """Return a factor from 0 to 1 against padding, repetition and dangling ends in `sample`.

    ROUGE alone rewards those. A defect that the reference also has is not penalized.
    """
    words, reference, size = sample.words, sample.reference, settings.no_repeat or 3
    if not sample.is_finished or not words:
        return 0.0
    defect_count = max(0, _count_repetitions(words, size) - _count_repetitions(reference, size))
    defect_count += max(0, _count_dangling_sentences(words) - _count_dangling_sentences(reference))
    factor = float(_DEFECT_FACTOR ** (defect_count * min(1, 12 / len(words))))
    known_fraction = 1 - words.count(UNKNOWN) / len(words)
    return (
        factor * known_fraction * min(1, _MAX_LENGTH_RATIO * sample.target_length / len(words)) ** 2
    )


def call_reward(reward: RewardFunction, summaries: list[str], *texts: list[str]) -> Floats:
    """Call a user's `reward`. Raises `GistmillError` unless it scores each of `summaries`."""
    result, expected = (
        reward(summaries, *texts),
        f"reward must return {len(summaries)} finite numbers",
    )
    try:
        values = np.array(result, np.float64)
    except TypeError, ValueError:
        raise GistmillError(
            f"{expected}; got a {type(result).__name__} that is not numeric."
        ) from None
    non_finite_count = np.count_nonzero(~np.isfinite(values))
    if values.shape != (len(summaries),) or non_finite_count:
        raise GistmillError(
            f"{expected}; got shape {values.shape} with {non_finite_count} non-finite values."
        )
    return values


def _compute_mean_supports(samples: list[SampledSummary]) -> Floats:
    """Return the mean support of the sentences of each of `samples`, or 0 if it has none."""
    parse_document = lru_cache(maxsize=1)(parse_text)  # a document's samples are consecutive
    pairs = (
        (parse_document(_join_words(sample.document), "text"), _join_words(sample.words))
        for sample in samples
    )
    results = check_summaries(get_entailment_scorer(), pairs)
    return np.array([result.mean_support or 0.0 for result in results])


def compute_rewards(
    samples: list[SampledSummary], settings: Settings, reward: RewardFunction | None = None
) -> Floats:
    """Return `reward` for each of `samples`, or else the default reward.

    That is the weighted mean of the ROUGE scores and the support, times the degeneration factor.
    """
    summaries = [_join_words(sample.words) for sample in samples]
    references = [_join_words(sample.reference) for sample in samples]
    if reward is not None:
        return call_reward(
            reward, summaries, references, [_join_words(s.document) for s in samples]
        )
    weights, support_weight = (
        np.array(settings.reinforce.metric_weights),
        settings.reinforce.support,
    )
    scores: Floats = rouge(summaries, references).each[..., 2] @ weights / 100
    if support_weight:
        scores += support_weight * _compute_mean_supports(samples)
    scores /= weights.sum() + support_weight
    return scores * np.array([compute_degeneration_factor(sample, settings) for sample in samples])
