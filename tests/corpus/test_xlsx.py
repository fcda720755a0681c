import datetime
import zipfile

import openpyxl
import pytest
import xlsxwriter

from gistmill import GistmillError, Input
from support.tables import (
    PAIRS,
    build_workbook,
    convert_table,
    read_csv,
    read_text_pairs,
    write_file,
)

CELLS = [
    (1234, "00000"),
    (datetime.time(9, 30), "h:mm"),
    (datetime.timedelta(hours=30), "[h]:mm"),
    (1984, "General"),
]


@pytest.fixture
def workbook_path(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet("Data")
        sheet.write_row("A1", ["Report"])
        sheet.write_row("A3", ["zip", "starts", "took", "text", "double"])
        for index, (value, code) in enumerate(CELLS):
            sheet.write(3, index, value, workbook.add_format({"num_format": code}))
        sheet.write_formula("E4", "=A4*2", value=2468)
        sheet.write_blank("F4", None, workbook.add_format({"bold": True}))
        sheet.write_blank("K4", None, workbook.add_format({"bold": True}))
        chart = workbook.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$A$4:$A$4"})
        notes = workbook.add_worksheet("Notes")
        notes.write("A1", "keep me")
        notes.insert_chart("B2", chart)
    return tmp_path / "a.xlsx"


def describe_cells(cells):
    return [(cell.value, cell.number_format) for cell in cells]


def convert_rows(directory, *rows):
    return openpyxl.load_workbook(convert_table(rows, directory / "out.xlsx")).active


def test_other_parts_of_the_workbook_are_copied_exactly(workbook_path, tmp_path):
    output_path = convert_table(workbook_path, tmp_path / "out.xlsx")
    with zipfile.ZipFile(workbook_path) as before, zipfile.ZipFile(output_path) as after:
        changed = [name for name in before.namelist() if before.read(name) != after.read(name)]
    assert changed == ["xl/worksheets/sheet1.xml"]


@pytest.mark.parametrize("data_only", [False, True])
def test_input_cells_are_unchanged(workbook_path, tmp_path, data_only):
    before, after = (
        openpyxl.load_workbook(path, data_only=data_only)["Data"]["A1:E4"]
        for path in (workbook_path, convert_table(workbook_path, tmp_path / "out.xlsx"))
    )
    assert list(map(describe_cells, after)) == list(map(describe_cells, before))


def test_summaries_follow_the_last_filled_column(workbook_path, tmp_path):
    sheet = openpyxl.load_workbook(convert_table(workbook_path, tmp_path / "out.xlsx"))["Data"]
    assert [cell.value for cell in sheet["F"]] == [None, None, "summary", "S"]


@pytest.mark.parametrize("summary", ["=1+1", " <b>&amp;\n", "\x01 _x0041_", "<r>a</r>"])
def test_appended_summary_stays_text(workbook_path, tmp_path, summary):
    output_path = convert_table(workbook_path, tmp_path / "out.xlsx", summary)
    assert read_text_pairs(output_path) == [("1984", summary)]


def test_cell_beyond_the_header_is_kept(tmp_path):
    path = write_file(tmp_path, "a.xlsx", build_workbook(Data=[["text"], ["a", None, "note"]]))
    sheet = openpyxl.load_workbook(convert_table(path, tmp_path / "out.xlsx"))["Data"]
    assert list(sheet.values) == [("text", None, None, "summary"), ("a", None, "note", "S")]


def test_merged_workbooks_keep_number_formats(workbook_path, tmp_path, caplog):
    sheet = convert_rows(tmp_path, workbook_path, workbook_path)
    assert describe_cells(sheet[2][:4]) == describe_cells(sheet[3][:4]) == CELLS
    assert "not their other sheets" in caplog.text


def test_csv_output_shows_formatted_values(workbook_path, tmp_path):
    rows = read_csv(convert_table(workbook_path, tmp_path / "out.csv"))
    assert rows[1] == ["01234", "09:30:00", "30:00:00", "1984", "2468", "S"]


@pytest.mark.parametrize(
    "value",
    [
        0.1 + 0.2,
        True,
        "<r>a</r>",
        datetime.time(9, 30),
        datetime.timedelta(hours=30),
        "😀" * 16_383,
    ],
    ids=lambda value: str(value)[:10],
)
def test_value_survives_a_new_workbook(tmp_path, value):
    cell = convert_rows(tmp_path, {"x": value, "text": "a"})["A2"]
    assert (cell.value, type(cell.value)) == (value, type(value))


@pytest.mark.parametrize(
    "value",
    [
        datetime.date(1850, 1, 2),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
        12345678901234567890,
        float("inf"),
    ],
)
def test_unrepresentable_value_is_written_as_text(tmp_path, caplog, value):
    assert convert_rows(tmp_path, {"x": value, "text": "a"})["A2"].value == str(value)
    assert "column 'x' has values that xlsx can't hold" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"text": "a"}, {"text": "😀" * 16_384}], "Row 2 doesn't fit.*32,767"),
        ([{"text": "a", "x" * 32_768: 1}], "The header doesn't fit.*32,767"),
        ([{"text": "a"} | {f"{c}{n}": 1 for n in range(9000)} for c in "ab"], "16,384 columns"),
    ],
)
def test_table_past_the_xlsx_limits_is_refused(tmp_path, rows, message):
    with pytest.raises(GistmillError, match=message):
        convert_rows(tmp_path, *rows)


SHEET_ROWS = [
    ("Our reports",),
    (),
    (None, "Text", "Title"),
    (1, *PAIRS[0]),
    (),
    (2, PAIRS[1][0], 1984),
]


def test_sheet_with_the_columns_is_read(tmp_path):
    path = write_file(tmp_path, "a.xlsx", build_workbook(Notes=[("hello",)], Data=SHEET_ROWS))
    assert read_text_pairs(path) == PAIRS[:2]


def test_several_matching_sheets_need_the_sheet_option(tmp_path):
    path = write_file(tmp_path, "a.xlsx", build_workbook(May=SHEET_ROWS, June=SHEET_ROWS[:4]))
    with pytest.raises(GistmillError, match="--sheet: Sheet, May, June"):
        read_text_pairs(path)
    assert read_text_pairs(Input(path, sheet="june")) == PAIRS[:1]
