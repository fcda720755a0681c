"""Align a summary's words to source positions, and restore their case from there."""

from collections.abc import Sequence
from functools import cached_property

from gistmill.text.sentences import SENTENCE_TERMINATORS
from gistmill.text.stemmer import stem_word
from gistmill.text.vocabulary import Vocabulary
from gistmill.text.words import Passage, is_unspaced, unescape_word

_BEFORE_A_CAPITAL = SENTENCE_TERMINATORS | {'"', "'", ":", "--", "-", "*", "•", "..."}
_QUOTATION_MARKS = frozenset("\"'")
_FUNCTION_WORD_IDS = 60
"""In any language, the lowest vocabulary ids are function words."""


class Aligner:
    """Aligns to `source`. `vocabulary` gives the usual case of other words."""

    def __init__(self, source: Passage, vocabulary: Vocabulary) -> None:
        self.source = source
        self._vocabulary = vocabulary
        self._positions: dict[str, list[int]] = {}
        for position, word in enumerate(source.words):
            self._positions.setdefault(word, []).append(position)

    @cached_property
    def is_spaced(self) -> bool:
        """Whether most words of the source are in a script that separates words by spaces."""
        return 2 * sum(is_unspaced(word[0]) for word in self.source.words) < len(self.source.words)

    def align(self, words: Sequence[str]) -> list[int | None]:
        """Return the source position of each of `words`, or None, preferring long runs."""
        source = self.source.words
        aligned: list[int | None] = []
        last = -1

        def score_run(index: int, position: int) -> tuple[int, bool]:
            length = 0
            for word, other in zip(words[index:], source[position : position + 8], strict=False):
                if word != other:
                    break
                length += 1
            return length, position > last

        for index, word in enumerate(words):
            candidates = self._positions.get(word)
            if candidates is None:
                aligned.append(None)
                continue
            if index and aligned[-1] is not None and last + 1 in candidates:
                last += 1
            else:
                last = max(candidates, key=lambda position: score_run(index, position))
            aligned.append(last)
        return aligned

    def restore_case(self, word: str, position: int | None, is_moved: bool = True) -> str:
        """Return the form of `word`, which is aligned to `position`.

        It has the source's case, unless it `is_moved` away from the start of a sentence.
        """
        usual = self._vocabulary.forms.get(word)
        if position is None:
            return word if usual is None or self._inflects_lower_case_word(word) else usual
        form = unescape_word(self.source.get_surface(position))
        if not is_moved or not form[0].isupper() or not self._is_sentence_start(position):
            return form
        has_next = position + 1 < len(self.source.words)
        in_a_name = has_next and self.source.get_surface(position + 1)[0].isupper()
        if in_a_name and self.source.words[position - 1] == '"' and position:  # a quoted title
            return form
        for other in self._positions[word]:
            if not self._is_sentence_start(other):
                return unescape_word(self.source.get_surface(other))
        if form[1:] != form[1:].lower():
            return form
        if self._vocabulary.ids.get(word, _FUNCTION_WORD_IDS) < _FUNCTION_WORD_IDS:
            return usual or word
        return word if usual == word and not in_a_name else form

    def _inflects_lower_case_word(self, word: str) -> bool:
        """Return whether `word` is usually capitalized, but has a lower-case form in the source."""
        return self._vocabulary.forms[word] != word and any(
            stem_word(other) == stem_word(word) and self.source.get_surface(positions[0]).islower()
            for other, positions in self._positions.items()
        )

    def _is_sentence_start(self, position: int) -> bool:
        words = self.source.words
        if position > 1 and words[position - 1] in _QUOTATION_MARKS:
            # A quotation that continues a phrase is a name, as in "called 'Seven and Six'".
            previous = words[position - 2]
            is_opening = not self.get_preceding_gap(position)
            if is_opening and previous.isalpha() and previous not in ("said", "says"):
                return "\n" in self.get_preceding_gap(position - 1)
        if position == 0 or words[position - 1] in _BEFORE_A_CAPITAL:
            return True
        return "\n\n" in self.get_preceding_gap(position) or words[position - 1] == "#"

    def get_preceding_gap(self, position: int) -> str:
        """Return the source text between the word at `position` and the one before it."""
        spans = self.source.spans
        return self.source.text[spans[position - 1][1] if position else 0 : spans[position][0]]
