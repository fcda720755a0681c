"""A fitted LDA topic model, and inference of a text's topic distribution θ in NumPy."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmill.arrays import Ints
from gistmill.knowledge.packing import pack_arrays, unpack_arrays
from gistmill.text.stemmer import load_stop_words

ALPHA, ETA = 0.05, 0.01
"""The Dirichlet priors of a document's topic distribution and a topic's word distribution."""

_EM_ITERATION_COUNT = 6
_TOP_WORD_COUNT = 10
_INDEXES_KEY = "places"


def is_topical(word: str) -> bool:
    """Return whether `word` can be in a topic. Punctuation, numbers and stop words cannot."""
    return word[0].isalpha() and word != "n't" and word not in load_stop_words()


class Topic(NamedTuple):
    number: int
    share: float
    """The topic's proportion in a document, or in the training corpus."""
    words: list[str]
    """In descending order of probability."""


class TopicModel:
    def __init__(
        self, words: list[str], size: int, indexes: Ints, values: NDArray[np.float32]
    ) -> None:
        """`values` are the nonzero counts of a [words, size] matrix, at the flat `indexes`."""
        self.words, self.size, self._indexes, self._values = words, size, indexes, values

    @classmethod
    def from_counts(cls, words: list[str], counts: NDArray[np.float32]) -> TopicModel:
        """Build a model from `counts` [words, K]: the assignments of each word to each topic."""
        indexes = np.flatnonzero(counts).astype(np.int32)
        return cls(words, counts.shape[1], indexes, counts.ravel()[indexes])

    @classmethod
    def from_bytes(cls, data: bytes) -> TopicModel:
        words, arrays = unpack_arrays(data)
        return cls(words, int(arrays["size"][0]), arrays[_INDEXES_KEY], arrays["counts"])

    def to_bytes(self) -> bytes:
        arrays = {
            _INDEXES_KEY: self._indexes,
            "counts": self._values,
            "size": np.array([self.size]),
        }
        return pack_arrays(self.words, **arrays)

    @cached_property
    def counts(self) -> NDArray[np.float32]:
        counts = np.zeros((len(self.words), self.size), np.float32)
        counts.ravel()[self._indexes] = self._values
        return counts

    @cached_property
    def beta(self) -> NDArray[np.float32]:
        """[words + 1, K]: p(word | topic). The last row, of zeros, is for row -1."""
        topics = self._indexes % self.size
        totals = np.bincount(topics, self._values, self.size) + ETA * max(1, len(self.words))
        beta = np.empty((len(self.words) + 1, self.size), np.float32)
        beta[:-1], beta[-1] = (ETA / totals).astype(np.float32), 0
        beta.ravel()[self._indexes] = (self._values + ETA) / totals[topics]
        return beta

    @cached_property
    def shares(self) -> NDArray[np.float32]:
        totals = self.counts.sum(0) + ALPHA
        shares: NDArray[np.float32] = totals / totals.sum()
        return shares

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def get_rows(self, words: Iterable[str]) -> list[int]:
        """Return the row of each of `words`, or -1 for a word outside the topic vocabulary."""
        get = self._rows.get
        return [get(word, -1) for word in words]

    def infer(self, rows: Ints) -> NDArray[np.float32]:
        """Return θ [D, K] for `rows` [D, any], by a fixed number of EM steps from uniform.

        `einsum` keeps these small products out of BLAS, whose threads would contend with the
        caller's.
        """
        width = int((rows >= 0).sum(1).max())
        beta = self.beta[np.sort(rows, 1)[:, ::-1][:, :width]]
        theta = np.ones((len(rows), self.size), np.float32)
        for _ in range(_EM_ITERATION_COUNT):
            likelihood = np.einsum("dsk,dk->ds", beta, theta) + np.float32(1e-30)
            theta = ALPHA + theta * np.einsum("ds,dsk->dk", 1 / likelihood, beta)
        return theta / theta.sum(1, keepdims=True)

    def infer_from_words(self, texts: Sequence[Sequence[str]]) -> NDArray[np.float32]:
        """Return θ [D, K] for the tokenized `texts`."""
        rows = np.full((len(texts), max(map(len, texts))), -1)
        for row, words in enumerate(texts):
            rows[row, : len(words)] = self.get_rows(words)
        return self.infer(rows)

    @cached_property
    def top_words(self) -> list[list[str]]:
        order = np.argsort(-self.counts.T, 1, kind="stable")[:, :_TOP_WORD_COUNT].tolist()
        return [
            [self.words[row] for row in rows if self.counts[row, topic]]
            for topic, rows in enumerate(order)
        ]

    def rank_topics(self, shares: NDArray[np.float32]) -> list[Topic]:
        """Return every topic, in descending order of `shares`."""
        order = np.argsort(-shares, kind="stable").tolist()
        return [Topic(topic, float(shares[topic]), self.top_words[topic]) for topic in order]
