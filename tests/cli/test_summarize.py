import json

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from gistmill import GistmillError
from support.synthetic import generate_copy_pairs
from support.tables import (
    DOCUMENTS,
    build_workbook,
    format_csv,
    format_jsonl,
    invoke_cli,
    read_csv,
    write_file,
)


def invoke_summarize(*arguments):
    return invoke_cli("summarize", "--model", "headline-fast", *arguments)


def test_jsonl_output_has_no_bare_nan(tmp_path):
    path = write_file(
        tmp_path, "a.jsonl", format_jsonl([{"id": float("nan"), "text": "It rained."}])
    )
    assert json.loads(invoke_summarize(path, "--jsonl").stdout)["id"] is None


def test_failed_row_keeps_its_cells_beside_the_error(tmp_path):
    path = write_file(tmp_path, "a.csv", f'id,owner,text\n1,ann,"{DOCUMENTS[0]}"\n2,bob,Up, down')
    assert invoke_summarize(path, "--output", tmp_path / "out.csv").exit_code == 1
    header, _, failed_row = read_csv(tmp_path / "out.csv")
    assert header == ["id", "owner", "text", "", "summary", "error"]
    assert failed_row[:5] == ["2", "bob", "Up", " down", ""]
    assert "line 3: it has 4 cells" in failed_row[5]


COPY_PAIRS = generate_copy_pairs(3, seed=4)


def test_invalid_row_does_not_affect_other_rows(copy_task_model, tmp_path, caplog):
    lines = [
        "id,text",
        '1,"never closed',
        f'2,"{COPY_PAIRS[0][0]}"',
        "3,too,many",
        "4,caf\xe9",
        "5,\0",
    ]
    path = write_file(tmp_path, "a.csv", "\n".join(lines).encode("latin-1"))
    result = invoke_cli(
        "summarize", path, tmp_path / "absent.txt", "--model", copy_task_model.directory, "--jsonl"
    )
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert [row["summary"] for row in rows] == ["", COPY_PAIRS[0][1], "", "", "", ""]
    assert all(f"a.csv, line {n}" in rows[n - 2]["error"] for n in (2, 4, 5, 6))
    logged_errors = [record.message for record in caplog.records if record.levelname == "ERROR"]
    assert (result.exit_code, logged_errors) == (
        1,
        [row["error"] for row in rows if "error" in row],
    )


def test_output_table_keeps_the_input_columns(copy_task_model, tmp_path):
    rows = [
        ("No", "Text", "Summary"),
        *((f"00{n}", d, "old") for n, (d, _) in enumerate(COPY_PAIRS)),
    ]
    path, output_path = (
        write_file(tmp_path, "a.csv", format_csv(rows, delimiter=";")),
        tmp_path / "out.csv",
    )
    result = invoke_cli(
        "summarize", path, "--model", copy_task_model.directory, "--output", output_path
    )
    assert result.exit_code == 0
    added = ["generated_summary", *(summary for _, summary in COPY_PAIRS)]
    assert read_csv(output_path) == [[*row, cell] for row, cell in zip(rows, added, strict=True)]


def test_output_in_an_input_directory_is_not_replaced(tmp_path):
    with pytest.raises(GistmillError, match="is an input"):
        invoke_summarize(tmp_path, "--output", write_file(tmp_path, "out.csv", "text\na"))


def test_empty_csv_keeps_its_header(tmp_path):
    invoke_summarize(write_file(tmp_path, "a.csv", "né,text\n"), "--output", tmp_path / "out.csv")
    assert read_csv(tmp_path / "out.csv") == [["né", "text", "summary"]]


def test_empty_sheet_keeps_its_workbook(tmp_path):
    path = write_file(tmp_path, "a.xlsx", build_workbook(Data=[["text"]], Notes=[["keep me"]]))
    invoke_summarize(path, "--output", tmp_path / "out.xlsx")
    sheets = openpyxl.load_workbook(tmp_path / "out.xlsx").worksheets[1:]
    assert [list(sheet.values) for sheet in sheets] == [[("text", "summary")], [("keep me",)]]


def test_empty_parquet_keeps_its_schema(tmp_path):
    schema = pyarrow.schema({"n": pyarrow.int8(), "text": pyarrow.string()})
    parquet.write_table(schema.empty_table(), tmp_path / "a.parquet")
    invoke_summarize(tmp_path / "a.parquet", "--output", tmp_path / "out.parquet")
    assert (
        parquet.read_table(tmp_path / "out.parquet").drop_columns("summary") == schema.empty_table()
    )


def test_empty_table_prints_nothing(tmp_path):
    assert invoke_summarize(write_file(tmp_path, "a.csv", "id,text\n"), "--jsonl").stdout == ""
