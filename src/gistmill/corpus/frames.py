"""Read pandas, Polars and Arrow data, and build columns of the same library. None is imported."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_BATCH_SIZE = 256


def _list_base_classes(data: object) -> list[tuple[str, str]]:
    """Return the library and the name of each class of `data`."""
    return [(base.__module__.partition(".")[0], base.__name__) for base in type(data).__mro__]


def is_missing(value: object) -> bool:
    """Return whether `value` is None, NaN, or the `NA` or `NaT` of pandas."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def _iter_pandas_rows(frame: Any) -> Iterator[Mapping[str, Any]]:
    for start in range(0, len(frame), _BATCH_SIZE):
        batch = frame.iloc[start : start + _BATCH_SIZE].astype(object)
        yield from batch.where(batch.notna(), None).to_dict("records")


def iter_frame_rows(data: Any) -> Iterator[Any] | None:
    """Return the rows of a pandas, Polars or Arrow table, the values of an Arrow array, or None."""
    for base in _list_base_classes(data):
        match base:
            case "pandas", "DataFrame":
                return _iter_pandas_rows(data)
            case "polars", "DataFrame" | "LazyFrame":
                return (row for row in data.lazy().collect().iter_rows(named=True))
            case "pyarrow", "Table":
                return (row for batch in data.to_batches(_BATCH_SIZE) for row in batch.to_pylist())
            case "pyarrow", "Array" | "ChunkedArray":
                return (scalar.as_py() for scalar in data)
    return None


def is_polars_expression(data: object) -> bool:
    return ("polars", "Expr") in _list_base_classes(data)


def build_column(source: Any, name: str, texts: list[str]) -> Any:
    """Return `texts` as a column in the library of `source`, or else as the list."""
    for base in _list_base_classes(source):
        match base:
            case "pandas", "Series" | "DataFrame":
                return sys.modules["pandas"].Series(texts, source.index, "str", name)
            case "polars", "Series" | "DataFrame" | "LazyFrame":
                return sys.modules["polars"].Series(name, texts, str)
            case "pyarrow", "Array" | "ChunkedArray" | "Table":
                return sys.modules["pyarrow"].array(texts, "string")
    return texts
