"""Find what a block's text leaves out: citation marks, colour codes and breaks inside words."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from gistmill.document.document import Span
from gistmill.document.hyphenation import COORDINATORS, is_line_break_hyphen
from gistmill.document.lines import COLOUR_CODE
from gistmill.text.lexicon import LINKING_WORDS

# Each pattern starts with a literal or a small set, which `re` finds without backtracking.
_NUMBERS = r"[1-9]\d{0,2}+(?:\s?[,;–-]\s?[1-9]\d{0,2}+){0,20}+"
_BRACKET_MARKS = re.compile(
    rf"(?:\[(?:\^?{_NUMBERS}|[a-z]|(?:note|nb) \d\d?|edit"
    rf"|[a-z ]{{3,24}} needed|[a-z ]{{2,24}}\?)\])"
    r"(?:\[[^][\n]{1,30}\]){0,20}+"
)
_FOOTNOTE_NUMBER = re.compile(
    r"\.(?=[\d\"”’)])(?:(?<=[^\W\d_]{3}\.)|(?<=[)\]%\"”]\.)"
    r"|(?<=\b[12]\d{3}\.)(?=\d\d?\s+[A-Z]))"
    r"[\"”’)]?(?P<mark>[1-9]\d?(?:[,–-][1-9]\d?){0,10})"
    r"(?=\s++[\"“]?[A-ZÀ-ÞА-Я]|[ \t]*+(?:[\r\n]|\Z))"
)
_SUPERSCRIPT_NUMBER = re.compile(
    r"[¹²³⁴-⁹](?<=[^\W\d_][.,;:!?].|[.!?][\"”’)].|[\d)%][.!?].)"
    r"[⁰¹²³⁴-⁹]*+(?:[,˒⁻–][⁰¹²³⁴-⁹]++)*+(?!\w)"
)
_LINE_BREAK = r"[^\S\r\n]*+(?:\r\n?|\n)\s*+"
_HYPHEN_BREAK = re.compile(rf"-(?<=\w-){_LINE_BREAK}(?=(\w[\w-]{{0,40}}))")
_SOFT_HYPHEN = re.compile(rf"\xad(?:{_LINE_BREAK})?")
_UNSPACED_SCRIPTS = "\u0e00-\u0e7f\u3001-\u30ff\u3400-\u9fff\uff01-\uff60"
_UNSPACED_BREAK = re.compile(
    rf"[\r\n](?<=[{_UNSPACED_SCRIPTS}][\r\n])\s*+(?=[{_UNSPACED_SCRIPTS}])"
)
_WORD = re.compile(r"\w++(?:-\w++)*+")
_LAST_WORD = re.compile(r"(?<![\w-])[\w-]++\Z")
_MARK_GOVERNORS = LINKING_WORDS | {"see", "interval", "range", "list", "array", "=", "∈"}
"""After one of these, a bracketed number is a word of the sentence: "as shown in [3]"."""


def merge_spans(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Return `spans` in ascending order, with those that overlap or touch merged."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)


class OmissionFinder:
    """Finds the omissions of the blocks of `text`, which must be given in reading order."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._has_footnote_numbers = _FOOTNOTE_NUMBER.search(text) is not None
        self._last_footnote = 0

    @cached_property
    def _document_words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(" ".join(set(self._text.lower().split()))))

    def find_omissions(self, start: int, end: int) -> tuple[Span, ...]:
        """Return the omissions of the block from `start` to `end`."""
        block_text = self._text[start:end]
        spans = list(self._find_footnote_numbers(block_text)) if self._has_footnote_numbers else []
        if "[" in block_text:
            spans += _find_bracket_marks(block_text)
            spans += (match.span() for match in COLOUR_CODE.finditer(block_text))
        is_multiline = "\n" in block_text or "\r" in block_text
        if is_multiline:
            spans += self._find_hyphen_breaks(block_text)
        if not block_text.isascii():
            patterns = [_SUPERSCRIPT_NUMBER, _SOFT_HYPHEN, *[_UNSPACED_BREAK] * is_multiline]
            spans += (
                match.span() for pattern in patterns for match in pattern.finditer(block_text)
            )
        return merge_spans((start + a, start + b) for a, b in spans) if spans else ()

    def _find_footnote_numbers(self, block_text: str) -> Iterator[Span]:
        """Find numbers attached to a full stop that are not part of a label such as "Fig.2"."""
        for match in _FOOTNOTE_NUMBER.finditer(block_text):
            word = block_text[max(0, match.start() - 12) : match.start()].split()[-1]
            numbers = [int(number) for number in re.findall(r"\d+", match["mark"])]
            # A label or a year can precede a decimal part, so its mark must continue the sequence.
            if word[-1].isdigit() or (len(word) <= 4 and word.istitle()):
                is_mark = 0 < self._last_footnote == numbers[0] - 1
            else:
                is_mark = not any(character in word for character in "._/")
            if is_mark:
                self._last_footnote = numbers[-1]
                yield match.span("mark")

    def _find_hyphen_breaks(self, block_text: str) -> Iterator[Span]:
        for match in _HYPHEN_BREAK.finditer(block_text):
            left = _LAST_WORD.search(block_text[max(0, match.start() - 40) : match.start()])
            if left and is_line_break_hyphen(left[0], match[1], self._document_words):
                yield match.span()
            elif match[1] not in COORDINATORS:
                yield match.start() + 1, match.end()


def _find_bracket_marks(block_text: str) -> Iterator[Span]:
    """Find citation marks in brackets, with the white space before them."""
    for match in _BRACKET_MARKS.finditer(block_text):
        start, end = match.span()
        before = block_text[max(0, start - 24) : start]
        if before.strip() and _is_citation(before, match[0], block_text[end : end + 2]):
            yield start - len(before) + len(before.rstrip()), end


def _is_citation(before: str, mark: str, after: str) -> bool:
    """Tell a citation `mark` from a link, a subscript, an interval and a word of the sentence."""
    word, is_letter = before.split()[-1], len(mark) == 3 and mark[1].isalpha()
    if after[:1] == "(" or (after[:1].isalnum() and after[0].isascii() and word[-1] not in ".!?"):
        return False
    if before[-1].isspace():
        is_subject = word[-1] in ".!?" and after.lstrip()[:1].islower()
        return not (is_letter or is_subject or word.lower() in _MARK_GOVERNORS)
    if not word[-1].isalnum():
        return True
    is_identifier = len(word) == 1 or "_" in word or (word.islower() and "." in word)
    return not (is_identifier or (is_letter and mark[1] in "ijknxy"))
