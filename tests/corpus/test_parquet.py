import datetime
from decimal import Decimal

import pyarrow
import pytest
from pyarrow import parquet

from support.tables import convert_table

TABLE = pyarrow.table(
    {
        "when": pyarrow.array([1_709_528_767_000_000_001, None], pyarrow.timestamp("ns", "CET")),
        "small": pyarrow.array([1, 2], pyarrow.int8()),
        "ratio": pyarrow.array([0.1, None], pyarrow.float32()),
        "category": pyarrow.array(["a", "b"]).dictionary_encode(),
        "tags": pyarrow.array([[("a", 1)], None], pyarrow.map_(pyarrow.string(), pyarrow.int16())),
        "missing": pyarrow.array([None, None], pyarrow.date32()),
        "text": pyarrow.array(["a", "b"], pyarrow.large_string()),
    },
    metadata={"origin": "test"},
)


def convert_values(directory, values):
    rows = [{"x": value, "text": "a"} for value in values]
    return parquet.read_table(convert_table(rows, directory / "out.parquet"))["x"].to_pylist()


def test_parquet_input_is_written_unchanged(tmp_path):
    parquet.write_table(TABLE, tmp_path / "a.parquet")
    output = parquet.read_table(convert_table(tmp_path / "a.parquet", tmp_path / "out.parquet"))
    expected = parquet.read_table(tmp_path / "a.parquet")
    assert output.drop_columns("summary").equals(expected, check_metadata=True)


def test_several_parquet_inputs_keep_their_types(tmp_path):
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    parquet.write_table(TABLE, paths[0])
    parquet.write_table(TABLE.drop_columns("small"), paths[1])
    output = parquet.read_table(convert_table(paths, tmp_path / "out.parquet"))
    assert output.schema.types[:-1] == parquet.read_schema(paths[0]).types
    assert output["small"].to_pylist() == [1, 2, None, None]


@pytest.mark.parametrize(
    "values",
    [
        [12345678901234567890, 1],
        [Decimal("1.50"), None],
        [{"days": [datetime.date(1850, 1, 2)]}],
        [b"\0\xff"],
        [datetime.timedelta(hours=30)],
    ],
)
def test_values_keep_their_type(tmp_path, values):
    assert convert_values(tmp_path, values) == values


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([{}], ["{}"]),
        ([[{"a": {}}]], ['[{"a": {}}]']),
        ([1.5, True], ["1.5", "True"]),
        ([2**60 + 1, *[None] * 2000, 0.5], [str(2**60 + 1), *[None] * 2000, "0.5"]),
        (
            [datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 3)],
            ["2020-01-02", "2020-01-02 03:00:00"],
        ),
    ],
)
def test_column_without_an_exact_type_is_written_as_text(tmp_path, caplog, values, expected):
    assert convert_values(tmp_path, values) == expected
    assert "column 'x'" in caplog.text
