"""Remove the running heads, footers and page numbers of a PDF."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gistmill.document.formats.pdf_layout import (
    Page,
    TextRun,
    continues_sentence,
    get_main_run,
    group_rows,
    measure_gap,
)

_MAX_ROWS = 3
_MARGIN_FRACTION = 0.085
_PAGE_NUMBER = re.compile(r"\W*(?:(?i:page|p\.) ?)?(?:\d+|[ivx]+)(?: ?(?:of|/) ?\d+)?[^\w.]*")


class _EdgeRow(NamedTuple):
    runs: list[TextRun]
    text: str
    template: str
    """`text` without its digits."""
    numbers: list[str]
    main_run: TextRun
    is_detached: bool
    is_in_margin: bool


def remove_headers_and_footers(pages: list[Page], body_size: float) -> Iterator[list[TextRun]]:
    """Yield the remaining runs of each of `pages`, whose body text has the font `body_size`."""
    edges_by_page = [list(_find_edges(page)) for page in pages]
    rows_by_page = [[row for edge in edges for row in edge] for edges in edges_by_page]
    page_counts = Counter(t for rows in rows_by_page for t in {row.template for row in rows})
    for index, (page, edges) in enumerate(zip(pages, edges_by_page, strict=True)):
        # Two pages each way cover alternating heads, and heads that change with the chapter.
        neighbors = [
            (other_index - index, row)
            for other_index in range(max(index - 2, 0), min(index + 3, len(pages)))
            if other_index != index
            for row in rows_by_page[other_index]
        ]
        removed: set[int] = set()
        for edge in edges:
            for row in edge:
                is_frequent = page_counts[row.template] >= max(3, len(pages) / 2)
                if not _is_running_text(row, neighbors, is_frequent, body_size):
                    break
                removed.update(map(id, row.runs))
        yield [run for run in page.runs if id(run) not in removed]


def _find_edges(page: Page) -> Iterator[list[_EdgeRow]]:
    """Yield the first and the last rows of `page`, each from the edge inward."""
    all_rows = group_rows(page.runs)
    for rows in (all_rows, all_rows[::-1]):
        edge = []
        for index, row in enumerate(rows[:_MAX_ROWS]):
            text, main_run = " ".join(run.text.strip() for run in row), get_main_run(row)
            gaps = map(measure_gap, rows[index:_MAX_ROWS], rows[index + 1 :], strict=False)
            is_detached = max(gaps, default=0) > 1 or len(rows) == 1
            margin = min(main_run.baseline, page.height - main_run.baseline) / page.height
            template, numbers = re.sub(r"\d+", "0", text), re.findall(r"\d{1,9}", text)
            is_in_margin = margin < _MARGIN_FRACTION
            edge.append(_EdgeRow(row, text, template, numbers, main_run, is_detached, is_in_margin))
        yield edge


def _is_running_text(
    row: _EdgeRow, neighbors: list[tuple[int, _EdgeRow]], is_frequent: bool, body_size: float
) -> bool:
    size, is_sentence = row.main_run.size, row.text.endswith((".", "!", "?", "。"))
    is_small = size < 0.95 * body_size
    is_repeated = is_aligned = is_numbered = False
    for page_offset, other in neighbors:
        if abs(other.main_run.size - size) > 0.5:
            continue
        is_level = abs(other.main_run.baseline - row.main_run.baseline) < 0.5 * size
        changed_count = sum(a != b for a, b in zip(row.numbers, other.numbers, strict=False))
        if other.template == row.template and changed_count < 2:
            is_repeated = True
            is_aligned |= is_level
        is_numbered |= is_level and any(
            int(other_number) - int(number) == page_offset
            for number in _get_outer_numbers(row)
            for other_number in _get_outer_numbers(other)
        )
    if _PAGE_NUMBER.fullmatch(row.text):
        return row.is_detached or row.is_in_margin or is_repeated
    if not row.is_detached:
        is_label = len(row.text) < 50 and not (is_sentence or continues_sentence(row.text))
        return is_repeated and is_frequent and (is_label or is_small)
    if row.is_in_margin and is_small and not is_sentence:
        return True
    if is_sentence:
        is_peripheral = is_small or (row.is_in_margin and is_frequent)
        return is_aligned and is_peripheral and not continues_sentence(row.text)
    if row.is_in_margin:
        return (is_aligned or is_numbered) and size < 1.5 * body_size
    return (is_aligned or (is_numbered and not row.main_run.is_bold)) and size < 1.15 * body_size


def _get_outer_numbers(row: _EdgeRow) -> list[str]:
    words = row.text.split()
    return [word for word in (words[0], words[-1]) if word.isdecimal() and len(word) < 6]
