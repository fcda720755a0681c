"""Decide which forced line breaks inside a paragraph are block boundaries."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from gistmill.document.document import BlockKind, ExtractedBlock

_LIST_MARKER = re.compile(r"(?:[•◦▪‣·●■]\s*|(?:[-*]|\d{1,2}[.)])\s+)(?=[^\W\d]|[\"“‘'(])")
_SENTENCE_END = re.compile("[.?!。？！]")
_MIN_UNWRAPPED_LINES = 3


class Line(NamedTuple):
    """The text between two forced line breaks."""

    text: str
    is_bold: bool = False


def join_lines(lines: Sequence[Line], kind: BlockKind) -> Iterator[ExtractedBlock]:
    """Yield the blocks of a paragraph of `kind` that consists of `lines`.

    A break is a boundary at a blank line, before a typed list item, after a bold line, and between
    capitalized lines that are labels or end in no sentence. Any other break may be in mid-sentence.
    """
    stripped_lines = (Line(line.text.strip(), line.is_bold) for line in lines)
    for has_text, group in groupby(stripped_lines, lambda line: bool(line.text)):
        if has_text:
            yield from _join_adjacent_lines(list(group), kind)


def _join_adjacent_lines(lines: list[Line], kind: BlockKind) -> Iterator[ExtractedBlock]:
    if kind not in ("paragraph", "list_item", "quotation"):
        yield ExtractedBlock(kind, " ".join(line.text for line in lines))
        return
    markers = [_LIST_MARKER.match(line.text) for line in lines]
    is_list = sum(map(bool, markers)) > 1 or any(m and m[0][0] > "\x7f" for m in markers)
    is_capitalized = len(lines) >= _MIN_UNWRAPPED_LINES and all(
        line.text[0].isupper() or not line.text[0].isalpha() for line in lines
    )
    is_unwrapped = is_capitalized and not _SENTENCE_END.search(lines[-1].text[-2:])
    groups: list[tuple[BlockKind, list[str]]] = []
    for index, (line, marker) in enumerate(zip(lines, markers, strict=True)):
        previous = lines[index - 1]
        follows_bold = previous.is_bold and not (line.is_bold or line.text[0].islower())
        follows_label = is_capitalized and not any(map(str.islower, previous.text.split()))
        if is_list and marker:
            groups.append(("list_item", [line.text[marker.end() :]]))
        elif not groups or is_unwrapped or follows_bold or follows_label:
            groups.append((kind, [line.text]))
        else:
            groups[-1][1].append(line.text)
    for group_kind, texts in groups:
        yield ExtractedBlock(group_kind, " ".join(texts))
