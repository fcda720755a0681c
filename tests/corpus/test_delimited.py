import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.tables import (
    convert_table,
    format_csv,
    read_csv,
    read_text_pairs,
    read_texts,
    write_file,
)


def convert_csv(directory, content):
    return read_csv(convert_table(write_file(directory, "a.csv", content), directory / "out.csv"))


@pytest.mark.parametrize(
    "cell", ["  01", "-1.5e-3", "+44 20 7946 0000", "-", "-$5.00", "a\r\nb\rc", " ", "'=1"]
)
def test_cell_is_written_unchanged(tmp_path, cell):
    assert convert_csv(tmp_path, format_csv([("x", "text"), (cell, "a")]))[1] == [cell, "a", "S"]


@given(st.lists(st.text('a1 ,;\t"\r\né').filter(lambda t: t[:1] not in ("\t", "\r")), max_size=4))
def test_arbitrary_cells_are_written_unchanged(tmp_path_factory, cells):
    rows = [["text", *(f"c{index}" for index in range(len(cells)))], ["a", *cells]]
    assert convert_csv(tmp_path_factory.getbasetemp(), format_csv(rows))[1] == ["a", *cells, "S"]


@pytest.mark.parametrize("cell", ["=1+1", " =A1", "-2+3", "@SUM(A1)", "+e1", "-1e1+A1", "\t1"])
def test_formula_is_escaped(tmp_path, cell):
    assert convert_csv(tmp_path, format_csv([("x", "text"), (cell, "a")]))[1][0] == f"'{cell}"


def test_header_is_written_unchanged(tmp_path):
    header = ["", " Text ", "x", "x", ""]
    assert convert_csv(tmp_path, format_csv([header, "12345"])) == [
        [*header, "summary"],
        [*"12345", "S"],
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (b"2,bob,Prices rose, then fell", ["2", "bob", "Prices rose", " then fell"]),
        (b'2,bob,"never closed', ["2", "bob", '"never closed']),
        (b"2,bob,caf\xe9", ["2", "bob", r"caf\xe9"]),
    ],
)
def test_failed_row_keeps_its_cells(tmp_path, line, expected):
    assert convert_csv(tmp_path, b"id,owner,text\n1,ann,a\n" + line)[2] == [*expected, "S"]


CELLS = st.text(st.sampled_from('ab ,;\t"\n|é'), min_size=1).filter(lambda t: t == t.strip())


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t|"))
def test_any_delimiter_is_detected(tmp_path_factory, pairs, delimiter):
    text = format_csv([("Text", "Title"), *pairs], delimiter=delimiter)
    assert read_text_pairs(write_file(tmp_path_factory.getbasetemp(), "any.csv", text)) == pairs


def test_unescaped_quotes_stay_in_tsv_cells(tmp_path):
    texts = ['"Go," she said', '"Never closed', 'a 5" nail', "last"]
    path = write_file(
        tmp_path, "a.tsv", "text\ttitle\n" + "".join(f"{text}\tx\n" for text in texts)
    )
    assert list(read_texts(path)) == texts


def test_unescaped_commas_stay_in_a_single_column(tmp_path):
    path = write_file(tmp_path, "a.csv", 'text\none, two\n"3, 4"\n')
    assert list(read_texts(path)) == ["one, two", "3, 4"]
