import datetime

import openpyxl
import pytest
from pyarrow import parquet

from gistmill.corpus.rows import Row
from gistmill.corpus.writers import write_table
from support.tables import read_csv, read_text_pairs

DAY = datetime.datetime(2020, 2, 29, 12)
OUTPUT_ROWS = [
    ({"=n": -5, "text": "=1+1", "day": DAY, "mixed": 1}, {"summary": "@SUM(A1)"}),
    ({"=n": 2.5, "text": "{=A1}\x01é", "day": None, "mixed": "x", "late": [1]}, {"summary": "-3"}),
]


def write_output(directory, extension):
    with (path := directory / f"out{extension}").open("wb") as file:
        write_table(((Row(1, values), fields) for values, fields in OUTPUT_ROWS), file, extension)
    return path


def test_csv_has_no_formula(tmp_path):
    assert read_csv(write_output(tmp_path, ".csv")) == [
        ["'=n", "text", "day", "mixed", "late", "summary"],
        ["-5", "'=1+1", "2020-02-29 12:00:00", "1", "", "'@SUM(A1)"],
        ["2.5", "{=A1}\x01é", "", "x", "[1]", "-3"],
    ]


def test_xlsx_has_no_formula(tmp_path):
    sheet = openpyxl.load_workbook(write_output(tmp_path, ".xlsx")).active
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    assert [cell.value for cell in sheet[2]] == [-5, "=1+1", DAY, 1, None, "@SUM(A1)"]


@pytest.mark.parametrize("extension", [".jsonl", ".json", ".xlsx", ".parquet"])
def test_texts_survive_a_round_trip(tmp_path, extension):
    expected = [(values["text"], fields["summary"]) for values, fields in OUTPUT_ROWS]
    assert read_text_pairs(write_output(tmp_path, extension)) == expected


def test_parquet_types_are_inferred_from_all_rows(tmp_path):
    first, second = parquet.read_table(write_output(tmp_path, ".parquet")).to_pylist()
    assert (first["=n"], first["day"], first["mixed"], second["late"]) == (-5, DAY, "1", [1])
