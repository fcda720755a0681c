"""Group the rows of a PDF column into paragraphs and table rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from gistmill.document.formats.pdf_layout import Row, continues_sentence, get_main_run, split_row
from gistmill.document.formats.superscripts import Run, Script, join_runs

LIST_MARKER = re.compile(
    r"[•◦▪■●○‣∙·▸►➢✓\ue000-\uf8ff]\s*|(?:[-–*]|\(?(?:\d{1,3}|[a-z]|[ivx]{2,4})[.)]|\[\d+\])\s+"
)
CONTENTS_ENTRY_END = re.compile(r"(?:[.·…] ?){4}\s*(?:\d+|[ivxl]+)$")
SENTENCE_END = re.compile(r"[.!?…。！？][\"'’”)\]»]*(?: ?\[[\d,– -]+\])*$")
_MIN_CELL_GAP = 1.2


@dataclass(slots=True)
class Line:
    """One row of a column. Lengths are in points."""

    text: str
    cells: list[tuple[float, str]]
    """The left edge and text of each cell, or empty outside a table."""
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    is_monospace: bool
    has_footnote_mark: bool
    free_width: float = 0
    """The unused width before the right margin."""


def build_lines(rows: list[Row]) -> list[Line]:
    """Return a line for each of `rows`, which form one column."""
    cells_by_row = [_split_cells(row) for row in rows]
    lines = []
    for index, (row, cells) in enumerate(zip(rows, cells_by_row, strict=True)):
        run = get_main_run(row)
        neighbors = cells_by_row[max(index - 3, 0) : index + 4]
        is_table_row = len(cells) > 1 and sum(_shares_cell_gap(cells, n) for n in neighbors) > 1
        if is_table_row and all(each.text.strip().count(" ") == 0 for each in row):
            is_table_row = not any(_is_justified_like(row, other) for other in neighbors)
        line = Line(
            text=_join_row(row),
            cells=[(cell[0].left, _join_row(cell)) for cell in cells] if is_table_row else [],
            left=row[0].left,
            right=max(each.right for each in row),
            baseline=run.baseline,
            size=run.size,
            is_bold=run.is_bold and all(each.is_bold or len(each.text) < 3 for each in row),
            is_monospace=all(each.is_monospace for each in row),
            has_footnote_mark=run.baseline - row[0].baseline > 0.2 * run.size,
        )
        lines += [line] if line.text else []
    column_right = max((line.right for line in lines), default=0)
    for index, line in enumerate(lines):
        # Nearby wrapped lines give the margin of an abstract, a quotation or text beside a figure.
        wrapped = [
            upper.right
            for upper, lower in pairwise(lines[max(index - 3, 0) : index + 4])
            if continues_sentence(lower.text) and upper.size == line.size
        ]
        line.free_width = max(wrapped, default=column_right) - line.right
    return lines


def _split_cells(row: Row) -> list[Row]:
    """Split `row` at wide gaps, unless those follow a list marker or justify the line."""
    cells = split_row(row, 0.8) if len(split_row(row, _MIN_CELL_GAP)) > 1 else [row]
    if len(cells) > 1 and LIST_MARKER.fullmatch(_join_row(cells[0]) + " "):
        cells[:2] = [cells[0] + cells[1]]
    gaps = [b[0].left - a[-1].right for a, b in pairwise(cells)]
    is_justified = len(gaps) > 1 and max(gaps) - min(gaps) < 0.1 * row[0].size
    return [row] if is_justified and sum(run.text[-1].isalpha() for run in row) > 1 else cells


def _is_justified_like(row: Row, other_cells: list[Row]) -> bool:
    """Return whether `row` has the same margins as a line that has no wide gap."""
    other = other_cells[0]
    offset = abs(row[0].left - other[0].left) + abs(row[-1].right - other[-1].right)
    return len(other_cells) == 1 and offset < 1 and continues_sentence(other[0].text)


def _shares_cell_gap(cells: list[Row], other_cells: list[Row]) -> bool:
    return any(
        min(b[0].left, d[0].left) - max(a[-1].right, c[-1].right) > 0.5 * a[-1].size
        for a, b in pairwise(cells[:4])
        for c, d in pairwise(other_cells[:4])
    )


def _join_row(row: Row) -> str:
    main_run, right = get_main_run(row), row[0].left
    runs: list[Run] = []
    for run in row:
        rise = (main_run.baseline - run.baseline) / main_run.size
        script: Script = "superscript" if rise > 0.2 and run.size < main_run.size else "baseline"
        if run.left - right > 0.15 * main_run.size or run.text.startswith(" "):
            runs.append(Run(" ", script if runs and runs[-1].script == script else "baseline"))
        runs.append(Run(run.text.strip(), script))
        right = run.right
    return join_runs(runs).strip()


def has_same_size(size: float, other_size: float, tolerance: float = 0.07) -> bool:
    """Return whether `size` and `other_size` differ by less than the fraction `tolerance`."""
    return abs(size - other_size) < tolerance * size


def is_short_line(line: Line, next_line: Line) -> bool:
    """Return whether the first word of `next_line` would easily have fitted in `line`."""
    first_word = next_line.text.split()[0]
    word_width = (next_line.right - next_line.left) * len(first_word) / len(next_line.text)
    slack = line.size if SENTENCE_END.search(line.text) else 0.2 * (line.right - line.left)
    return line.free_width > word_width + max(slack, line.size)


def group_lines(lines: list[Line], body_size: float, line_spacing: float) -> Iterator[list[Line]]:
    """Yield the blocks of the column `lines`. The usual leading is `line_spacing` ems."""
    block: list[Line] = []
    for line in lines:
        if block and _starts_block(block, line, body_size, line_spacing):
            yield block
            block = []
        block.append(line)
    if block:
        yield block


def _starts_block(block: list[Line], line: Line, body_size: float, line_spacing: float) -> bool:
    first, previous = block[0], block[-1]
    distance = (line.baseline - previous.baseline) / line.size
    indent = (line.left - previous.left) / line.size
    has_ended = bool(SENTENCE_END.search(previous.text) or previous.text.endswith(":"))
    is_continuation = continues_sentence(line.text) and not has_ended
    if len(block) > 1:
        line_spacing = max(line_spacing, (block[1].baseline - first.baseline) / line.size)
    if CONTENTS_ENTRY_END.search(previous.text) or distance > 3:
        return True
    is_full = previous.free_width < line.size and distance < 1.05 * line_spacing
    if first.cells or (line.cells and (has_ended or not is_full)):
        is_wrapped = all(continues_sentence(text) for _, text in line.cells or [(0, line.text)])
        is_inside = line.left > first.left + 3 * line.size
        return not (first.cells and distance < 1.2 * line_spacing and (is_wrapped or is_inside))
    if LIST_MARKER.match(line.text) and (
        has_ended or LIST_MARKER.match(first.text) or is_short_line(previous, line) or indent > 0.5
    ):
        return True
    is_unfinished = not (has_ended or previous.is_monospace or is_short_line(previous, line))
    if not has_same_size(line.size, previous.size, 0.15 if is_unfinished else 0.07):
        return True
    if distance > 1.2 * line_spacing:
        return not (is_continuation and is_unfinished)
    if is_continuation:
        return False
    if previous.is_bold != line.is_bold or previous.is_monospace != line.is_monospace:
        return True
    if line.size > 1.3 * body_size and not has_ended:
        return False
    is_centered = abs(line.left + line.right - previous.left - previous.right) < 0.2 * line.size
    if is_centered and abs(indent) > 0.1 and not has_ended:
        return False
    if has_ended and (line.has_footnote_mark or (len(block) > 1 and abs(indent) > 0.5)):
        return True
    return is_short_line(previous, line) and not previous.text.endswith("-")
