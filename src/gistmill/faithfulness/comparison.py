"""Align a summary sentence to its source by word roots, allowing paraphrase and reordering."""

from collections import Counter
from collections.abc import Iterable, Set
from itertools import pairwise

from gistmill.faithfulness.checker import Words
from gistmill.text.lexicon import NEGATIONS, is_content_word, parse_words
from gistmill.text.memo import Memo
from gistmill.text.sentences import SENTENCE_TERMINATORS
from gistmill.text.stemmer import stem_word

CLAUSE_BOUNDARIES = SENTENCE_TERMINATORS | parse_words(
    ", ; : -- ( ) but because after before while when although though despite amid as since "
    "if unless until who which"
)
MAJOR_BOUNDARIES = SENTENCE_TERMINATORS | parse_words("; but after although while which")
"""The boundaries that a condition or a negation does not reach across."""
_ROOT_LENGTH = 5


def _compute_root(word: str) -> str:
    """Return the key on which `word` is aligned, or "" if it is no content word."""
    if not is_content_word(word):
        return ""
    return stem_word(word)[:_ROOT_LENGTH] if word.isalpha() else word


_roots = Memo(_compute_root, capacity=100_000)


def _get_marker_key(word: str) -> str:
    return "not" if word in NEGATIONS else _roots[word] or word


class Comparison:
    """A summary sentence and its source. An index refers to `words`, a position to `source`."""

    def __init__(self, words: Words, source: Words) -> None:
        self.words, self.source = list(words), list(source)
        self.word_set, self.source_set = frozenset(words), frozenset(source)
        self.roots = [_roots[word] for word in words]
        self.source_roots = [_roots[word] for word in source]
        self.positions = self._align_roots()
        """The position of each content word of `words` that `source` has, by index."""
        self.indices = {position: index for index, position in self.positions.items()}

    def _align_roots(self) -> dict[int, int]:
        """Align a repeated root to the occurrence nearest to that of a neighbouring word."""
        occurrences: dict[str, list[int]] = {root: [] for root in self.roots if root}
        for position, root in enumerate(self.source_roots):
            if root in occurrences:
                occurrences[root].append(position)
        options = {
            i: found for i, root in enumerate(self.roots) if (found := occurrences.get(root))
        }
        anchors = [index for index, found in options.items() if len(found) == 1]
        positions: dict[int, int] = {}
        for index, found in options.items():
            positions[index] = found[0]
            if len(found) > 1 and anchors:
                anchor = min(anchors, key=lambda other: abs(other - index))
                expected = options[anchor][0] + index - anchor
                positions[index] = min(found, key=lambda position: abs(position - expected))
        return positions

    def find_markers(self, markers: frozenset[str]) -> list[int]:
        """Return the positions of `markers` in the source."""
        if markers.isdisjoint(self.source_set):
            return []
        return [position for position, word in enumerate(self.source) if word in markers]

    def find_phrases(self, phrases: Set[tuple[str, str]]) -> list[int]:
        """Return the source position of the second word of each of the two-word `phrases`."""
        return [p for p, pair in enumerate(pairwise(self.source), 1) if pair in phrases]

    def get_source_word(self, position: int) -> str:
        """Return the word at `position`, or "" outside the source."""
        return self.source[position] if 0 <= position < len(self.source) else ""

    def find_end(self, position: int, boundaries: frozenset[str] = CLAUSE_BOUNDARIES) -> int:
        """Return the first position after `position` with one of `boundaries`, or the length."""
        following = range(position + 1, len(self.source))
        return next((p for p in following if self.source[p] in boundaries), len(self.source))

    def find_start(self, position: int, boundaries: frozenset[str] = CLAUSE_BOUNDARIES) -> int:
        """Return the position that follows the last of `boundaries` before `position`, or 0."""
        return next((p + 1 for p in reversed(range(position)) if self.source[p] in boundaries), 0)

    def find_scope(self, position: int, max_count: int) -> list[int]:
        """Return the positions of the next `max_count` content words in the clause."""
        if self.get_source_word(position + 1) == ",":  # "will not, Lee said, resign"
            position = self.find_end(position + 1)
        following = range(position + 1, self.find_end(position))
        return [p for p in following if self.source_roots[p]][:max_count]

    def list_kept_indices(self, positions: Iterable[int]) -> list[int]:
        """Return the indices of the summary words that are aligned to `positions`."""
        return [self.indices[position] for position in positions if position in self.indices]

    def is_kept(self, position: int) -> bool:
        """Return whether the summary has the root of the content word at `position`."""
        return bool(root := self.source_roots[position]) and root in self.roots

    def has_any(self, markers: frozenset[str], ignored: Iterable[int] = ()) -> bool:
        """Return whether the summary has one of `markers`, not counting `ignored` source words."""
        if markers.isdisjoint(self.word_set):
            return False
        found = Counter(_get_marker_key(word) for word in self.words if word in markers)
        return bool(found - Counter(_get_marker_key(self.source[p]) for p in ignored))

    def list_novel_words(self, stop: int | None = None) -> list[str]:
        """Return the content words before index `stop` that the source lacks."""
        words = enumerate(self.words[:stop])
        return [word for index, word in words if self.roots[index] and index not in self.positions]
