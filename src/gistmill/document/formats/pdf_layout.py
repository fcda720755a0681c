"""Put the runs of a PDF page in reading order: rows, grouped into columns."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

type Row = list[TextRun]
"""Runs that share a baseline, from left to right."""

MAX_WORD_GAP = 0.7
"""A wider gap, in ems, ends a run."""

# Lengths are in ems.
_MIN_COLUMN_WIDTH = 7
_SECTION_GAP = 3.5
_MAX_GUTTER_CANDIDATES = 8
_MAX_COLUMN_DEPTH = 32


@dataclass(slots=True)
class TextRun:
    """Adjacent words in one style. Coordinates are points from the upright page's top left."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    is_monospace: bool


class Page(NamedTuple):
    """The runs of one page, in drawing order."""

    runs: list[TextRun]
    height: float


def get_main_run(runs: Iterable[TextRun]) -> TextRun:
    """Return the widest of `runs`, whose style stands for them all."""
    return max(runs, key=lambda run: run.right - run.left)


def continues_sentence(text: str) -> bool:
    """Return whether `text` starts with a letter that is not a capital."""
    initial = text.lstrip()[:1]
    return initial.isalpha() and not initial.isupper()


def group_rows(runs: list[TextRun]) -> list[Row]:
    """Group `runs` into rows from top to bottom, with their superscripts and subscripts."""
    rows: list[Row] = []
    main_run = None
    for run in sorted(runs, key=lambda run: run.baseline):
        if main_run and run.baseline - main_run.baseline < 0.6 * run.size:
            rows[-1].append(run)
            main_run = get_main_run((main_run, run))
        else:
            rows.append([main_run := run])
    return [sorted(row, key=lambda run: run.left) for row in rows]


def split_row(row: Row, min_gap: float) -> list[Row]:
    """Split `row` at each gap of at least `min_gap` ems."""
    parts, right = [[row[0]]], row[0].right
    for previous, run in pairwise(row):
        if run.left - right >= min_gap * max(previous.size, run.size):
            parts.append([])
        parts[-1].append(run)
        right = max(right, run.right)
    return parts


def attach_drop_capitals(runs: list[TextRun]) -> list[TextRun]:
    """Return `runs`, which are in drawing order, with each drop capital in its first line."""
    result = runs[:1]
    for capital, run in pairwise(runs):
        if (
            len(capital.text.strip(' "“')) == 1
            and 1.8 * run.size < capital.size > capital.baseline - run.baseline > 0.5 * run.size
            and abs(run.left - capital.right) < run.size
        ):
            result[-1] = replace(run, text=capital.text + run.text.lstrip(), left=capital.left)
        else:
            result.append(run)
    return result


def split_columns(runs: list[TextRun], depth: int = 0) -> Iterator[list[Row]]:
    """Yield the rows of each column of `runs` in reading order, by recursive XY-cut."""
    runs = _remove_line_numbers(runs)
    rows = group_rows(runs)
    if depth < _MAX_COLUMN_DEPTH and (cut := _find_gutter(rows)):
        gutter, start, end = cut
        above, beside, below = (
            [run for row in part for run in row]
            for part in (rows[:start], rows[start:end], rows[end:])
        )
        left = [run for run in beside if run.left < gutter]
        right = [run for run in beside if run.left >= gutter]
        for region in (above, left, right, below):
            yield from split_columns(region, depth + 1)
    elif rows:
        yield rows


def _remove_line_numbers(runs: list[TextRun]) -> list[TextRun]:
    """Remove an arithmetic sequence of numbers from either margin of wrapped text."""
    words = [run for run in runs if not _is_number(run)]
    line_count = len({run.baseline for run in words})
    if len(runs) - len(words) < 3 or sum(map(_is_wrapped_line, words)) <= line_count / 4:
        return runs
    left, right = min(run.left for run in words), max(run.right for run in words)
    line_numbers: set[int] = set()
    for margin in ([r for r in runs if r.right < left], [r for r in runs if r.left > right]):
        values = [int(run.text) for run in sorted(margin, key=lambda run: run.baseline)]
        if len(values) >= 3 and {b - a for a, b in pairwise(values)} in ({1}, {5}, {10}):
            line_numbers.update(map(id, margin))
    return [run for run in runs if id(run) not in line_numbers]


def _is_number(run: TextRun) -> bool:
    return run.text.strip().isdecimal() and len(run.text) < 8


def _is_wide(run: TextRun) -> bool:
    return run.right - run.left >= _MIN_COLUMN_WIDTH * run.size


def _is_wrapped_line(run: TextRun) -> bool:
    return _is_wide(run) and continues_sentence(run.text)


def _find_gutter(rows: list[Row]) -> tuple[float, int, int] | None:
    """Return the x of a gutter and the range of `rows` that it divides.

    Wrapped lines tell columns from the cells of a table.
    """
    rows = [
        [
            replace(part[0], right=part[-1].right) if part[1:] else part[0]
            for part in split_row(row, MAX_WORD_GAP)
        ]
        for row in rows
    ]
    min_left = min((row[0].left for row in rows), default=0)
    left_edges = Counter(
        round(run.left) - 2
        for row in rows
        for run in row
        if _is_wide(run) and run.left - min_left > _MIN_COLUMN_WIDTH * run.size
    )
    best_score, best_cut = 0, None
    for gutter, _ in left_edges.most_common(_MAX_GUTTER_CANDIDATES):
        for start, end in _find_sections(rows, gutter):
            wide_runs = [run for row in rows[start:end] for run in row if _is_wide(run)]
            right_count = sum(run.left >= gutter for run in wide_runs)
            min_side_count = min(right_count, len(wide_runs) - right_count)
            score = sum(map(_is_wrapped_line, wide_runs))
            if min_side_count and score >= (3 if min_side_count > 1 else 6) and score > best_score:
                best_score, best_cut = score, (float(gutter), start, end)
    return best_cut


def _find_sections(rows: list[Row], gutter: float) -> Iterator[tuple[int, int]]:
    """Yield the ranges of `rows` that do not cross `gutter`, split where both columns end."""

    def is_crossed(index: int) -> bool:
        return any(run.left < gutter < run.right - 0.5 * run.size for run in rows[index])

    for crossed, group in groupby(range(len(rows)), is_crossed):
        if crossed:
            continue
        indices = list(group)
        start, end, has_wrapped_line = indices[0], indices[-1] + 1, False
        for index in indices[1:]:
            gap = measure_gap(rows[index - 1], rows[index])
            has_wrapped_line = has_wrapped_line or any(map(_is_wrapped_line, rows[index - 1]))
            last_rows = rows[max(start, index - 2) : index]
            sides = {run.left < gutter for row in last_rows for run in row}
            # Authors above the columns, or a heading below them, belong to neither column.
            is_preamble = not has_wrapped_line and gap > 1.2
            is_next_heading = (
                index + 1 == end < len(rows) and gap > measure_gap(rows[index], rows[end]) + 0.3
            )
            if is_preamble or is_next_heading or (gap > _SECTION_GAP and len(sides) == 2):
                yield start, index
                start, has_wrapped_line = index, False
        yield start, end


def measure_gap(row: Row, other: Row) -> float:
    """Return the blank height between `row` and `other`, in ems of the smaller font."""
    upper, lower = sorted(map(get_main_run, (row, other)), key=lambda run: run.baseline)
    return (lower.baseline - lower.size - upper.baseline) / min(upper.size, lower.size)
