"""Read and write xlsx workbooks."""

import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from gistmill.corpus import files
from gistmill.corpus.columns import Column
from gistmill.corpus.json_files import flatten_value
from gistmill.corpus.rows import GridRow, Row, TableSource, apply_header, find_header, take_sample
from gistmill.corpus.spool import RowSpool
from gistmill.corpus.xlsx_append import MAX_COLUMNS, append_columns
from gistmill.errors import GistmillError

logger = logging.getLogger(__name__)

_MAX_ROWS = 1_048_575  # below the header
_MAX_CELL_UNITS = 32_767
_MAX_DIGITS = 15
_DEFAULT_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def _iter_grid_rows(sheet: Any) -> Iterator[GridRow]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs write incorrect dimensions
    for number, cells in enumerate(sheet.iter_rows(), 1):
        values = [unescape(c.value) if isinstance(c.value, str) else c.value for c in cells]
        yield GridRow(number, values, None, [cell.number_format for cell in cells])


def read_workbook(path: Path, columns: Sequence[Column], sheet_name: str | None) -> Iterator[Row]:
    """Yield the rows of the sheet `sheet_name` of `path`, or of the one sheet that has `columns`.

    A formula yields its cached value. Raises `GistmillError` unless exactly one sheet qualifies.
    """
    import openpyxl

    with files.open_seekable(path) as file, files.translate_parse_errors(path, "an xlsx workbook"):
        with warnings.catch_warnings(action="ignore"):  # about styles
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        hint = f"Choose one with --sheet: {', '.join(sheet.title for sheet in sheets)}."
        if sheet_name is not None:
            sheets = [sheet for sheet in sheets if sheet.title.casefold() == sheet_name.casefold()]
            if not sheets:
                raise GistmillError(f"{path} has no sheet {sheet_name!r}. {hint}")
        scores = [find_header(take_sample(_iter_grid_rows(sheet)), columns)[0] for sheet in sheets]
        if sum(score[0] == len(columns) for score in scores) > 1:
            raise GistmillError(f"{path} has several sheets with the required columns. {hint}")
        sheet = sheets[scores.index(max(scores))]
        source = TableSource(path, sheet._worksheet_path)
        yield from apply_header(_iter_grid_rows(sheet), columns, str(path), source)


def check_xlsx_limits(position: int, cells: Sequence[object]) -> None:
    """Raise `GistmillError` unless `cells` fit in data row `position` (0 for the header)."""
    texts = (text for text in map(flatten_value, cells) if isinstance(text, str))
    if position > _MAX_ROWS:
        limit = f"{_MAX_ROWS:,} rows"
    elif len(cells) > MAX_COLUMNS:
        limit = f"{MAX_COLUMNS:,} columns"
    elif any(len(text.encode("utf-16-le", "replace")) > 2 * _MAX_CELL_UNITS for text in texts):
        limit = f"{_MAX_CELL_UNITS:,} characters (UTF-16 units) in a cell"
    else:
        return
    raise GistmillError(
        f"{f'Row {position:,}' if position else 'The header'} doesn't fit in xlsx, which holds "
        f"{limit}. Write .csv, .jsonl or .parquet instead."
    )


class _ExactFloat(float):
    """Keeps the 17th significant digit, which XlsxWriter's formatting drops."""

    def __format__(self, format_spec: str) -> str:
        return repr(self)


def _is_representable(value: object) -> bool:
    """Return whether an xlsx cell of the same type can hold `value` exactly."""
    match value:
        case float():
            return math.isfinite(value)
        case int():
            return bool(abs(value) < 10**_MAX_DIGITS)
        case Decimal():
            return (
                bool(abs(value) < 10**_MAX_DIGITS) and Decimal(f"{value:.{_MAX_DIGITS}g}") == value
            )
        case datetime() | time() if value.tzinfo or value.microsecond % 1000:
            return False
        case date():
            return value.toordinal() > date(1900, 1, 1).toordinal()
    return True


def _write_text(sheet: Any, row_index: int, column_index: int, text: str, style: Any) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would emit it as markup
        sheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:])
    else:
        sheet.write_string(row_index, column_index, text, style)


def _write_new_workbook(spool: RowSpool, file: BinaryIO) -> None:
    import xlsxwriter

    check_xlsx_limits(0, spool.header)
    stringified_columns: dict[str, None] = {}
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as workbook:
        sheet, bold = workbook.add_worksheet(), workbook.add_format({"bold": True})
        get_style = cache(lambda code: code and workbook.add_format({"num_format": code}))
        for index, name in enumerate(spool.header):
            _write_text(sheet, 0, index, name, bold)
        for position, row in enumerate(spool, 1):
            check_xlsx_limits(position, row.cells)
            for index, cell in enumerate(map(flatten_value, row.cells)):
                style = get_style(row.number_formats[index] or _DEFAULT_FORMATS.get(type(cell)))
                if not _is_representable(cell):
                    stringified_columns[spool.columns[index]] = None
                    _write_text(sheet, position, index, str(cell), None)
                elif isinstance(cell, str):
                    _write_text(sheet, position, index, cell, style)
                elif isinstance(cell, float):
                    sheet.write_number(position, index, _ExactFloat(cell), style)
                else:
                    sheet.write(position, index, cell, style)
    for name in stringified_columns:
        logger.warning(
            "column %r has values that xlsx can't hold, which are written as text (such as dates "
            "before 1900, time zones, NaN, or numbers of over %d digits)",
            *(name, _MAX_DIGITS),
        )


def write_workbook(spool: RowSpool, file: BinaryIO) -> None:
    """Write `spool` to `file`: as a copy of its source workbook if it has one, or as a new one."""
    workbooks = [source for source in spool.sources if source and source.sheet_member]
    if len(workbooks) == len(spool.sources) == 1:
        return append_columns(workbooks[0], spool, file)
    if workbooks:
        logger.warning(
            "the output merges several inputs, so it has their rows but not their other sheets, "
            "formulas or styles. To keep those, summarize each workbook separately"
        )
    _write_new_workbook(spool, file)
