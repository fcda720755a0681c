"""Parse a PDF into blocks, in reading order."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median_low
from typing import IO

from gistmill.document.document import Block, Document, ExtractedBlock
from gistmill.document.formats.pdf_layout import (
    Page,
    attach_drop_capitals,
    continues_sentence,
    split_columns,
)
from gistmill.document.formats.pdf_margins import remove_headers_and_footers
from gistmill.document.formats.pdf_paragraphs import LIST_MARKER, Line, build_lines, group_lines
from gistmill.document.formats.pdf_structure import (
    TextBlock,
    classify_column,
    mark_sections,
    rejoin_blocks,
)
from gistmill.document.inline_marks import OmissionFinder
from gistmill.errors import ParseError
from gistmill.extras import require_extra

logger = logging.getLogger(__name__)

_DEFAULT_LINE_SPACING = 1.25
_BREAK_AFTER_DASH = re.compile(r"\n(?<=\w[–—/]\n)")


def parse_pdf(file: IO[bytes]) -> Document:
    """Return the document in the PDF `file`, with a page number on each block.

    Raises `ParseError` if `file` is encrypted, is damaged or has no text.
    """
    require_extra("documents", "Reading PDF", "pypdfium2")
    from gistmill.document.formats.pdf_text import extract_pages

    pages = extract_pages(file)
    blocks = rejoin_blocks(list(_build_blocks(pages)))
    if not blocks:
        raise ParseError("it has no text. If it is a scan, run OCR on it first")
    if (empty_count := sum(not page.runs for page in pages)) >= len(pages) / 2:
        logger.warning("%d of %d PDF pages have no text. Scans need OCR.", empty_count, len(pages))
    mark_sections(blocks)
    extracted = [ExtractedBlock(b.kind, text, b.page) for b in blocks for text in _get_texts(b)]
    return Document.from_extracted(_remove_omissions(extracted))


def _build_blocks(pages: list[Page]) -> Iterator[TextBlock]:
    body_size = _normalize_fonts(pages)
    columns = [
        (page_index, build_lines(rows))
        for page_index, runs in enumerate(remove_headers_and_footers(pages, body_size))
        for rows in split_columns(attach_drop_capitals(runs))
    ]
    line_spacing = _measure_line_spacing([lines for _, lines in columns])
    for column_index, (page_index, lines) in enumerate(columns):
        groups = list(group_lines(lines, body_size, line_spacing))
        kinds = classify_column(groups, body_size, pages[page_index].height)
        for kind, group in zip(kinds, groups, strict=True):
            yield TextBlock(kind, group, page_index + 1, column_index)


def _normalize_fonts(pages: list[Page]) -> float:
    """Clear the bold or monospace flag if it is the norm in `pages`. Return the body font size."""
    runs = [run for page in pages for run in page.runs]
    total_length = sum(len(run.text) for run in runs)
    is_bold = sum(len(run.text) for run in runs if run.is_bold) > 0.6 * total_length
    is_monospace = sum(len(run.text) for run in runs if run.is_monospace) > 0.6 * total_length
    length_by_size = Counter[float]()
    for run in runs:
        run.is_bold &= not is_bold
        run.is_monospace &= not is_monospace
        length_by_size[run.size] += 0 if run.is_monospace else len(run.text)
    # Small print can outweigh the body text, so take the largest size that is common.
    min_length = 0.5 * max(length_by_size.values(), default=0)
    return max((size for size, n in length_by_size.items() if n >= min_length), default=0)


def _measure_line_spacing(columns: list[list[Line]]) -> float:
    """Return the usual distance between the baselines of wrapped lines, in ems."""
    distances = [
        (lower.baseline - upper.baseline) / lower.size
        for lines in columns
        for upper, lower in pairwise(lines)
        if continues_sentence(lower.text) and upper.size == lower.size
    ]
    return median_low(distances or [_DEFAULT_LINE_SPACING])


def _get_texts(block: TextBlock) -> list[str]:
    """Return the text of `block` with its line breaks, or that of each cell of a table row."""
    if block.kind == "table_row":
        cells = {left: [text] for left, text in block.lines[0].cells}
        for line in block.lines[1:]:
            for left, text in line.cells or [(line.left, line.text)]:
                cells[min((abs(edge - left), edge) for edge in cells)[1]].append(text)
        return ["\n".join(texts) for texts in cells.values()]
    text = _BREAK_AFTER_DASH.sub("", "\n".join(line.text for line in block.lines))
    marker = LIST_MARKER.match(text) if block.kind == "list_item" else None
    return [text[marker.end() :] if marker else text]


def _remove_omissions(blocks: list[ExtractedBlock]) -> Iterator[ExtractedBlock]:
    """Yield `blocks` without citation marks or line-break hyphens."""
    source = Document("\n".join(block.text for block in blocks), [])
    finder, start = OmissionFinder(source.text), 0
    for block in blocks:
        end = start + len(block.text)
        omissions = () if block.kind == "code" else finder.find_omissions(start, end)
        yield block._replace(text=source.get_block_text(Block(block.kind, start, end, omissions)))
        start = end + 1
