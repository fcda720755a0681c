"""Rows of a table, and header detection for tables that are a grid of cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from gistmill.corpus.columns import Column
from gistmill.errors import GistmillError

SAMPLE_ROW_COUNT = 30
"""The number of leading rows in which the header and the columns are detected."""
UNPARSED_COLUMN = "unparsed"
"""The column that keeps a row that has no cells because it could not be parsed."""

_MAX_NAME_LENGTH = 200


class TableSource(NamedTuple):
    """A workbook or Parquet file, which a writer of the same format copies and extends."""

    path: Path
    sheet_member: str | None = None
    """The name of the worksheet's file in a workbook's ZIP archive."""
    header_number: int = 0


class Row(NamedTuple):
    """An input row by column name. A row with an `error` still has the values that were read."""

    number: int
    values: Mapping[str, Any]
    error: GistmillError | None = None
    source: TableSource | None = None
    number_formats: Mapping[str, str] = {}

    @property
    def is_placeholder(self) -> bool:
        """Whether this row only carries the columns and source of a table that has no rows."""
        return self.number == 0


class GridRow(NamedTuple):
    """A row of a delimited file or worksheet, by column index."""

    number: int
    cells: Sequence[object]
    error: GistmillError | None = None
    number_formats: Sequence[str] = ()


class RenamedColumn(str):
    """A unique key for a column whose `header` cell is missing or repeats another."""

    header: str


def is_blank(cell: object) -> bool:
    """Return whether `cell` is None or whitespace."""
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _count_filled(cells: Iterable[object]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def take_sample(rows: Iterable[GridRow]) -> list[GridRow]:
    """Consume and return the first `SAMPLE_ROW_COUNT` of `rows` that are not blank."""
    filled_rows = (row for row in rows if row.error or _count_filled(row.cells))
    return list(islice(filled_rows, SAMPLE_ROW_COUNT))


def _is_data_row(sample: Sequence[GridRow], index: int, matches: Sequence[object]) -> bool:
    """Return whether the `matches` in row `index` are values, such as the category "article".

    Such a row follows a possible header, and has a longer cell than any below the matches.
    """
    if all(_count_filled(row.cells) < 2 for row in sample[:index]):
        return False
    cells = sample[index].cells
    indexes = [cells.index(match) for match in matches]
    below = (row.cells[i] for row in sample[index + 1 :] for i in indexes if i < len(row.cells))
    return max(map(len, map(str, below)), default=0) < max(len(str(cell or "")) for cell in cells)


def find_header(
    sample: Sequence[GridRow], columns: Sequence[Column]
) -> tuple[tuple[int, ...], int]:
    """Return the score and index of the row of `sample` that best names `columns`.

    The score starts with the number of columns matched. Without a match, the widest row wins.
    """
    candidates = []
    for index, row in enumerate(sample):
        if row.error:
            continue
        names = [c for c in row.cells if not is_blank(c) and len(str(c)) < _MAX_NAME_LENGTH]
        matches = [keys[0] for column in columns if (keys := column.find_keys(names))]
        if not matches:
            candidates.append(((0, False, _count_filled(row.cells), -index), index))
        elif any(c.is_explicit for c in columns) or not _is_data_row(sample, index, matches):
            # A title has one cell, even if that cell is "Text".
            candidates.append(((len(matches), len(names) > 1, 0, -index), index))
    return max(candidates, default=((-1,), 0))


def _rename_column(header: str, number: int) -> str:
    key = RenamedColumn(f"{header} (column {number})".lstrip())
    key.header = header
    return key


def _build_keys(header_cells: Sequence[object]) -> list[str]:
    keys: dict[str, None] = {}
    for number, cell in enumerate(header_cells, 1):
        name = "" if cell is None else str(cell)
        keys[_rename_column(name, number) if name in keys else name] = None
    return list(keys)


def _check_header(
    sample: Sequence[GridRow], header: GridRow, columns: Sequence[Column], location: str
) -> None:
    for column in columns:
        matches = column.find_keys(header.cells)
        if header.error or not matches or len(set(matches)) < len(matches):
            names = (cell for cell in header.cells if not is_blank(cell))
            # An unreadable first row may have been the header.
            raise sample[0].error or column.build_error(names, location)


def apply_header(
    rows: Iterator[GridRow],
    columns: Sequence[Column],
    location: str,
    source: TableSource | None = None,
) -> Iterator[Row]:
    """Yield the `rows` below the header by column name, without blank rows or repeated headers.

    `source` is the worksheet, if any. Without one, a row wider than the header is a row error.
    Raises a `GistmillError` that names `location` if no header has all of `columns`.
    """
    if not (sample := take_sample(rows)):
        return
    header_index = find_header(sample, columns)[1]
    header = sample[header_index]
    _check_header(sample, header, columns, location)
    source = source and source._replace(header_number=header.number)
    header_keys = _build_keys(header.cells)
    width, is_empty = len(header_keys), True
    for number, cells, error, number_formats in chain(sample[header_index + 1 :], rows):
        if cells == header.cells or (not error and all(map(is_blank, cells))):
            continue
        keys = header_keys
        if _count_filled(cells[width:]):
            keys = keys + [_rename_column("", n + 1) for n in range(width, len(cells))]
            if not source and not error:
                error = GistmillError(
                    f"{location}, line {number}: it has {len(cells)} cells, and the header has "
                    f"{width}. Put quotes around any cell that holds the separator."
                )
        values = dict(zip_longest(keys, cells[: len(keys)]))
        yield Row(number, values, error, source, dict(zip(keys, number_formats, strict=False)))
        is_empty = False
    if is_empty:
        yield Row(0, dict.fromkeys(header_keys), source=source)
