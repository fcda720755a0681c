"""Split plain text into lines, and mark those whose typography gives their kind."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

from gistmill.document.document import BlockKind

COLOUR_CODE = re.compile(r"\x1b\[[\d;]*+[mK]")
"""An ANSI escape sequence, as in text saved from a terminal."""
_INVISIBLE = "\ufeff\u200b"
_SENTENCE_END = re.compile(
    r"(?!\.(?<=\d\.)\d)[.!?…。！？؟।۔።][\"'”’»«“)\]」』]{0,3}(?:\[[^][]{1,20}\]|\d{1,2}[,–-]?)*+\Z"
)
_QUOTE_MARK = re.compile(r">(?![\d=.$€£])(?:\s?>)*+\s*")
_RULE = re.compile(r"(?:[-=_*~#+|:—─═•]\s*+){3,}+|--")
_FENCES = ("```", "~~~")
_HEADING_MARK = re.compile(r"#{1,6}\s+(?=[^\W\d]|\d+\.)")
_CONTENTS_ENTRY = re.compile(r"(?:(?:[.·_]\s?){4}|……)\s*(?:\d{1,4}|[ivx]{1,5})\Z")
_LIST_MARKER = re.compile(
    r"(?:(?P<bullet>[•◦▪‣●○■□▶►➢➤✓✔☐☑・\uf0b7\uf0a7]\s*|[-*+–—·→]\s+)(?:\[[ xX]\]\s+)?"
    r"|[(\[（]?(?P<ordinal>(?:\d{1,2}\.){0,3}\d{1,3}|[ivx]{1,5}|[IVX]{1,5}|[^\W\d_])"
    r"(?:[.)\]]\s+|[、）．]\s*))(?=\S)"
)
_ROMAN_NUMERALS = [
    tens + units
    for tens in ("", "x", "xx")
    for units in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
]


@dataclass(slots=True)
class Line:
    """A line that is not blank. `start`, `end` and `text` exclude its margins and its marker."""

    start: int
    end: int
    text: str
    indent: int
    follows_blank: bool
    is_terminated: bool
    """Whether it ends like a sentence."""
    kind: BlockKind | None = None
    marker: str = ""
    is_mail_header: bool = False
    """Whether it belongs to a block of mail header fields."""

    def remove_marker(self, length: int, kind: BlockKind) -> None:
        """Set `kind`, and move the first `length` characters of `text` to `marker`."""
        self.marker, self.text = self.text[:length], self.text[length:]
        self.start += length
        self.kind = kind


def ends_sentence(text: str) -> bool:
    """Return whether `text` ends in terminal punctuation, then perhaps quotes or citation marks."""
    if text[-1:].isalpha():
        return False
    return text.endswith(".") or _SENTENCE_END.search(text[-32:]) is not None


def _mask_match(match: re.Match[str]) -> str:
    return " " * len(match[0])


def split_lines(text: str) -> list[Line]:
    """Return the lines of `text` that are not blank."""
    lines, offset, follows_blank = [], 0, True
    for raw_line in text.splitlines(keepends=True):
        # Colour codes count as white space, which keeps the offsets.
        masked = COLOUR_CODE.sub(_mask_match, raw_line) if "\x1b" in raw_line else raw_line
        unindented = masked.lstrip().lstrip(_INVISIBLE).lstrip()
        if content := unindented.rstrip():
            indent = len(raw_line) - len(unindented)
            start = offset + indent
            end, is_terminated = start + len(content), ends_sentence(content)
            lines.append(Line(start, end, content, indent, follows_blank, is_terminated))
        follows_blank = not content
        offset += len(raw_line)
    return lines


def group_runs(lines: list[Line]) -> list[list[Line]]:
    """Split `lines` wherever the text has a blank line."""
    starts = [index for index, line in enumerate(lines) if line.follows_blank or not index]
    return [lines[start:end] for start, end in pairwise([*starts, len(lines)])]


def mark_lines(lines: list[Line]) -> list[Line]:
    """Set the kind of code, quoted, heading, contents, table and list lines among `lines`.

    Returns the lines without rules, fences and empty quoted lines.
    """
    lines = _mark_prefixed_lines(lines)
    for line in lines:
        if not line.kind and line.text[-1] in "0123456789ivx":
            line.kind = "front_matter" if _CONTENTS_ENTRY.search(line.text[-24:]) else None
    _mark_list_items(lines)
    _mark_table_rows(lines)
    return lines


def _mark_prefixed_lines(lines: list[Line]) -> list[Line]:
    kept: list[Line] = []
    fence_count = sum(line.text.startswith(_FENCES) for line in lines) // 2 * 2
    follows_removed = False
    for line in lines:
        if fence_count and line.text.startswith(_FENCES) and not line.text.startswith("~~~~"):
            fence_count -= 1
            line.text = ""
        elif fence_count % 2:
            line.kind = "code"
        elif not line.text[0].isalnum():
            _mark_symbol_line(line, None if line.follows_blank or not kept else kept[-1])
        line.follows_blank |= follows_removed
        if not (follows_removed := not line.text):
            kept.append(line)
    return kept


def _mark_symbol_line(line: Line, previous: Line | None) -> None:
    """Mark `line`, which starts with a symbol. A rule loses its text, and may mark `previous`."""
    if mark := _QUOTE_MARK.match(line.text):
        line.remove_marker(mark.end(), "reference")
    elif line.text == "--":
        line.kind = "front_matter"  # The signature delimiter of RFC 3676.
    elif _RULE.fullmatch(line.text):
        is_underline = previous and previous.follows_blank and len(previous.text) < 100
        if previous and is_underline and not previous.kind and not previous.is_terminated:
            previous.kind = "table_row" if "|" in line.text else "heading"
        line.text = ""
    elif mark := _HEADING_MARK.match(line.text):
        line.remove_marker(mark.end(), "heading")


def _compute_positions(ordinal: str) -> set[tuple[str, int]]:
    """Return each numbering system that `ordinal` may belong to, with its position there."""
    prefix, _, number = ordinal.rpartition(".")
    if number.isdecimal():
        return {(prefix, int(number))}
    positions = {("letter", ord(ordinal))} if len(ordinal) == 1 else set()
    if ordinal.lower() in _ROMAN_NUMERALS:
        positions.add(("roman", _ROMAN_NUMERALS.index(ordinal.lower())))
    return positions


def _mark_list_items(lines: list[Line]) -> None:
    """Mark list items. An initial, a date or a dash can also start a line, but has no sibling."""
    markers = {
        index: marker
        for index, line in enumerate(lines)
        if not line.kind and (marker := _LIST_MARKER.match(line.text))
    }
    positions = {i: _compute_positions(m["ordinal"]) for i, m in markers.items() if m["ordinal"]}
    position_counts = Counter(chain.from_iterable(positions.values()))
    for index, marker in markers.items():
        if marker["bullet"]:
            has_sibling = sum(i in markers for i in range(index - 3, index + 4)) > 1
            is_item = has_sibling or marker[0][0] not in "-–—+" or _is_at_boundary(lines, index)
        else:
            # Markdown's habit of numbering every item 1 also occurs in plain text.
            is_item = (marker["ordinal"] == "1" and position_counts["", 1] > 1) or any(
                (system, position + step) in position_counts
                for system, position in positions[index]
                for step in (-1, 1)
            )
        if is_item:
            kind: BlockKind = "reference" if marker[0][0] == "[" else "list_item"
            lines[index].remove_marker(marker.end(), kind)


def _is_at_boundary(lines: list[Line], index: int) -> bool:
    """Return whether the line at `index` cannot be the wrapped continuation of a sentence."""
    previous = lines[index - 1]
    is_closed = previous.is_terminated or previous.text[-1] in ":;" or len(previous.text) < 30
    return lines[index].follows_blank or is_closed or previous.kind is not None


def _find_cell_separator(line: Line) -> str:
    if line.kind not in (None, "table_row"):
        return ""
    return "\t" if "\t" in line.text else "|" if "|" in line.text else ""


def _mark_table_rows(lines: list[Line]) -> None:
    """Mark adjacent lines with equal cell counts. Bylines also have bars, so those need three."""
    for separator, group in groupby(lines, _find_cell_separator):
        if not separator:
            continue
        rows = list(group)
        is_delimited = separator == "\t" or rows[0].text[0] == "|" or rows[0].kind
        [(_, aligned_count)] = Counter(row.text.count(separator) for row in rows).most_common(1)
        if aligned_count >= max(2 if is_delimited else 3, len(rows) / 2):
            for row in rows:
                row.kind = "table_row"
