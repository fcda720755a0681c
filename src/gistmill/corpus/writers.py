"""Write the input's rows with their summaries, in the format that an extension names."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from typing import BinaryIO

from gistmill.corpus.delimited import write_delimited
from gistmill.corpus.json_files import write_json_array, write_json_lines
from gistmill.corpus.parquet import write_parquet
from gistmill.corpus.spool import OutputRow, RowSpool
from gistmill.corpus.xlsx import check_xlsx_limits, write_workbook
from gistmill.errors import GistmillError
from gistmill.extras import require_extra

_STREAMING_WRITERS = {
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".json": write_json_array,
}
_SPOOLING_WRITERS: dict[str, Callable[[RowSpool, BinaryIO], None]] = {
    ".csv": partial(write_delimited, delimiter=","),
    ".tsv": partial(write_delimited, delimiter="\t"),
    ".xlsx": write_workbook,
    ".parquet": write_parquet,
}
OUTPUT_EXTENSIONS = (*_STREAMING_WRITERS, *_SPOOLING_WRITERS)


def write_table(rows: Iterable[OutputRow], file: BinaryIO, extension: str) -> None:
    """Write `rows` to `file` in the format of `extension`, one of `OUTPUT_EXTENSIONS`.

    Raises `GistmillError` if the format cannot hold a row.
    """
    if extension == ".parquet":
        require_extra("documents", "Writing Parquet")
    try:
        if extension in _STREAMING_WRITERS:
            data_rows = ((row, fields) for row, fields in rows if not row.is_placeholder)
            return _STREAMING_WRITERS[extension](data_rows, file)
        with tempfile.TemporaryFile() as scratch_file:
            check_row = check_xlsx_limits if extension == ".xlsx" else None
            _SPOOLING_WRITERS[extension](RowSpool(rows, scratch_file, check_row), file)
    except RecursionError:
        raise GistmillError(f"A row is nested too deeply to be written as {extension}.") from None
