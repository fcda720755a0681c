"""Copy a workbook with columns appended to one sheet.

The sheet's XML is edited in place, because loading and saving with openpyxl discards charts and
the cached values of formulas.
"""

import re
import zipfile
from collections.abc import Iterator, Sequence
from html import escape
from itertools import chain
from typing import BinaryIO

from gistmill.corpus import files
from gistmill.corpus.rows import TableSource
from gistmill.corpus.spool import RowSpool
from gistmill.errors import GistmillError

MAX_COLUMNS = 16_384

_ELEMENT = r"<(?P<prefix>(?:\w+:)?){0}\b(?P<attributes>[^>]*?)(?:/>|>(?P<body>.*?)</\1{0}\s*>)"
_ROW = re.compile(_ELEMENT.format("row"), re.DOTALL)
_CELL = re.compile(_ELEMENT.format("c(?!:)"), re.DOTALL)
_REFERENCE = re.compile(r"""\sr\s*=\s*["']([A-Z]*)(\d+)""")
_STYLE = re.compile(r"""\ss=["']\d+["']""")
_SPANS = re.compile(r'\sspans="[^"]*"')
_DIMENSION = re.compile(r'(<(?:\w+:)?dimension ref="[A-Z]+\d+:)([A-Z]+)')
_UNSAFE_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_MACRO_REFERENCE = re.compile(rb"<(?:Override|Relationship)\b[^>]*vbaProject[^>]*/>")
_MACRO_CONTENT_TYPE = b"application/vnd.ms-excel.sheet.macroEnabled.main+xml"
_CONTENT_TYPE = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"


def _iter_cells(row: re.Match[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each cell element of `row` with its column number."""
    from openpyxl.utils import column_index_from_string

    number = 0
    for cell in _CELL.finditer(row["body"] or ""):
        reference = _REFERENCE.search(cell["attributes"])
        number = column_index_from_string(reference[1]) if reference else number + 1
        yield number, cell


def _extend_row(
    row: re.Match[str], row_number: int, texts: Sequence[str | None], width: int, is_header: bool
) -> str:
    """Return the XML of `row` with `texts` in the columns after `width`."""
    from openpyxl.utils import get_column_letter

    prefix, cells = row["prefix"], dict(_iter_cells(row))
    elements = {number: cell[0] for number, cell in cells.items()}
    style = _STYLE.search(cells[width]["attributes"]) if is_header and width in cells else None
    for number, text in enumerate(texts, width + 1):
        if text is not None:
            content = _UNSAFE_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
            elements[number] = (
                f'<{prefix}c r="{get_column_letter(number)}{row_number}"{style[0] if style else ""}'
                f' t="inlineStr"><{prefix}is><{prefix}t xml:space="preserve">'
                f"{escape(content, quote=False)}</{prefix}t></{prefix}is></{prefix}c>"
            )
    body = "".join(elements[number] for number in sorted(elements))
    return f"<{prefix}row{_SPANS.sub('', row['attributes'])}>{body}</{prefix}row>"


def _extend_sheet(xml: str, source: TableSource, spool: RowSpool) -> str:
    from openpyxl.utils import column_index_from_string, get_column_letter

    cells = chain.from_iterable(map(_iter_cells, _ROW.finditer(xml)))
    width = max((number for number, cell in cells if cell["body"]), default=0)
    added_count = len(spool.added_columns)
    if width + added_count > MAX_COLUMNS:
        raise GistmillError(
            f"The summaries don't fit in {source.path}: xlsx holds {MAX_COLUMNS:,} columns. "
            "Write .csv, .jsonl or .parquet instead."
        )
    pending = {row.number: row.cells[-added_count:] for row in spool}
    pending[source.header_number] = spool.added_columns
    row_number = 0

    def replace_row(row: re.Match[str]) -> str:
        nonlocal row_number
        reference = _REFERENCE.search(row["attributes"])
        row_number = int(reference[2]) if reference else row_number + 1
        if row_number not in pending:
            return row[0]
        is_header = row_number == source.header_number
        return _extend_row(row, row_number, pending.pop(row_number), width, is_header)

    def replace_dimension(match: re.Match[str]) -> str:
        last_column = max(width + added_count, column_index_from_string(match[2]))
        return f"{match[1]}{get_column_letter(last_column)}"

    xml = _DIMENSION.sub(replace_dimension, _ROW.sub(replace_row, xml), count=1)
    if pending:
        raise GistmillError(
            f"Can't find row {min(pending)} in {source.path} to add its summary. Save the workbook "
            "again, or write .csv, .jsonl or .parquet instead."
        )
    return xml


def append_columns(source: TableSource, spool: RowSpool, file: BinaryIO) -> None:
    """Copy the workbook `source` to `file`, with the added columns of `spool` and without macros.

    Raises `GistmillError` if the sheet has no free columns.
    """
    with (
        files.open_seekable(source.path) as source_file,
        zipfile.ZipFile(source_file) as source_archive,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in source_archive.namelist():
            with files.translate_parse_errors(source.path, "an xlsx workbook"):
                content = source_archive.read(name)
            if name == source.sheet_member:
                xml = _extend_sheet(content.decode(errors="surrogateescape"), source, spool)
                content = xml.encode(errors="surrogateescape")
            elif name.endswith(("[Content_Types].xml", "workbook.xml.rels")):
                # Excel refuses an .xlsx file that declares macros.
                content = _MACRO_REFERENCE.sub(b"", content)
                content = content.replace(_MACRO_CONTENT_TYPE, _CONTENT_TYPE)
            if "vbaProject" not in name:
                archive.writestr(name, content)
