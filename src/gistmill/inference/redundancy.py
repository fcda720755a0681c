"""Measure how much of a sentence a growing summary already says."""

from collections import deque

import numpy as np

from gistmill.arrays import Floats
from gistmill.document.combination import CombinedDocument
from gistmill.inference.ranking import Ranking

REDUNDANCY_WEIGHT = 0.8
"""A sentence whose terms are all in the summary loses this part of its score."""
MAX_COMBINED_OVERLAP, MAX_COMBINED_SIMILARITY = 0.55, 0.62
"""Above either, a sentence restates one from another document: the shared part of the shorter
one's terms, and the cosine of their static embeddings."""
_MAX_COMPARED_SENTENCES = 200
"""Keeps the time linear in the length of the summary."""


class RedundancyTracker:
    """Tracks the sentences of `ranking` that a summary has."""

    def __init__(self, ranking: Ranking) -> None:
        self._table, self._weights = ranking.table, ranking.term_weights
        self._is_covered = np.zeros(len(self._weights), bool)
        self._texts: set[tuple[str | None, ...]] = set()
        self._is_combined = isinstance(self._table.content.document, CombinedDocument)
        self._is_foreign = ranking.is_foreign
        self._points: deque[tuple[int, set[int], Floats]] = deque(maxlen=_MAX_COMPARED_SENTENCES)

    def add_sentence(self, index: int) -> None:
        terms = self._table.get_terms(index)
        self._is_covered[terms] = True
        self._texts.add(self._build_key(index))
        if self._is_combined:
            part = int(self._table.part_starts[index])
            self._points.append((part, set(terms.tolist()), self._embed_sentence(index)))

    def compute_novelty(self, index: int) -> float:
        """Return the factor for the score of sentence `index`. Adding sentences never raises it."""
        terms = self._table.get_terms(index)
        weights = self._weights[terms]
        covered = weights @ self._is_covered[terms] / (weights.sum() + 1e-9)
        return 1 - REDUNDANCY_WEIGHT * float(covered)

    def is_duplicate(self, index: int) -> bool:
        """Return whether the summary has sentence `index`, or another document's version of it."""
        if self._build_key(index) in self._texts:
            return True
        others = [point for point in self._points if point[0] != self._table.part_starts[index]]
        if not others:
            return False
        terms, embedding = set(self._table.get_terms(index).tolist()), self._embed_sentence(index)
        return any(
            embedding @ other_embedding > MAX_COMBINED_SIMILARITY
            or self._compute_overlap(terms, other_terms) > MAX_COMBINED_OVERLAP
            for _, other_terms, other_embedding in others
        )

    def _build_key(self, index: int) -> tuple[str | None, ...]:
        """A short reply is no duplicate of the same reply to another question."""
        table = self._table
        context = table.sentences[index - 1] if index and len(table.get_terms(index)) < 2 else []
        words = (word for word in table.sentences[index] + context if word[0].isalnum())
        return table.blocks[index].speaker, *words

    def _compute_overlap(self, first: set[int], second: set[int]) -> float:
        shared, *masses = (
            self._weights[list(terms)].sum() for terms in (first & second, first, second)
        )
        return float(shared / (min(masses) + 1e-9))

    def _embed_sentence(self, index: int) -> Floats:
        if self._is_foreign:
            return np.zeros(1)
        from gistmill.inference.embedding import load_default_embedder  # SciPy is slow to import

        embedding: Floats = load_default_embedder().embed_sentences([self._table.sentences[index]])[
            0
        ]
        return embedding
