"""The interface of a faithfulness checker, and the source sentences that it checks against."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Protocol

from gistmill.faithfulness.quotations import find_unattributed_quotations
from gistmill.text.alignment import Aligner

type Words = Sequence[str]


class FaithfulnessChecker(Protocol):
    def is_faithful(self, words: Words) -> bool:
        """Return whether the source supports the summary sentence `words`."""


class SourceSentences:
    """The sentences of `aligner`'s source."""

    def __init__(self, aligner: Aligner) -> None:
        self._aligner, self.words = aligner, aligner.source.words
        self._edges = [0, *aligner.source.sentence_ends]
        self.sentences = [self.words[start:end] for start, end in pairwise(self._edges)]

    @cached_property
    def is_unattributed(self) -> list[bool]:
        """For each sentence, whether it lies inside a quotation without its attribution."""
        return find_unattributed_quotations(self.sentences)

    def find_copied_runs(self, words: Words) -> list[range]:
        """Return the contiguous ranges of source positions that `words` align to."""
        runs: list[range] = []
        for position in self._aligner.align(words):
            if position is not None:
                is_adjacent = bool(runs) and runs[-1].stop == position
                runs.append(range(runs.pop().start if is_adjacent else position, position + 1))
        return runs

    def find_main_sentence(self, runs: list[range]) -> int:
        """Return the index of the sentence that supplies the largest part of `runs`."""
        votes: Counter[int] = Counter()
        for run in runs:
            votes[bisect_right(self._edges, run.start) - 1] += 2 * len(run) - 1
        return max(votes, key=votes.__getitem__, default=0)
