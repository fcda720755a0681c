import pytest

from gistmill import GistmillError, Input
from support.tables import DOCUMENTS, build_workbook, format_csv, read_texts, write_file

CATEGORY_ROWS = [
    ("id", "type", "content"),
    *zip("123", ["article", "video", "blog"], DOCUMENTS, strict=True),
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", format_csv(CATEGORY_ROWS)),
        ("a.csv", format_csv(CATEGORY_ROWS[:2])),
        ("a.csv", format_csv([("Export",), *CATEGORY_ROWS]).replace("blog", "Document")),
        ("a.xlsx", build_workbook(Data=CATEGORY_ROWS)),
    ],
    ids=["csv", "one_row", "title", "xlsx"],
)
def test_data_row_with_a_column_name_is_not_the_header(tmp_path, name, content):
    path = write_file(tmp_path, name, content)
    with pytest.raises(GistmillError, match=r"\(id, type, content\).*--document-column"):
        list(read_texts(path))
    assert next(read_texts(Input(path, document_column="content"))) == DOCUMENTS[0]


def test_header_is_found_below_key_value_rows(tmp_path):
    rows = [("Author", "Ann"), ("Exported", "2024-01-01"), ("id", "text"), *enumerate(DOCUMENTS)]
    assert list(read_texts(write_file(tmp_path, "a.csv", format_csv(rows)))) == DOCUMENTS
