"""Read any file, directory, data frame or iterable as records of a document and its summaries."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain, groupby, islice, starmap, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gistmill.corpus import files, layouts
from gistmill.corpus.columns import (
    DOCUMENT,
    GENERATED_COLUMN,
    SUMMARY,
    Column,
    find_generated_key,
    get_row_id,
    resolve_document_column,
)
from gistmill.corpus.delimited import read_delimited
from gistmill.corpus.document_files import FORMATS_BY_EXTENSION, read_document_file
from gistmill.corpus.frames import is_missing, iter_frame_rows
from gistmill.corpus.json_files import read_json
from gistmill.corpus.parquet import read_parquet
from gistmill.corpus.rows import SAMPLE_ROW_COUNT, Row
from gistmill.corpus.xlsx import read_workbook
from gistmill.document.content import Content
from gistmill.document.document import Document
from gistmill.document.parsing import normalize_format, parse_text
from gistmill.errors import GistmillError

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

JSON_EXTENSIONS = (".jsonl", ".ndjson", ".json")
TABLE_EXTENSIONS = (*JSON_EXTENSIONS, ".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".parquet", ".bin")
_CONVERSION_HINTS = {
    **dict.fromkeys((".doc", ".rtf", ".odt", ".pages"), "save it as .docx"),
    **dict.fromkeys((".xls", ".ods", ".numbers"), "save it as .xlsx"),
    **dict.fromkeys((".ppt", ".pptx", ".epub"), "save it as PDF"),
    ".zip": "unpack it",
}
_MAX_LISTED_FILES = 10
_TEXT_EXTENSIONS = (".story", ".txt", ".text", ".rst", "")
_KNOWN_EXTENSIONS = {
    *TABLE_EXTENSIONS,
    *FORMATS_BY_EXTENSION,
    *_CONVERSION_HINTS,
    *_TEXT_EXTENSIONS,
}


@dataclass(frozen=True)
class Input:
    """A file, directory or data frame (`data`), with the options for reading it."""

    data: Any
    _: KW_ONLY
    document_column: str | None = None
    summary_column: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    lines: bool = False
    """Whether each line of a text file is a document."""
    summaries: Sequence[PathLike] = ()
    """Parallel text files, in which line n is a summary of line n of `data`."""
    format: str | None = None
    """The format of stdin, of a table's documents, or of a file whose extension gives none."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "format", normalize_format(self.format))

    def with_data(self, data: Any) -> Input:
        """Return an `Input` for `data` with the same options."""
        return replace(self, data=data)


class RequiredColumns(NamedTuple):
    documents: bool
    summaries: bool
    prefer_generated: bool = False
    """Whether a summary column that gistmill added takes precedence over the table's own."""
    keep_empty_tables: bool = False
    """Whether a table without rows yields a record with a placeholder row, for an output table."""


class Record(NamedTuple):
    """One document with its summaries, or the `error` that prevented reading it."""

    id: object
    """The value of the row's id column, or None."""
    position: object
    """The line or row number or, for a whole file, the file name."""
    document: str
    summaries: list[str]
    location: str
    """The file and position, for messages."""
    row: Row
    """The input cells, for an output table."""
    error: GistmillError | None = None
    parsed: Document | None = None
    """The structure of `document`, where documents are read without summaries."""
    summary_column: str | None = None


def _build_error_record(position: object, error: GistmillError, row: Row) -> Record:
    return Record(get_row_id(row.values), position, "", [""], "", row, error)


def _peek_rows(rows: Iterator[Row]) -> tuple[list[Row], Iterator[Row]]:
    """Return the first of `rows`, and all of them. A read error is deferred to its position."""
    sample: list[Row] = []

    def iter_then_raise(error: Exception) -> Iterator[Row]:
        yield from sample
        raise error

    try:
        sample.extend(islice(rows, SAMPLE_ROW_COUNT))
    except Exception as error:
        return sample, iter_then_raise(error)
    return sample, chain(sample, rows)


def _convert_cell(cell: object) -> str:
    """Return a grid's `cell` as text. A spreadsheet stores a title such as "1984" as a number."""
    return "" if cell is None else str(cell).replace("\r\n", "\n").replace("\r", "\n")


def _validate_text(value: object, role: str, location: str) -> str:
    """Return the string `value`, or "" for a missing value."""
    if isinstance(value, str) and len(value) <= files.MAX_CHARACTERS:
        return value
    if isinstance(value, str):
        raise GistmillError(f"{location}: the {role} has over {files.MAX_CHARACTERS:,} characters.")
    if is_missing(value):
        return ""
    raise GistmillError(f"{location}: the {role} must be text, not {type(value).__name__}.")


def _validate_summaries(value: object, location: str) -> list[str]:
    """Return `value`, a summary or a sequence of summaries, as a non-empty list."""
    items = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    return [_validate_text(item, "summary", location) for item in items or [""]]


class _RecordReader:
    def __init__(self, options: Input, required: RequiredColumns) -> None:
        self._options, self._required = options, required
        self._document_column = DOCUMENT.override_name(options.document_column)
        self._summary_column = SUMMARY.override_name(options.summary_column)
        self._columns = [self._document_column] * required.documents
        self._columns += [self._summary_column] * required.summaries
        if required.prefer_generated:
            self._columns[-1] = SUMMARY._replace(names=(GENERATED_COLUMN, *SUMMARY.names))

    def _build_record(
        self, row: Row, document_column: Column, location: str, is_grid: bool
    ) -> Record:
        if row.error:
            return _build_error_record(row.number, row.error, row)
        required, values, document, summaries, key = self._required, row.values, "", [""], None

        def get_cell(key: str) -> object:
            return _convert_cell(values[key]) if is_grid else values[key]

        try:
            if required.documents:
                cell = get_cell(document_column.get_key(values, location))
                document = _validate_text(cell, "document", location)
            if required.summaries:
                key = find_generated_key(values, location) if required.prefer_generated else None
                key = key or self._summary_column.get_key(values, location)
                summaries = _validate_summaries(get_cell(key), location)
        except GistmillError as error:
            return _build_error_record(row.number, error, row)
        row_id = get_row_id(values)
        return Record(row_id, row.number, document, summaries, location, row, summary_column=key)

    def read_rows(
        self, rows: Iterator[Row], table_name: str, location_prefix: str, is_grid: bool = False
    ) -> Iterator[Record]:
        """Yield a record for each of `rows`. With `is_grid`, a cell of any type is read as text."""
        column = self._document_column
        if self._required.documents:
            sample, rows = _peek_rows(rows)
            valid_rows = [row.values for row in sample if not row.error]
            column = resolve_document_column(self._columns, valid_rows, table_name)
        for row in rows:
            if row.is_placeholder and not self._required.keep_empty_tables:
                continue
            yield self._build_record(row, column, f"{location_prefix} {row.number}", is_grid)

    def _read_table(self, path: Path) -> Iterator[Record]:
        suffix, encoding = files.get_extension(path), self._options.encoding
        unit, is_grid = "row", False
        rows: Iterator[Row]
        if suffix in JSON_EXTENSIONS:
            unit, rows = read_json(path, self._columns, encoding)
        elif suffix in (".xlsx", ".xlsm"):
            rows, is_grid = read_workbook(path, self._columns, self._options.sheet), True
        elif suffix == ".parquet":
            rows = read_parquet(path)
        elif suffix == ".bin":
            rows = starmap(Row, enumerate(layouts.read_tf_examples(path), 1))
        else:
            unit, rows, is_grid = "line", read_delimited(path, self._columns, encoding), True
        return self.read_rows(rows, str(path), f"{path}, {unit}", is_grid)

    def _find_parallel_paths(self, path: Path) -> list[Path]:
        if not (self._required.documents and self._required.summaries):
            return [path]
        if summary_paths := self._options.summaries or layouts.find_summary_files(path):
            return [path, *map(Path, summary_paths)]
        raise GistmillError(
            f"{files.get_display_name(path)} has no summaries. Give a table, such as a .csv "
            "or .jsonl file, or name a file with one summary per line in --summaries."
        )

    def _read_parallel_lines(self, path: Path) -> Iterator[Record]:
        paths, encoding = self._find_parallel_paths(path), self._options.encoding
        line_groups = zip_longest(*(files.read_raw_lines(path, encoding) for path in paths))
        for number, lines in enumerate(line_groups, 1):
            if None in lines:
                has_ended = [line is None for line in lines]
                if any(line and line.strip() for line in lines):
                    short, long = paths[has_ended.index(True)], paths[has_ended.index(False)]
                    raise GistmillError(f"{short} ends before line {number:,}, but {long} has it.")
                continue
            texts = [line.rstrip("\n") for line in lines]
            locations = [f"{files.get_display_name(path)}, line {number}" for path in paths]
            try:
                for text, location in zip(texts, locations, strict=True):
                    files.check_decoded(text, location, encoding)
            except GistmillError as error:
                row = Row(number, {"id": number, "document": files.escape_undecoded(texts[0])})
                yield _build_error_record(number, error, row)
                continue
            summaries = list(map(layouts.remove_sentence_tags, texts[self._required.documents :]))
            row = Row(number, {"id": number, "document": texts[0]})
            yield Record(None, number, texts[0], summaries, locations[0], row)

    def _read_file(self, path: Path) -> Iterator[Record]:
        suffix, name, encoding = (
            files.get_extension(path),
            files.get_display_name(path),
            self._options.encoding,
        )
        has_markup = suffix in FORMATS_BY_EXTENSION
        if hint := _CONVERSION_HINTS.get(suffix):
            raise GistmillError(f"gistmill can't read the format of {name}: {hint} first.")
        if suffix in TABLE_EXTENSIONS:
            yield from self._read_table(path)
        elif suffix == ".story":
            story = layouts.read_story(path, encoding)
            document, summaries, row = story["document"], [story["summary"]], Row(1, story)
            parsed = replace(parse_text(document, "text"), is_extracted=True, name=name)
            yield Record(story["id"], name, document, summaries, name, row, parsed=parsed)
        elif has_markup and self._required.summaries:
            raise GistmillError(f"{name} is a document with no summary. Give a table of pairs.")
        elif self._required.summaries or (self._options.lines and not has_markup):
            yield from self._read_parallel_lines(path)
        else:
            for label, result in read_document_file(path, self._options.format, encoding):
                row = Row(1, {"id": label})
                if isinstance(result, GistmillError):
                    yield _build_error_record(label, result, row)
                else:
                    yield Record(None, label, result.text, [], label, row, parsed=result)

    def _list_files(self, directory: Path) -> list[Path]:
        paths, skipped_names = [], []
        for path in sorted(directory.rglob("*")):
            relative_path = path.relative_to(directory)
            if path.is_file() and not any(p.startswith((".", "~$")) for p in relative_path.parts):
                if files.get_extension(path) in _KNOWN_EXTENSIONS:
                    paths.append(path)
                else:
                    skipped_names.append(str(relative_path))
        if not paths:
            raise GistmillError(f"The directory {directory} has no file in a supported format.")
        if count := len(skipped_names):
            names = ", ".join(skipped_names[:_MAX_LISTED_FILES]) + ", ..." * (
                count > _MAX_LISTED_FILES
            )
            logger.warning(
                f"{directory} has {count:,} file{'s' * (count > 1)} of no supported format, "
                f"which gistmill skips: {names}"
            )
        if not self._required.summaries:
            return paths
        summary_paths = set(chain.from_iterable(map(layouts.find_summary_files, paths)))
        return [path for path in paths if path not in summary_paths]

    def read_path(self, path: Path) -> Iterator[Record]:
        """Yield the records of a file or directory. An unreadable file ends in an error record."""
        for file_path in self._list_files(path) if path.is_dir() else [path]:
            try:
                yield from self._read_file(file_path)
            except GistmillError as error:
                name = files.get_display_name(file_path)
                yield _build_error_record(name, error, Row(1, {"id": name}))

    def parse(self, record: Record) -> Record:
        """Return `record` with its document parsed. Of a pair, only a declared format is parsed."""
        format_name, (has_documents, is_pair, *_) = self._options.format, self._required
        if record.parsed or record.error or not has_documents or (is_pair and not format_name):
            return record
        try:
            parsed = parse_text(record.document, format_name, record.location)
        except GistmillError as error:
            return _build_error_record(record.position, error, record.row)
        text = Content(parsed).text if is_pair else parsed.text
        return record._replace(document=text, parsed=parsed)

    def read_item(self, number: int, item: object, location: str) -> Record:
        """Return the record for `item`: a text, or a (document, summary) pair."""
        summaries: list[str] = []
        if isinstance(item, Document):
            return Record(None, number, item.text, [], location, Row(number, {}), parsed=item)
        if self._required.summaries:
            if not isinstance(item, tuple | list) or len(item) != 2:
                raise GistmillError(
                    f"{location}: expected a (document, summary) pair, a mapping or a path."
                )
            item, summaries = item[0], _validate_summaries(item[1], location)
        document = _validate_text(item, "document", location)
        return Record(None, number, document, summaries, location, Row(number, {}))


def read_records(source: Any, required: RequiredColumns) -> Iterator[Record]:
    """Yield the records of `source`, with the `required` columns. Invalid rows have an `error`.

    A `str` is a path, except in an iterable of documents, where it is a text. Raises
    `GistmillError` if `source` is not a path, a data frame or an iterable of rows.
    """
    options = source if isinstance(source, Input) else Input(source)
    reader, data = _RecordReader(options, required), options.data
    items = [Path(data)] if isinstance(data, str | os.PathLike) else iter_frame_rows(data) or data
    if isinstance(items, Mapping) or not isinstance(items, Iterable):
        raise GistmillError(
            f"Expected a path, a data frame or an iterable of rows, not a {type(data).__name__}. "
            "For a dataset with several splits, give one."
        )
    unit = "pair" if required.summaries else "document"
    for is_row, group in groupby(enumerate(items, 1), lambda pair: isinstance(pair[1], Mapping)):
        if is_row:
            yield from map(reader.parse, reader.read_rows(starmap(Row, group), "the input", unit))
            continue
        for number, item in group:
            if isinstance(item, Input):
                yield from read_records(item, required)
            elif isinstance(item, os.PathLike) or (isinstance(item, str) and required.summaries):
                yield from map(reader.parse, reader.read_path(Path(item)))
            else:
                yield reader.parse(reader.read_item(number, item, f"{unit} {number}"))


def raise_on_invalid_record(records: Iterable[Record]) -> Iterator[Record]:
    """Yield `records`, and raise the `error` of the first one that has one."""
    for record in records:
        if record.error is not None:
            raise record.error
        yield record
