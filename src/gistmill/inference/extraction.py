"""Choose the sentences of a summary, within a size, by maximal marginal relevance."""

import heapq
import math
from bisect import bisect_left, insort
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gistmill.arrays import Floats
from gistmill.config.generation import GenerationOptions
from gistmill.inference.antecedents import (
    find_missing_antecedent,
    find_opening_antecedent,
    measure_connective,
)
from gistmill.inference.copying import CopiedSentence, Form, SentenceCopier
from gistmill.inference.draft import Draft
from gistmill.inference.length import Ending, LengthLimit
from gistmill.inference.ranking import Ranking
from gistmill.inference.redundancy import RedundancyTracker
from gistmill.preprocessing.sentence_table import SentenceTable
from gistmill.text.words import count_words

DEFAULT_WORDS = 62
"""The default length for a news article. It grows with the square root of a longer document's."""
LENGTH_EXPONENT = 0.2
"""Under a length in words, a sentence's score is divided by this power of its length."""
MIN_SCORE_RATIO = 0.3
"""Without a requested size, a sentence needs this fraction of the highest score."""
_ARTICLE_WORDS, _MAX_DEFAULT_WORDS, _BRIEF_WORDS = 1200, 250, 40
_MIN_FILL, _MAX_FILL = 0.92, 1.15
"""As fractions of the target length: selection stops at the first, and stays within the second."""
_MAX_CONCISE_FRACTION = 0.7
"""A summary of more of its document than this keeps its sentences whole."""
_MAX_ANTECEDENTS, _MAX_REJECTIONS = 3, 30


class Budget(NamedTuple):
    """The size of a summary. Only `limit` is strict."""

    limit: LengthLimit
    word_count: float = math.inf
    sentence_count: float = math.inf
    min_score_ratio: float = 0.0
    form: Form = "concise"
    is_default: bool = False
    """Whether the best sentences are taken even if they exceed `word_count`."""

    @classmethod
    def for_one_sentence(cls, limit: LengthLimit) -> Budget:
        return cls(limit, sentence_count=1, min_score_ratio=MIN_SCORE_RATIO, form="headline")

    def covers(self, table: SentenceTable) -> bool:
        """Return whether this size is at least that of all of `table`."""
        word_count = int(table.word_counts.sum())
        return len(table) <= self.sentence_count and word_count <= self.word_count


def compute_budget(options: GenerationOptions, source_words: int, limit: LengthLimit) -> Budget:
    """Return the size that `options` request, or the default for `source_words` words."""
    if options.sentences is not None:
        return Budget(limit, sentence_count=options.sentences)
    if options.has_size:
        word_count = options.length or (options.ratio or 1) * source_words
        is_concise = word_count <= _MAX_CONCISE_FRACTION * source_words
        return Budget(limit, word_count, form="concise" if is_concise else "whole")
    usual = min(DEFAULT_WORDS * max(1, source_words / _ARTICLE_WORDS) ** 0.5, _MAX_DEFAULT_WORDS)
    brief = max(source_words / 4, min(_BRIEF_WORDS, _MAX_CONCISE_FRACTION * source_words))
    return Budget(limit, min(usual, brief), min_score_ratio=MIN_SCORE_RATIO, is_default=True)


class _Selection:
    """A summary that grows until it has the size of `budget`."""

    def __init__(self, ranking: Ranking, copier: SentenceCopier, budget: Budget) -> None:
        self._table, self._copier, self._budget = ranking.table, copier, budget
        self._is_foreign, self._tracker = ranking.is_foreign, RedundancyTracker(ranking)
        self._indices: list[int] = []
        self._copies: dict[int, CopiedSentence] = {}
        self._remaining, self._word_count = budget.limit, 0
        self.is_limited = False
        """Whether the limit shortened or excluded a sentence."""

    def fill(self, scores: Floats) -> None:
        budget, rejection_count = self._budget, 0
        for index in self._iterate_candidates(scores):
            rejection_count += self._add_sentence(index) is False
            is_long_enough = self._word_count >= _MIN_FILL * budget.word_count
            is_long_enough &= len(self._indices) > 1 or not budget.is_default
            is_full = is_long_enough or len(self._indices) >= budget.sentence_count
            if is_full or rejection_count > _MAX_REJECTIONS:
                return

    def _get_max_word_count(self) -> float:
        """By default, a summary takes the best sentence, and a second one up to a news length."""
        maximum = _MAX_FILL * self._budget.word_count
        if not self._budget.is_default or len(self._indices) > 1:
            return maximum
        return max(maximum, _MAX_FILL * DEFAULT_WORDS) if self._indices else math.inf

    def _iterate_candidates(self, scores: Floats) -> Iterator[int]:
        """Yield indices by score and novelty. Novelty only falls, so it is updated lazily."""
        budget = self._budget
        candidates = np.flatnonzero(
            (scores > 0) & (scores >= budget.min_score_ratio * scores.max())
        )
        if budget.word_count < math.inf:
            scores = scores / self._table.word_counts.clip(10) ** LENGTH_EXPONENT
        heap = list(zip((-scores[candidates]).tolist(), candidates.tolist(), strict=True))
        heapq.heapify(heap)
        while heap:
            _, index = heapq.heappop(heap)
            entry = -float(scores[index]) * self._tracker.compute_novelty(index), index
            if heap and entry > heap[0]:
                heapq.heappush(heap, entry)
            elif index not in self._copies:
                yield index

    def _find_antecedent(self, index: int, previous: int | None) -> int | None:
        antecedent = find_missing_antecedent(self._table, index, previous)
        if antecedent is None and previous is None:
            return find_opening_antecedent(self._table, index)
        return antecedent

    def _find_group(self, index: int) -> list[int] | None:
        """Return `index` after its missing antecedents, or None if it would read wrongly."""
        position, group = bisect_left(self._indices, index), [index]
        if self._is_foreign:
            return group
        previous = self._indices[position - 1] if position else None
        while (antecedent := self._find_antecedent(group[0], previous)) is not None:
            group.insert(0, antecedent)
            if len(group) > 1 + _MAX_ANTECEDENTS:
                return None
        following = self._indices[position : position + 1]
        if any(find_missing_antecedent(self._table, i, index) is not None for i in following):
            return None
        return group

    def _add_sentence(self, index: int) -> bool | None:
        """Add `index` with its antecedents. Return whether they fit, or None if it is unusable."""
        group, budget = self._find_group(index), self._budget
        if group is None or any(map(self._tracker.is_duplicate, group)):
            return None
        if len(self._indices) + len(group) > budget.sentence_count:
            return None
        copies, remaining = {}, self._remaining
        for member in group:
            if (copied := self._copier.fit_sentence(member, remaining, budget.form)) is None:
                self.is_limited = True
                return False
            copies[member], remaining = copied, remaining.subtract_line(copied.output.text)
        word_count = self._word_count + sum(count_words(c.output.text) for c in copies.values())
        if word_count > self._get_max_word_count():
            return False
        self._remaining, self._word_count = remaining, word_count
        self.is_limited |= any(copied.is_compressed for copied in copies.values())
        self._copies |= copies
        for member in group:
            insort(self._indices, member)
            self._tracker.add_sentence(member)
        return True

    def collect_sentences(self) -> Iterator[CopiedSentence]:
        """Yield the sentences in order, with each connective whose previous sentence is present."""
        for index in self._indices:
            copied = self._copies[index]
            length = measure_connective(copied.passage.words)
            if length and index - 1 in self._copies and not self._table.starts_block[index]:
                restored = self._copier.copy_sentence(index, set(copied.deleted) - {*range(length)})
                remaining = self._remaining.subtract_line(restored.output.text, copied.output.text)
                if remaining.is_met_by(""):
                    copied, self._remaining = restored, remaining
            yield copied


def copy_document(ranking: Ranking, copier: SentenceCopier, limit: LengthLimit) -> Draft | None:
    """Return every sentence of `ranking`, or None if they exceed `limit`."""
    copies = list(map(copier.copy_sentence, range(len(ranking.table))))
    if not limit.is_met_by("\n".join(copied.output.text for copied in copies)):
        return None
    return Draft([copied.to_draft(ranking.table.content) for copied in copies], "short")


def extract_summary(
    ranking: Ranking, scores: Floats, copier: SentenceCopier, budget: Budget
) -> Draft:
    """Return the summary of the sentences of `ranking` with the best `scores`. It may be empty."""
    selection = _Selection(ranking, copier, budget)
    selection.fill(scores)
    copies = list(selection.collect_sentences())
    if (
        not copies and budget.word_count < math.inf and not budget.is_default
    ):  # every sentence is longer than the target
        return extract_summary(
            ranking, scores, copier, Budget.for_one_sentence(budget.limit)._replace(form="concise")
        )
    ending: Ending = "sentence" if selection.is_limited else "model"
    sentences = [copied.to_draft(ranking.table.content) for copied in copies]
    return Draft(sentences, ending if sentences else "no_fit")
