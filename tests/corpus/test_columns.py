import pytest

from gistmill import GistmillError, Input
from gistmill.corpus.columns import choose_column_name
from support.tables import (
    DOCUMENTS,
    format_csv,
    format_jsonl,
    read_text_pairs,
    read_texts,
    write_file,
)

PUBLISHERS = ["Reuters", "BBC News", "https://example.org/a/long/address/of/an/article"]


def write_rows(directory, header, *columns):
    return write_file(directory, "a.csv", format_csv([header, *zip(*columns, strict=True)]))


@pytest.mark.parametrize("label_column", ["source", "Article", "body"])
@pytest.mark.parametrize("text_column", ["content", "text"])
def test_label_column_is_not_the_document(tmp_path, label_column, text_column):
    path = write_rows(tmp_path, (label_column, text_column), PUBLISHERS, DOCUMENTS)
    assert list(read_texts(path)) == DOCUMENTS


def test_replacing_a_label_column_logs_a_warning(tmp_path, caplog):
    list(read_texts(write_rows(tmp_path, ("source", "content"), PUBLISHERS, DOCUMENTS)))
    assert "read from column 'content'" in caplog.text


def test_label_column_is_detected_despite_a_blank_first_document(tmp_path):
    rows = [{"source": "Reuters", "story": text} for text in ["", *DOCUMENTS]]
    assert list(read_texts(write_file(tmp_path, "a.jsonl", format_jsonl(rows))))[1:] == DOCUMENTS
    assert list(read_texts(rows))[1:] == DOCUMENTS


def test_label_column_is_detected_beside_unspaced_text(tmp_path):
    text = "東京の市長は月曜日に新しい電池工場の完成を発表した。"
    assert list(read_texts(write_rows(tmp_path, ("source", "本文"), ["NHK"], [text]))) == [text]


def test_two_possible_text_columns_are_refused(tmp_path):
    path = write_rows(tmp_path, ("source", "a", "b"), PUBLISHERS, DOCUMENTS, DOCUMENTS)
    with pytest.raises(GistmillError, match=r"'a' and 'b' could each.*--document-column"):
        list(read_texts(path))


def test_source_column_with_text_is_the_document(tmp_path):
    path = write_rows(tmp_path, ("source", "notes"), DOCUMENTS, [t * 3 for t in DOCUMENTS])
    assert list(read_texts(path)) == DOCUMENTS


def test_target_column_never_replaces_the_source_column(tmp_path):
    path = write_rows(tmp_path, ("source", "target"), PUBLISHERS, DOCUMENTS)
    assert read_text_pairs(path) == list(zip(PUBLISHERS, DOCUMENTS, strict=True))


def test_explicit_column_is_never_replaced(tmp_path):
    path = write_rows(tmp_path, ("source", "content"), PUBLISHERS, DOCUMENTS)
    assert list(read_texts(Input(path, document_column="source"))) == PUBLISHERS


@pytest.mark.parametrize(
    ("existing_names", "expected"),
    [
        (["title"], "summary"),
        (["Summary "], "generated_summary"),
        (["generated_summary"], "generated_summary_2"),
        (["summary", "generated_summary_2"], "generated_summary_3"),
    ],
)
def test_new_summary_column_is_numbered_last(existing_names, expected):
    assert choose_column_name("summary", existing_names) == expected
