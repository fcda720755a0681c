"""Find the quotations of a sentence, and those that span several sentences."""

from collections.abc import Sequence

from gistmill.faithfulness.markers import ARTICLES
from gistmill.text.sentences import SENTENCE_TERMINATORS

_QUOTATION_MARKS = frozenset("\"'")
_BEFORE_CLOSING_MARK = SENTENCE_TERMINATORS | {","}
_SINGULAR_WORDS = frozenset({"as", "is", "was", "has", "his", "its", "says"})
_MAX_QUOTED_SENTENCES = 12
"""A mark that stays open for more sentences than this is taken to be unpaired."""


def _is_apostrophe(words: Sequence[str], position: int) -> bool:
    previous = words[position - 1] if position else ""
    return words[position] == "'" and previous.endswith("s") and previous not in _SINGULAR_WORDS


def find_quoted_ranges(words: Sequence[str], is_closed: bool = False) -> list[range]:
    """Return the ranges between the outermost quotation marks of `words`, without the marks.

    Unless `is_closed`, an unpaired double mark delimits a quotation that crosses an end of `words`.
    """
    if _QUOTATION_MARKS.isdisjoint(words):
        return []
    ranges: list[range] = []
    start: int | None = None
    for position, word in enumerate(words):
        if start is not None and word == words[start]:
            ranges.append(range(start + 1, position))
            start = None
        elif start is None and word in _QUOTATION_MARKS and not _is_apostrophe(words, position):
            start = position
    if start is None or is_closed or words[start] == "'":
        return ranges
    if start and not ranges and words[start - 1] in _BEFORE_CLOSING_MARK:
        return [range(start)]
    return [*ranges, range(start + 1, len(words))]


def _opens_speech(words: Sequence[str], position: int) -> bool:
    """Return whether `words[position]` is a double mark at the start of a sentence or clause."""
    is_start = position == 0 or words[position - 1] in (":", ",")
    return words[position] == '"' and is_start and position + 1 < len(words)


def _is_wholly_quoted(sentence: Sequence[str], quoted_positions: set[int]) -> bool:
    positions = [position for position, word in enumerate(sentence) if word[0].isalnum()]
    return bool(positions) and quoted_positions.issuperset(positions)


def find_unattributed_quotations(sentences: Sequence[Sequence[str]]) -> list[bool]:
    """Return, for each of the consecutive `sentences`, whether it is a part of a longer quotation
    and has no word outside the quotation marks."""
    quoted: list[set[int]] = [set() for _ in sentences]

    def mark_sentences(first: int, start: int, stop: int) -> None:
        quoted[first].update(range(start, len(sentences[first])))
        for inner in range(first + 1, stop):
            quoted[inner].update(range(len(sentences[inner])))

    opening: tuple[int, int] | None = None
    for index, sentence in enumerate(sentences):
        if opening is not None and index - opening[0] >= _MAX_QUOTED_SENTENCES:
            opening = None
        if _QUOTATION_MARKS.isdisjoint(sentence):
            continue
        for position, word in enumerate(sentence):
            if word not in _QUOTATION_MARKS:
                continue
            previous = sentence[position - 1] if position else ""
            if opening is None:
                is_measure = previous[-1:].isdigit()  # inches or feet
                is_closing = previous in SENTENCE_TERMINATORS
                if not (is_measure or is_closing or _is_apostrophe(sentence, position)):
                    opening = index, position
            elif word == sentences[opening[0]][opening[1]]:
                first, start = opening
                if first < index and previous in ARTICLES:  # the earlier mark was unpaired
                    opening = index, position
                elif position == 0 and len(sentence) > 1:  # each paragraph reopens a quotation
                    continue
                elif first == index:
                    opening = None
                elif not _is_apostrophe(sentence, position):
                    mark_sentences(first, start, index)
                    quoted[index].update(range(position))
                    opening = None
    if opening is not None and _opens_speech(sentences[opening[0]], opening[1]):
        mark_sentences(*opening, len(sentences))  # the document is an excerpt that ends inside it
    return [
        bool(positions) and _is_wholly_quoted(sentence, positions)
        for sentence, positions in zip(sentences, quoted, strict=True)
    ]
