import json
import tracemalloc

import pandas
import pytest

from gistmill import GistmillError
from gistmill.corpus import json_files
from support.tables import DOCUMENTS, convert_table, read_texts, write_file

ARTICLES = [{"id": index, "text": text} for index, text in enumerate(DOCUMENTS)]


def read_json_texts(directory, value):
    return list(read_texts(write_file(directory, "a.json", json.dumps(value))))


@pytest.mark.parametrize(
    "wrapper",
    [
        {"source": "Reuters", "articles": ARTICLES},
        {"text": "May export", "authors": [{"name": "Ann"}], "articles": ARTICLES},
        {"source": {"name": "Reuters"}, "response": {"docs": ARTICLES}},
        json.loads(pandas.DataFrame(ARTICLES).to_json(orient="table")),
    ],
)
def test_wrapper_object_yields_its_rows(tmp_path, wrapper):
    assert read_json_texts(tmp_path, wrapper) == DOCUMENTS


def test_document_with_comments_is_one_row(tmp_path):
    value = {"text": DOCUMENTS[0], "comments": [{"text": "Good news"}]}
    assert read_json_texts(tmp_path, value) == DOCUMENTS[:1]


@pytest.mark.parametrize(
    ("wrapper", "message"),
    [
        ({"source": "Reuters", "train": ARTICLES, "test": ARTICLES}, "'train' and the list 'test'"),
        ({"text": "These are all of our articles", "rows": ARTICLES}, "and the field 'text'"),
        ({"source": "Reuters", "rows": [{"story": DOCUMENTS[0]}]}, "--document-column"),
        ({"source": "Reuters", "texts": DOCUMENTS}, "must be text, not list"),
    ],
)
def test_ambiguous_wrapper_is_refused(tmp_path, wrapper, message):
    with pytest.raises(GistmillError, match=message):
        read_json_texts(tmp_path, wrapper)


@pytest.mark.parametrize(("name", "template"), [("a.json", "[{}]"), ("a.jsonl", "{}")])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("NaN", "null"),
        ("[-Infinity, 1]", "[null, 1]"),
        ("12345678901234567890", "12345678901234567890"),
        ("0.12345678901234567890123", "0.12345678901234567890123"),
        ("1e400", "1E+400"),
        (r'"\ud83d"', r'"\ud83d"'),
    ],
)
def test_unusual_value_is_written_as_standard_json(tmp_path, name, template, value, expected):
    path = write_file(tmp_path, name, template.format(f'{{"x": {value}, "text": "a"}}'))
    assert list(read_texts(path)) == ["a"]
    output = convert_table(path, tmp_path / "out.jsonl").read_text()
    assert output == f'{{"x": {expected}, "text": "a", "summary": "S"}}\n'


def test_deep_nesting_takes_linear_memory(tmp_path):
    path = write_file(tmp_path, "a.json", f'[{{"text": "a", "x": {"[" * 5000}{"]" * 5000}}}]')
    tracemalloc.start()
    try:
        assert list(read_texts(path)) == ["a"]
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_nesting_past_the_stack_limit_is_refused(tmp_path, name):
    path = write_file(tmp_path, name, f'{{"text": "a", "x": {"[" * 10**6}{"]" * 10**6}}}')
    with pytest.raises(GistmillError, match="nested too deeply"):
        list(read_texts(path))


def test_rows_may_span_read_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(json_files, "_BLOCK_LENGTH", 7)
    assert read_json_texts(tmp_path, ARTICLES * 5) == DOCUMENTS * 5


def test_truncated_array_yields_its_complete_rows_first(tmp_path):
    texts = read_texts(write_file(tmp_path, "a.json", json.dumps(ARTICLES, indent=0)[:-1]))
    assert [next(texts) for _ in DOCUMENTS] == DOCUMENTS
    with pytest.raises(GistmillError, match="as JSON: line 14"):
        next(texts)


def test_invalid_line_is_kept_in_the_output(tmp_path):
    path = write_file(tmp_path, "a.jsonl", '{"text": "a"}\n{"id": 2, oops\n')
    lines = convert_table(path, tmp_path / "out.jsonl").read_text().splitlines()
    assert json.loads(lines[1])["unparsed"] == '{"id": 2, oops'


def test_comma_after_the_last_field_is_accepted(tmp_path):
    path = write_file(tmp_path, "a.jsonl", '{"text": "a,", }\n{"text": "b,}"}')
    assert list(read_texts(path)) == ["a,", "b,}"]
