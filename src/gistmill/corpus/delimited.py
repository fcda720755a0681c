"""Read and write CSV and TSV."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from gistmill.corpus import files
from gistmill.corpus.columns import Column
from gistmill.corpus.json_files import flatten_value
from gistmill.corpus.rows import GridRow, Row, apply_header, find_header, take_sample
from gistmill.corpus.spool import RowSpool
from gistmill.errors import GistmillError

_NO_DELIMITER = "\x1f"  # a file with one column
_DELIMITERS = (_NO_DELIMITER, "\t", ";", ",", "|")
_SAMPLE_LINE_COUNT = 60
_SAMPLE_LINE_LENGTH = 5000
_FORMULA_START = re.compile(r"\s*[-=+@]|[\t\r]")
# Signed numbers, amounts, telephone numbers and dashes: these cannot name a function or a cell.
_INERT_TEXT = re.compile(r" *[-+][-\d.,'%()/ \xa0\u202f$€£¥]*(?:(?<=[\d.])[eE][-+]?\d+)?")


def _restore_spaces(cells: list[str], lines: list[str], delimiter: str) -> list[str]:
    """Undo `skipinitialspace` in `cells`, except where the spaces preceded an opening quote."""
    try:
        raw_cells = next(csv.reader(lines, delimiter=delimiter))
        pairs = list(zip(raw_cells, cells, strict=True))
    except csv.Error, ValueError:
        return cells
    return [raw if raw.lstrip(" ") == cell else cell for raw, cell in pairs]


def _parse_rows(
    lines: Iterator[str], delimiter: str, file_name: str, encoding: str | None
) -> Iterator[GridRow]:
    """Yield the rows of `lines`. A quoting error affects one line, and parsing resumes after it."""
    retry_lines: deque[str] = deque()
    row_lines: list[str] = []
    number, width = 1, 0

    def iter_lines() -> Iterator[str]:
        row_length = 0
        while line := retry_lines.popleft() if retry_lines else next(lines, ""):
            row_length = row_length * bool(row_lines) + len(line)
            row_lines.append(line)
            if row_length > files.MAX_CHARACTERS:
                raise csv.Error
            yield line

    def create_reader() -> Iterator[list[str]]:
        return csv.reader(iter_lines(), delimiter=delimiter, strict=True, skipinitialspace=True)

    reader = create_reader()
    while True:
        location, error = f"{file_name}, line {number}", None
        try:
            cells = _restore_spaces(next(reader), row_lines, delimiter)
        except StopIteration:
            return
        except csv.Error:
            retry_lines.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            reader = create_reader()
            # Tab-separated exports and typed files often leave quotes unescaped.
            cells = row_lines[0].rstrip("\r\n").split(delimiter)
            if len(cells) != width or (delimiter != "\t" and row_lines[0].count('"') % 2):
                error = GistmillError(
                    f"{location}: a quote is never closed, or the row has over "
                    f'{files.MAX_CHARACTERS:,} characters. Within a quoted cell, write " twice.'
                )
        try:
            files.check_decoded("".join(row_lines), location, encoding)
        except GistmillError as decode_error:
            cells, error = list(map(files.escape_undecoded, cells)), decode_error
        if row_lines[0].strip() != "```":  # a Markdown code fence
            width = width if error else len(cells) or width
            yield GridRow(number, cells, error)
        number += len(row_lines)
        row_lines.clear()


def detect_delimiter(
    lines: Sequence[str], score_sample: Callable[[list[GridRow]], tuple[int, ...]]
) -> str:
    """Return the delimiter whose parse of `lines`, the start of a file, maximizes `score_sample`.

    A tie goes to the first of: no delimiter (U+001F), tab, semicolon, comma and vertical bar.
    """

    def score_delimiter(delimiter: str) -> tuple[int, ...]:
        prefixes = (line[:_SAMPLE_LINE_LENGTH] for line in lines)
        return score_sample(take_sample(_parse_rows(prefixes, delimiter, "", None)))

    return max(_DELIMITERS, key=score_delimiter)


def read_delimited(path: Path, columns: Sequence[Column], encoding: str | None) -> Iterator[Row]:
    """Return the rows of `path`, split by the delimiter under which its header has `columns`."""
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_CHARACTERS))
    lines, file_name = (
        files.read_raw_lines(path, encoding, newline=""),
        files.get_display_name(path),
    )
    first_lines = list(islice(lines, _SAMPLE_LINE_COUNT))

    def score_sample(sample: list[GridRow]) -> tuple[int, ...]:
        score, index = find_header(sample, columns)
        # If two delimiters find the same header, such as "text,,", prefer the one that splits it.
        return *score, len(sample[index].cells) if sample else 0

    delimiter = detect_delimiter(first_lines, score_sample)
    rows = _parse_rows(chain(first_lines, lines), delimiter, file_name, encoding)
    return apply_header(rows, columns, file_name)


def _format_cell(cell: object, number_format: str | None = None) -> object:
    if isinstance(cell, str):
        return (
            f"'{cell}" if _FORMULA_START.match(cell) and not _INERT_TEXT.fullmatch(cell) else cell
        )
    if type(cell) is int and number_format and not number_format.strip("0"):
        return str(cell).zfill(len(number_format))
    if isinstance(cell, timedelta) and cell.days > 0:
        hours, _, rest = str(cell - timedelta(cell.days)).partition(":")
        return f"{24 * cell.days + int(hours)}:{rest}"
    return flatten_value(cell)


def write_delimited(spool: RowSpool, file: BinaryIO, delimiter: str) -> None:
    """Write `spool` to `file` with `delimiter`. An apostrophe precedes any formula-like text."""
    # Without a byte-order mark, Excel decodes only ASCII correctly.
    encoding = "ascii" if spool.is_ascii else "utf-8-sig"
    text_file = io.TextIOWrapper(file, encoding, "replace", newline="")
    writer = csv.writer(text_file, delimiter=delimiter)
    writer.writerow(map(_format_cell, spool.header))
    writer.writerows(map(_format_cell, row.cells, row.number_formats, strict=True) for row in spool)
    text_file.detach()
