"""Buffer output rows on disk, because the last row can add a column or change a column's type."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any, NamedTuple

import msgspec

from gistmill.corpus.columns import SUMMARY, choose_column_name
from gistmill.corpus.rows import Row, TableSource

type OutputRow = tuple[Row, Mapping[str, Any]]
"""An input row and the fields to add to it, which include `summary`."""

_TYPE_KEY = "\0type"
_TAGGED_TYPES = (datetime, date, time, timedelta, Decimal, bytes)


class SpooledRow(NamedTuple):
    number: int
    cells: list[Any]
    """One for each of the spool's columns."""
    number_formats: list[str | None]


def _tag_value(value: Any) -> object:
    """Return a JSON form of `value` from which `_untag_value` restores its type."""
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        return str(value)  # a pandas value that no standard type can hold
    for index, value_type in enumerate(_TAGGED_TYPES):
        if isinstance(value, value_type):
            text = value.isoformat() if hasattr(value, "isoformat") else msgspec.to_builtins(value)
            return {_TYPE_KEY: index, "text": text}
    return str(value)


def _untag_value(value: dict[str, Any]) -> object:
    if value.keys() != {_TYPE_KEY, "text"}:
        return value
    return msgspec.convert(value["text"], _TAGGED_TYPES[value[_TYPE_KEY]])


class RowSpool:
    """Consumes `rows` into `scratch_file`, and can then be iterated repeatedly.

    `check_row` is called with each row's position and cells, so that it can fail early.
    """

    def __init__(
        self,
        rows: Iterable[OutputRow],
        scratch_file: IO[bytes],
        check_row: Callable[[int, list[Any]], None] | None = None,
    ) -> None:
        self._file = scratch_file
        self._input_keys: dict[str, None] = {}
        self._added_keys: dict[str, None] = {SUMMARY.role: None}
        self.sources: list[TableSource | None] = []
        """The source of each run of rows, in order."""
        self.is_ascii = True
        previous_number = 0
        for position, (row, fields) in enumerate(rows, 1):
            if check_row is not None:
                check_row(
                    position, [*([] if row.source else row.values.values()), *fields.values()]
                )
            self._input_keys |= dict.fromkeys(row.values)
            self._added_keys |= dict.fromkeys(fields)
            if self.sources[-1:] != [row.source] or (row.source and row.number <= previous_number):
                self.sources.append(row.source)
            previous_number = row.number
            self.is_ascii &= not row.is_placeholder or all(map(str.isascii, row.values))
            if row.is_placeholder:
                continue
            parts = row.number, row.values, fields, row.number_formats
            line = json.dumps(parts, ensure_ascii=False, default=_tag_value)
            self.is_ascii &= line.isascii()
            scratch_file.write(line.encode(errors="replace") + b"\n")
        self.added_columns = [choose_column_name(k, self._input_keys) for k in self._added_keys]
        self.columns = [*self._input_keys, *self.added_columns]

    @property
    def header(self) -> list[str]:
        """The columns as the input named them, which need not be unique."""
        return [getattr(column, "header", column) for column in self.columns]

    def __iter__(self) -> Iterator[SpooledRow]:
        self._file.seek(0)
        for line in self._file:
            number, values, fields, formats = json.loads(line, object_hook=_untag_value)
            cells = [*map(values.get, self._input_keys), *map(fields.get, self._added_keys)]
            yield SpooledRow(number, cells, list(map(formats.get, self.columns)))
