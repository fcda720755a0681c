"""Read and write JSON Lines, and JSON that holds a table."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from gistmill.corpus import files
from gistmill.corpus.columns import (
    MAX_LABEL_WORDS,
    Column,
    choose_column_name,
    estimate_word_count,
)
from gistmill.corpus.rows import SAMPLE_ROW_COUNT, UNPARSED_COLUMN, Row
from gistmill.corpus.spool import OutputRow
from gistmill.errors import GistmillError

_ROW_FORMAT_HINT = 'Each row must look like {"document": "...", "summary": "..."}.'
_SEPARATORS = re.compile(r"[\s,\ufeff]*")
_BLOCK_LENGTH = 1 << 16
_FLOAT_DIGITS = 17
_MAX_WRAPPER_DEPTH = 3


def _parse_float(text: str) -> float | Decimal:
    """Return `text` as a float, or as a `Decimal` if a float lacks the digits or the range."""
    value = float(text)
    if len(text) <= _FLOAT_DIGITS and math.isfinite(value):
        return value
    exact_value = Decimal(text)
    digit_count = len(bytes(exact_value.as_tuple().digits).rstrip(b"\0"))
    return value if math.isfinite(value) and digit_count <= _FLOAT_DIGITS else exact_value


_DECODER = json.JSONDecoder(parse_float=_parse_float)
_DECODE_ERRORS = (ValueError, ArithmeticError, RecursionError)


def _describe_error(error: Exception) -> str:
    return (
        "nested too deeply"
        if isinstance(error, RecursionError)
        else getattr(error, "msg", f"{error}")
    )


def _build_row(number: int, value: object, location: str) -> Row:
    if isinstance(value, dict):
        return Row(number, value)
    error = GistmillError(f"{location}: not a JSON object. {_ROW_FORMAT_HINT}")
    return Row(number, {UNPARSED_COLUMN: value}, error)


def _read_json_lines(path: Path, encoding: str | None) -> Iterator[Row]:
    for number, line in enumerate(files.read_raw_lines(path, encoding), 1):
        if line.isspace() or line.lstrip().startswith(("#", "//", "```")):
            continue
        location = f"{path}, line {number}"
        try:
            text = files.check_decoded(line, location, encoding).rstrip(", \n")
            if text.endswith("}"):  # tolerate a comma after the last field
                text = text[:-1].rstrip().removesuffix(",") + "}"
            value = _DECODER.decode(text)
        except (GistmillError, *_DECODE_ERRORS) as cause:
            message = f"{location}: not a JSON object ({_describe_error(cause)}). "
            error = GistmillError(message + _ROW_FORMAT_HINT)
            values = {UNPARSED_COLUMN: files.escape_undecoded(line.removesuffix("\n"))}
            yield Row(number, values, cause if isinstance(cause, GistmillError) else error)
        else:
            yield _build_row(number, value, location)


def _stream_values(path: Path, encoding: str | None, in_arrays: bool) -> Iterator[Any]:
    """Yield each top-level value of `path` or, if `in_arrays`, each item of its arrays."""
    with files.open_text(path, encoding) as file:
        buffer, position, line_number, is_array_open = "", 0, 1, False
        while True:
            position = (
                separators.end() if (separators := _SEPARATORS.match(buffer, position)) else 0
            )
            if in_arrays and buffer.startswith("]" if is_array_open else "[", position):
                position, is_array_open = position + 1, not is_array_open
                continue
            try:
                value, position = _DECODER.raw_decode(buffer, position)
            except _DECODE_ERRORS as error:
                cause = _describe_error(error)
                error_line = line_number + buffer.count("\n", 0, getattr(error, "pos", position))
            else:
                yield value
                continue
            # The value may be incomplete. Doubling the buffer keeps the total time linear.
            line_number += buffer.count("\n", 0, position)
            buffer, position = buffer[position:], 0
            message = f"Can't read {path} as JSON: line {error_line}: {cause}."
            if len(buffer) > files.MAX_CHARACTERS:
                raise GistmillError(
                    f"{message} If it has an object of over {files.MAX_CHARACTERS:,} characters, "
                    "save it as a list of rows, or as JSON Lines."
                )
            size = min(max(len(buffer), _BLOCK_LENGTH), files.MAX_CHARACTERS + 1 - len(buffer))
            if block := file.read(size):
                buffer += files.check_decoded(block, str(path), encoding)
            elif buffer or is_array_open:
                raise GistmillError(message)
            else:
                return


def _find_row_lists(value: dict[str, Any], max_depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, item in value.items():
        if isinstance(item, list) and item and isinstance(item[0], dict):
            yield key, item
        elif isinstance(item, dict) and max_depth:
            yield from _find_row_lists(item, max_depth - 1)


def _transpose_columns(value: dict[str, Any]) -> list[Any] | None:
    """Return the rows of an object of columns, as pandas writes it, or None for another object."""
    parts = list(value.values())
    if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return [{name: part[key] for name, part in value.items()} for key in parts[0]]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
    return None


def _extract_rows(value: Any, columns: Sequence[Column], path: Path) -> list[Any]:
    """Return the rows of a top-level `value`: its transposed columns, a list in it, or itself."""
    if not isinstance(value, dict):
        return [value]
    has_columns = all(column.find_keys(value) for column in columns)
    if has_columns and (transposed := _transpose_columns(value)) is not None:
        return transposed
    row_lists = list(_find_row_lists(value, _MAX_WRAPPER_DEPTH))
    matching_lists = [
        (key, rows)
        for key, rows in row_lists
        if all(column.find_keys(rows[0]) for column in columns)
    ]
    candidates = matching_lists or row_lists
    names = [f"the list {key!r}" for key, _ in candidates]
    text_key = columns[0].find_keys(value)[0] if has_columns else None
    if candidates and text_key is not None and isinstance(value[text_key], str):
        word_count = estimate_word_count(value[text_key])
        nested_count = max(estimate_word_count(r[:SAMPLE_ROW_COUNT]) for _, r in candidates)
        if word_count <= MAX_LABEL_WORDS:
            if not matching_lists and nested_count <= MAX_LABEL_WORDS:
                return [value]
        elif word_count >= nested_count or not matching_lists:
            return [value]
        else:
            names.append(f"the field {text_key!r}")
    if len(names) > 1 and matching_lists:
        raise GistmillError(
            f"{path}: {' and '.join(names[:10])} could each hold the {columns[0].role}. "
            "Save the rows to read as a top-level list."
        )
    return candidates[0][1] if len(candidates) == 1 else [value]


def read_json(
    path: Path, columns: Sequence[Column], encoding: str | None
) -> tuple[str, Iterator[Row]]:
    """Return the unit of the row numbers ("line" or "row") and the rows of `path`.

    The content, not the extension, selects the layout. `columns` identify a wrapped list of rows.
    """
    with files.open_text(path, encoding) as file:
        start = file.read(_BLOCK_LENGTH).lstrip("\ufeff \t\n")
    first_line, _, rest = start.partition("\n")
    is_json_lines = first_line.rstrip(", \t").endswith("}") and bool(rest.strip())
    is_one_value = first_line.strip() == "{" or files.get_extension(path) == ".json"
    if start.startswith("["):
        values = _stream_values(path, encoding, in_arrays=True)
    elif start.startswith("{") and is_one_value and not is_json_lines:
        objects = _stream_values(path, encoding, in_arrays=False)
        values = (row for value in objects for row in _extract_rows(value, columns, path))
    else:
        return "line", _read_json_lines(path, encoding)
    return "row", (_build_row(n, value, f"{path}, row {n}") for n, value in enumerate(values, 1))


def encode_json(value: object) -> str:
    """Return `value` as standard JSON, in which NaN and the infinities are null."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except TypeError, ValueError:
        pass
    match value:
        case dict():
            items = (f"{encode_json(str(key))}: {encode_json(item)}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        case list() | tuple():
            return f"[{', '.join([encode_json(item) for item in value])}]"
        case float() | Decimal():
            return str(value) if Decimal(value).is_finite() else "null"
        case date() | time():
            return encode_json(value.isoformat().replace("+00:00", "Z"))
    return encode_json(msgspec.to_builtins(value, enc_hook=str))


def flatten_value(value: object) -> object:
    """Return `value` as JSON text if it is a container or bytes, and otherwise unchanged."""
    return encode_json(value) if isinstance(value, list | dict | bytes) else value


def _encode_row(output_row: OutputRow) -> bytes:
    row, fields = output_row
    added = {choose_column_name(name, row.values): value for name, value in fields.items()}
    # For an unpaired surrogate, the backslash escape is also the JSON escape.
    return encode_json({**row.values, **added}).encode(errors="backslashreplace")


def write_json_lines(rows: Iterable[OutputRow], file: BinaryIO) -> None:
    """Write each of `rows` to `file` as one line of JSON."""
    file.writelines(_encode_row(row) + b"\n" for row in rows)


def write_json_array(rows: Iterable[OutputRow], file: BinaryIO) -> None:
    """Write `rows` to `file` as one JSON array."""
    file.write(b"[")
    file.writelines(b"," * bool(i) + b"\n" + _encode_row(row) for i, row in enumerate(rows))
    file.write(b"\n]\n")
