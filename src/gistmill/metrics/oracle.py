"""Oracle labels for sentence selection: how much each sentence and word overlaps a reference."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gistmill.arrays import Floats
from gistmill.text.lexicon import FUNCTION_WORDS

type Words = Sequence[str]

_PREFIX_LENGTH = 5
"""Words match if this many leading characters are equal."""


def _to_prefixes(words: Words) -> list[str]:
    return [word[:_PREFIX_LENGTH] for word in words if word[0].isalnum()]


def _count_shared_ngrams(sentences: Sequence[Words], reference: Words) -> tuple[Floats, ...]:
    """Return the counts of the reference's n-grams [G], those per sentence [N, G], and lengths."""
    prefixes = _to_prefixes(reference)
    expected = Counter([*prefixes, *pairwise(prefixes)])
    columns = {ngram: column for column, ngram in enumerate(expected)}
    counts, lengths = np.zeros((len(sentences), len(columns))), np.zeros(len(sentences))
    for row, sentence in enumerate(map(_to_prefixes, sentences)):
        lengths[row] = len(sentence)
        for ngram in (*sentence, *pairwise(sentence)):
            if ngram in columns:
                counts[row, columns[ngram]] += 1
    return np.array([*expected.values()], float), counts, lengths


def _compute_f1(expected: Floats, counts: Floats, lengths: Floats) -> Floats:
    """Return the F1 over unigrams and bigrams of each row of `counts`."""
    f1: Floats = 2 * np.minimum(counts, expected).sum(1) / (2 * lengths + expected.sum() + 1)
    return f1


def compute_overlaps(sentences: Sequence[Words], reference: Words) -> Floats:
    """Return each of `sentences`' F1 against `reference`, over unigrams and bigrams."""
    return _compute_f1(*_count_shared_ngrams(sentences, reference))


def compute_sentence_labels(
    sentences: Sequence[Words], reference: Words, max_sentences: int = 3
) -> Floats:
    """Return targets from 0 to 1: half a sentence's own overlap, and half the greedy oracle's."""
    expected, counts, lengths = _count_shared_ngrams(sentences, reference)
    overlaps = _compute_f1(expected, counts, lengths)
    labels: Floats = 0.5 * (overlaps / overlaps.max(initial=1e-6)) ** 2
    selected: list[int] = []
    best_score = 0.0
    for _ in range(min(max_sentences, len(sentences))):
        totals = counts + counts[selected].sum(0), lengths + lengths[selected].sum()
        scores = _compute_f1(expected, *totals)
        scores[selected] = 0
        if scores.max() <= best_score:
            break
        selected.append(int(scores.argmax()))
        best_score = float(scores.max())
    labels[selected] += 0.5
    return labels


def compute_word_labels(words: Words, reference: Words) -> Floats:
    """Return 1 for each of `words` that is a content word or part of a bigram of `reference`."""
    source, expected = ([word[:_PREFIX_LENGTH] for word in side] for side in (words, reference))
    bigrams = set(pairwise(expected))
    unigrams = set(_to_prefixes([word for word in reference if word not in FUNCTION_WORDS]))
    in_bigram = np.array([False, *(bigram in bigrams for bigram in pairwise(source)), False])
    is_used = np.array([prefix in unigrams for prefix in source], bool)
    labels: Floats = (is_used | in_bigram[:-1] | in_bigram[1:]).astype(float)
    return labels
