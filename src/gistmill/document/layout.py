"""Build the blocks of plain text that is not a transcript."""

import re
from collections.abc import Iterator

from gistmill.document.correspondence import mark_correspondence, mark_headers
from gistmill.document.document import Block, BlockKind, Span
from gistmill.document.front_matter import classify_blocks
from gistmill.document.inline_marks import OmissionFinder, merge_spans
from gistmill.document.lines import Line, mark_lines
from gistmill.document.wrapping import group_paragraphs

_CELL = re.compile(r"[^\s|]++(?:[^\S\t]++[^\s|]++)*+")


def build_blocks(lines: list[Line], finder: OmissionFinder) -> list[Block]:
    """Return the blocks that `lines` form, with the omissions that `finder` finds in them.

    Each cell of a table is a block of the kind `table_row`.
    """
    mark_headers(lines)
    paragraphs = group_paragraphs(mark_lines(lines))
    texts = [" ".join([line.text for line in paragraph]) for paragraph in paragraphs]
    kinds = classify_blocks([paragraph[0].kind or "paragraph" for paragraph in paragraphs], texts)
    mark_correspondence(kinds, texts, [paragraph[0] for paragraph in paragraphs])
    return [
        block
        for kind, paragraph in zip(kinds, paragraphs, strict=True)
        for block in _build_paragraph_blocks(kind, paragraph, finder)
    ]


def _build_paragraph_blocks(
    kind: BlockKind, paragraph: list[Line], finder: OmissionFinder
) -> Iterator[Block]:
    first = paragraph[0]
    spans: list[Span] = [(first.start, paragraph[-1].end)]
    if kind == "table_row":
        spans = [
            (first.start + m.start(), first.start + m.end()) for m in _CELL.finditer(first.text)
        ]
    markers = [(line.start - len(line.marker), line.start) for line in paragraph[1:] if line.marker]
    for start, end in spans:
        omissions = () if kind == "code" else finder.find_omissions(start, end)
        yield Block(kind, start, end, merge_spans([*omissions, *markers]) if markers else omissions)
