"""Convert a model's lower-cased words to ordinary text."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from gistmill.text.alignment import Aligner
from gistmill.text.lexicon import CONTRACTIBLE_AUXILIARIES
from gistmill.text.sentences import SENTENCE_TERMINATORS
from gistmill.text.words import UNKNOWN, Passage, is_unspaced

_CLOSING_MARKS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'"}
_PAIRED_MARKS = frozenset({*_CLOSING_MARKS, *_CLOSING_MARKS.values()})
_CLITICS = {"n't", "'s", "'re", "'ve", "'ll", "'d", "'m"}
_NO_SPACE_BEFORE = SENTENCE_TERMINATORS | _CLITICS | {",", ";", ":", "%", "...", "،"}
_NO_SPACE_AFTER = frozenset("$£€¥¿¡")
_CONTRACTIONS = {("gon", "na"), ("wan", "na"), ("got", "ta")}


class OutputToken(NamedTuple):
    """A word or punctuation mark of the output."""

    text: str
    word_index: int
    """Among the candidate's words, some of which are not output."""
    source_position: int | None


class OutputSentence(NamedTuple):
    text: str
    tokens: list[OutputToken]


class CandidateSummary(NamedTuple):
    """A hypothesis as sentences of lower-cased words."""

    sentences: Sequence[Sequence[str]]
    is_finished: bool = True
    verbatim: Passage | None = None
    """A subword model's own text of those words, which is output unchanged."""
    token_ids: Sequence[int] = ()
    """The subword ids of `verbatim`."""
    is_repaired: bool = False
    log_probability: float = 0.0

    def detokenize(self, words: Sequence[str], aligner: Aligner, start: int = 0) -> OutputSentence:
        """Return the output of `words`, which begin at word `start` of this candidate."""
        if (passage := self.verbatim) is None:
            return detokenize_sentence(words, aligner, start)
        indices = range(start, start + len(words))
        text = passage.text[passage.spans[start][0] : passage.spans[indices[-1]][1]]
        pairs = zip(indices, aligner.align(words), strict=True)
        tokens = [OutputToken(passage.get_surface(i), i, position) for i, position in pairs]
        return OutputSentence(" ".join(text.split()), tokens)


def _pair_marks(
    words: Sequence[str], positions: Sequence[int | None], aligner: Aligner
) -> dict[int, bool]:
    """Map the index of each matched quote or bracket to whether it is the opening one."""
    is_opening: dict[int, bool] = {}
    stack: list[int] = []
    for index, word in enumerate(words):
        if word not in _PAIRED_MARKS:
            continue
        position = positions[index]
        opens_in_source = position is not None and _is_opening_mark(aligner, position)
        can_close = not opens_in_source or index + 1 == len(words)
        if stack and _CLOSING_MARKS[words[stack[-1]]] == word and can_close:
            is_opening[stack.pop()], is_opening[index] = True, False
        elif word == "'" and index and not opens_in_source and words[index - 1].endswith("s"):
            is_opening[index] = False  # a plural possessive
        elif word in _CLOSING_MARKS:
            stack.append(index)
    return is_opening


def _is_opening_mark(aligner: Aligner, position: int) -> bool:
    source = aligner.source
    if source.get_surface(position) in ("`", "``"):
        return True
    touches_next = position + 1 < len(source.words) and not aligner.get_preceding_gap(position + 1)
    return touches_next and (position == 0 or bool(aligner.get_preceding_gap(position)))


def close_quotation(words: Sequence[str], aligner: Aligner) -> tuple[list[str], list[str]]:
    """Return the marks to put before and after `words`, for a quotation that crosses an end."""
    if words.count('"') % 2 == 0:
        return [], []
    positions = aligner.align(words)
    paired = _pair_marks(words, positions, aligner)
    index = next(i for i, word in enumerate(words) if word == '"' and i not in paired)
    if (position := positions[index]) is not None and _is_opening_mark(aligner, position):
        return [], ['"']
    return ['"'] * (index > 0 and words[index - 1] in (",", ".", "!", "?")), []


def detokenize_sentence(words: Sequence[str], aligner: Aligner, start: int = 0) -> OutputSentence:
    """Return `words` with the case and spacing of `aligner`'s source, indexed from `start`."""
    positions = aligner.align(words)
    is_opening = _pair_marks(words, positions, aligner)
    parts: list[str] = []
    tokens: list[OutputToken] = []
    previous, is_capitalized = -1, False
    for index, (word, position) in enumerate(zip(words, positions, strict=True)):
        if word == UNKNOWN or (word in _PAIRED_MARKS and index not in is_opening):
            continue
        if word in (",", ";") and (not tokens or index + 1 == len(words)):
            continue
        is_adjacent = position is not None and previous >= 0 and positions[previous] == position - 1
        form = aligner.restore_case(word, position, is_moved=is_capitalized and not is_adjacent)
        if word == "n't" and tokens and words[previous] not in CONTRACTIBLE_AUXILIARIES:
            word = form = "not"
        if not is_capitalized and form[0].isalnum():
            is_capitalized = True
            form = form[0].title() + form[1:] if form.islower() else form
        if tokens:
            previous_form = tokens[-1].text
            if (
                word in _NO_SPACE_BEFORE
                or (word[0] in _NO_SPACE_BEFORE and not any(map(str.isalnum, word)))
                or is_opening.get(index) is False
                or is_opening.get(previous)
                or previous_form in _NO_SPACE_AFTER
                or (word[0].isdigit() and unicodedata.category(previous_form[-1]) == "Sc")
                or (words[previous], word) in _CONTRACTIONS
            ):
                needs_space = False
            elif position and is_adjacent and word == words[index]:
                needs_space = bool(aligner.get_preceding_gap(position))
            else:
                has_unspaced = is_unspaced(previous_form[-1]) or is_unspaced(form[0])
                needs_space = not has_unspaced or aligner.is_spaced
            parts.append(" " * needs_space)
        parts.append(form)
        tokens.append(OutputToken(form, start + index, position))
        previous = index
    return OutputSentence("".join(parts), tokens)
