"""Fit LDA (topic paper, Eq. 5) with tomotopy's Gibbs sampler."""

import time
import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from gistmill.arrays import Ints
from gistmill.knowledge.topics import ALPHA, ETA, TopicModel, is_topical

_MAX_VOCABULARY_SIZE = 20_000
_MIN_DOCUMENT_FREQUENCY = 3
_MAX_DOCUMENT_FRACTION = 0.5
"""Words in a larger fraction of the documents are excluded as uninformative."""
_MAX_TOKENS = 1_500_000
_TOKENS_PER_SECOND = 60_000
"""Sample size per second of time limit, so that most machines finish every iteration."""
_ITERATION_COUNT = 100


def _take_documents(blocks: Iterable[Ints], max_tokens: float) -> list[Ints]:
    documents, token_count = [], 0
    for block in blocks:
        for row in block:
            documents.append(row[row >= 0])
            token_count += len(documents[-1])
            if token_count >= max_tokens:
                return documents
    return documents


def _select_vocabulary(documents: list[Ints], words: Sequence[str]) -> Ints:
    """Return the ids of the words that topics may contain."""
    frequencies = np.bincount(np.concatenate([np.unique(document) for document in documents]))
    order = np.argsort(-frequencies, kind="stable")
    is_informative = frequencies <= _MAX_DOCUMENT_FRACTION * len(documents)
    order = order[(is_informative & (frequencies >= _MIN_DOCUMENT_FREQUENCY))[order]]
    kept = [word_id for word_id in order.tolist() if is_topical(words[word_id])]
    return np.array(kept[:_MAX_VOCABULARY_SIZE], np.int64)


def fit_topic_model(
    blocks: Iterable[Ints], words: Sequence[str], topic_count: int, seed: int, seconds: float
) -> TopicModel:
    """Fit `topic_count` topics to the first documents of `blocks`, within `seconds`.

    Rows of `blocks` index `words` and are padded with -1. The result depends only on the documents
    and `seed`, unless the time limit is reached.
    """
    deadline = time.monotonic() + seconds
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about its own extension's types
        import tomotopy

    documents = _take_documents(blocks, min(_MAX_TOKENS, seconds * _TOKENS_PER_SECOND))
    word_ids = _select_vocabulary(documents, words)
    counts = np.zeros((len(word_ids), topic_count), np.float32)
    if not len(word_ids):
        return TopicModel.from_counts([], counts)
    rows_by_word_id = np.full(len(words), -1)
    rows_by_word_id[word_ids] = range(len(word_ids))
    sampler = tomotopy.LDAModel(k=topic_count, alpha=ALPHA, eta=ETA, seed=seed % 2**31)
    sampler.optim_interval = 0
    for document in documents:
        if names := [str(row) for row in rows_by_word_id[document].tolist() if row >= 0]:
            sampler.add_doc(names)
    for _ in range(_ITERATION_COUNT):
        start_time = time.monotonic()
        sampler.train(1, workers=1)
        # Stop with time for about two more iterations, which covers extracting the counts.
        if 3 * time.monotonic() - 2 * start_time > deadline:
            break
    rows = list(map(int, sampler.used_vocabs))
    for topic in range(topic_count):
        counts[rows, topic] = np.rint(sampler.get_topic_word_dist(topic, normalize=False) - ETA)
    return TopicModel.from_counts([words[word_id] for word_id in word_ids.tolist()], counts)
