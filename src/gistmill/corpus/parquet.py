"""Read and write Parquet."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import batched, islice
from pathlib import Path
from typing import Any, BinaryIO

from gistmill.corpus import files
from gistmill.corpus.json_files import flatten_value
from gistmill.corpus.rows import Row, TableSource
from gistmill.corpus.spool import RowSpool
from gistmill.errors import GistmillError
from gistmill.extras import require_extra

logger = logging.getLogger(__name__)

_READ_BATCH_SIZE = 256
_WRITE_BATCH_SIZE = 2000
_MAX_DEPTH = 20


@contextmanager
def _open_parquet(path: Path) -> Iterator[Any]:
    from pyarrow import parquet

    with files.open_seekable(path) as file, files.translate_parse_errors(path, "Parquet"):
        table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        files.check_expansion(path, sum(group.total_byte_size for group in groups))
        yield table


def _iter_batches(path: Path, batch_size: int) -> Iterator[Any]:
    with _open_parquet(path) as table:
        yield from table.iter_batches(batch_size, use_threads=False)


def _convert_array(array: Any) -> list[Any]:
    try:
        return list(array.to_pylist())
    except ValueError, OverflowError:  # nanoseconds without pandas, or a year past 9999
        return list(array.cast("string").to_pylist())


def read_parquet(path: Path) -> Iterator[Row]:
    """Yield the rows of the Parquet file `path`. Raises `GistmillError` if it is damaged."""
    require_extra("documents", "Reading Parquet")
    source, number = TableSource(path), 0
    with files.translate_parse_errors(path, "Parquet"):
        for batch in _iter_batches(path, _READ_BATCH_SIZE):
            names = batch.column_names
            for cells in zip(*map(_convert_array, batch.columns), strict=True):
                number += 1
                yield Row(number, dict(zip(names, cells, strict=True)), source=source)
    if not number:
        with _open_parquet(path) as table:
            yield Row(0, dict.fromkeys(table.schema_arrow.names), source=source)


def _unify_schemas(schemas: Sequence[Any]) -> Any:
    import pyarrow

    if len(schemas) == 1:
        return schemas[0]
    return pyarrow.unify_schemas(schemas, promote_options="permissive")


def _read_source_schema(spool: RowSpool) -> Any:
    """Return a schema for all sources of `spool`, or None unless they are compatible Parquet."""
    import pyarrow

    schemas = []
    for source in spool.sources:
        if source is None or source.sheet_member:
            return None
        with _open_parquet(source.path) as table:
            schemas.append(table.schema_arrow)
    with suppress(pyarrow.ArrowException):
        return _unify_schemas(schemas) if schemas else None
    return None


def _append_columns(spool: RowSpool, schema: Any, file: BinaryIO) -> None:
    """Copy the sources' Arrow arrays, which keeps their types exactly, and add the new columns."""
    import pyarrow
    from pyarrow import parquet

    for name in spool.added_columns:
        schema = schema.append(pyarrow.field(name, pyarrow.string()))
    if len(spool.sources) > 1:  # a column can be absent from one source
        schema = pyarrow.schema(field.with_nullable(True) for field in schema)
    rows = iter(spool)
    with parquet.ParquetWriter(file, schema) as writer:
        for source in filter(None, spool.sources):
            for batch in _iter_batches(source.path, _WRITE_BATCH_SIZE):
                cells = [row.cells for row in islice(rows, len(batch))]
                arrays = {name: [None] * len(batch) for name in schema.names}
                arrays |= zip(batch.column_names, batch.columns, strict=True)
                for index, name in enumerate(spool.added_columns, -len(spool.added_columns)):
                    arrays[name] = [row_cells[index] for row_cells in cells]
                try:
                    writer.write_table(pyarrow.table(arrays, schema=schema))
                except pyarrow.ArrowInvalid as error:
                    raise GistmillError(
                        f"Can't merge {source.path} with the other inputs: {error}."
                    ) from None


def _is_too_deep(value: object, max_depth: int = _MAX_DEPTH) -> bool:
    if not isinstance(value, list | tuple | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return not max_depth or any(_is_too_deep(item, max_depth - 1) for item in items)


def _is_preserved(value: Any, restored: Any) -> bool:
    """Return whether `restored` equals `value`, apart from null fields that a struct adds."""
    if isinstance(value, dict) and isinstance(restored, dict):
        return all(_is_preserved(item, restored.get(key)) for key, item in value.items())
    if isinstance(value, list | tuple) and isinstance(restored, list):
        return all(map(_is_preserved, value, restored, strict=True))
    is_equal = value == restored or (value != value and restored != restored)
    return is_equal and isinstance(value, bool) == isinstance(restored, bool)


def _iter_column_batches(spool: RowSpool) -> Iterator[list[tuple[Any, ...]]]:
    for rows in batched(spool, _WRITE_BATCH_SIZE, strict=False):
        yield list(zip(*(row.cells for row in rows), strict=True))


def _widen_type(arrow_type: Any, values: Sequence[Any]) -> Any:
    """Return a Parquet-compatible type for `arrow_type` and `values`, or None if there is none."""
    import pyarrow
    from pyarrow import parquet

    if arrow_type is None or _is_too_deep(values):
        return None
    with suppress(pyarrow.ArrowException, TypeError, ValueError):
        try:
            batch_type = pyarrow.array(values).type
        except OverflowError:
            batch_type = pyarrow.decimal128(38)
        schema = _unify_schemas([pyarrow.schema([("", t)]) for t in (arrow_type, batch_type)])
        parquet.ParquetWriter(pyarrow.MockOutputStream(), schema).close()
        return schema.types[0]
    return None


def _can_hold(arrow_type: Any, values: Sequence[Any]) -> bool:
    import pyarrow

    with suppress(pyarrow.ArrowException, TypeError, ValueError, OverflowError):
        return _is_preserved(values, pyarrow.array(values, arrow_type).to_pylist())
    return False


def _infer_types(spool: RowSpool) -> list[Any]:
    """Return each column's Arrow type, or None where no type holds all its values exactly."""
    import pyarrow

    types = [pyarrow.null()] * len(spool.columns)
    for batch in _iter_column_batches(spool):
        types = list(map(_widen_type, types, batch, strict=True))
    for batch in _iter_column_batches(spool):
        pairs = zip(types, batch, strict=True)
        types = [t if t is not None and _can_hold(t, values) else None for t, values in pairs]
    return types


def write_parquet(spool: RowSpool, file: BinaryIO) -> None:
    """Write `spool` to `file`. A column that no Parquet type holds exactly is written as text."""
    import pyarrow
    from pyarrow import parquet

    if (source_schema := _read_source_schema(spool)) is not None:
        return _append_columns(spool, source_schema, file)
    types = _infer_types(spool)
    text_indexes = [index for index, arrow_type in enumerate(types) if arrow_type is None]
    for index in text_indexes:
        types[index] = pyarrow.string()
        name = spool.columns[index]
        logger.warning("no Parquet type holds all of column %r, so it is written as text", name)
    schema = pyarrow.schema(zip(spool.columns, types, strict=True))
    with parquet.ParquetWriter(file, schema) as writer:
        for batch in _iter_column_batches(spool):
            for index in text_indexes:
                batch[index] = tuple(
                    v if v is None else str(flatten_value(v)) for v in batch[index]
                )
            writer.write_table(
                pyarrow.table(list(map(pyarrow.array, batch, types, strict=True)), schema=schema)
            )
