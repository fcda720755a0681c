import bz2
import csv
import gzip
import json
import lzma

import pandas
import pytest

from gistmill import GistmillError, Input
from gistmill.corpus.documents import read_documents
from gistmill.corpus.pairs import read_pairs
from support.tables import PAIRS, ROWS, format_csv, read_text_pairs, read_texts, write_file

TABLE = [("document", "summary"), *PAIRS]
TABLE_VARIANTS = {
    "clean.csv": format_csv(TABLE),
    "semicolons.CSV": "\ufeffsep=;\r\n" + format_csv(TABLE, delimiter=";"),
    "tabs.csv": format_csv(TABLE, delimiter="\t"),
    "quoted.tsv": format_csv(TABLE, delimiter="\t", quoting=csv.QUOTE_ALL),
    "titled.csv": format_csv(
        [("Text", ""), ("Saved in May, by us",), (), (" BODY ", "Title"), *PAIRS]
    ),
    "gaps.csv": format_csv([(), TABLE[0], ("", ""), *PAIRS[:2], (), TABLE[0], PAIRS[2], ("", "")]),
    "padded.csv": format_csv([("", *row, "", "") for row in TABLE]),
    "spaced.csv": "".join(
        ", ".join(f'''"{c.replace('"', '""')}"''' for c in r) + "\n" for r in TABLE
    ),
    "fenced.csv": f"```csv\n{format_csv(TABLE)}```\n",
    "typed.jsonl": "```\n# ours\n" + ",\n".join(map(json.dumps, ROWS)) + "\n```",
    "a.csv.gz": gzip.compress(format_csv(TABLE).encode()),
    "a.tsv.bz2": bz2.compress(format_csv(TABLE, delimiter="\t").encode()),
    "list.json": "\ufeff" + json.dumps(ROWS, indent=2),
    "list.jsonl.xz": lzma.compress(json.dumps(ROWS).encode()),
    "lines.json": "\n".join(map(json.dumps, ROWS)),
    "pretty.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "columns.json": pandas.DataFrame(ROWS).to_json(),
    "lists.json": json.dumps(pandas.DataFrame(ROWS).to_dict("list")),
    "a.parquet": pandas.DataFrame(ROWS).to_parquet(),
    "a.parquet.gz": gzip.compress(pandas.DataFrame(ROWS).to_parquet()),
}


@pytest.mark.parametrize("name", TABLE_VARIANTS)
def test_table_variant_yields_the_same_pairs(tmp_path, name):
    assert read_text_pairs(write_file(tmp_path, name, TABLE_VARIANTS[name])) == PAIRS
    assert list(read_texts(tmp_path / name)) == [document for document, _ in PAIRS]


JSON_LINE = '{"document": "Één dag", "summary": "Dag"}\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSON_LINE.encode()),
        ("a.jsonl.gz", gzip.compress(JSON_LINE.encode(), mtime=0)),
        ("A.JSONL.XZ", lzma.compress(JSON_LINE.encode())),
        ("a.jsonl", ("\ufeff" + JSON_LINE + "\n  \n").replace("\n", "\r\n").encode()),
        ("a.jsonl", JSON_LINE.replace("document", "Text").replace("summary", " TITLE").encode()),
        (
            "a.jsonl",
            JSON_LINE.replace("document", "Document").replace("{", '{"source": "x", ').encode(),
        ),
    ],
)
def test_jsonl_variant_yields_the_same_pair(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert [pair[:2] for pair in read_pairs(tmp_path / name)] == [("Één dag", "Dag")]
    assert list(read_texts(tmp_path / name)) == ["Één dag"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b"\x89PNG\r\n\x1a\n", "a.jsonl, line 1 is not UTF-8.*--encoding"),
        ("a.jsonl", JSON_LINE.encode("utf-16"), "a.jsonl, line 1 is not UTF-8"),
        ("a.jsonl", b"a\0b", "a.jsonl, line 1 is not UTF-8"),
        ("a.jsonl.gz", gzip.compress(JSON_LINE.encode(), mtime=0)[:-9], "Can't read .*a.jsonl.gz"),
        ("a.jsonl.xz", b"plain text here", "Can't read .*a.jsonl.xz"),
        ("a.jsonl", JSON_LINE.encode() + b"\n{oops", "line 3: not a JSON object"),
        ("a.jsonl", b"[1]", "row 1: not a JSON object"),
        ("a.jsonl", b'{"x": "a", "summary": "b"}', r"no document among the columns \(x, summary\)"),
        ("a.jsonl", b'{"text": "a", "title": "b", "abstract": "c"}', "'title' and 'abstract'"),
        ("a.jsonl", b'{"document": 3, "summary": "b"}', "line 1: the document must be text"),
    ],
)
def test_invalid_jsonl_error_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(GistmillError, match=message):
        list(read_pairs(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Report\nid;story;gist\n1;a;b", r"\(id, story, gist\).*--document-column"),
        ("a.csv", "text,body,title\na,b,c", "'text' and 'body' could each be the document"),
        ("a.csv", "text,text,title\na,b,c", "could each be the document"),
        ("a.csv", 'text,title\n"a\nb",c\nd,e,f', "line 4: it has 3 cells"),
        ("a.csv", 'text,title\n"a,b\nc,d', "line 2: a quote is never closed"),
        ("a.json", '[{"text": "a", "title": "b"}, {"text"', "as JSON"),
        ("a.xlsx", "text,title", "as an xlsx workbook"),
        ("a.parquet", "text,title", "as Parquet"),
        ("a.bin", "text,title", "not a chunk"),
        ("a.csv", "text,title\na,b\n".encode("utf-16"), "--encoding utf-16"),
        ("a.xls", "", r"save it as \.xlsx"),
        ("a.txt", "a\nb", "--summaries"),
    ],
)
def test_invalid_table_error_names_the_cause(tmp_path, name, content, message):
    with pytest.raises(GistmillError, match=message):
        read_text_pairs(write_file(tmp_path, name, content))


def test_directory_yields_its_visible_documents_in_order(tmp_path):
    (tmp_path / "b").mkdir()
    for name in ("b/c.txt", "a.MD", ".DS_Store", "~$a.docx", "logo.png", "old.doc"):
        write_file(tmp_path, name, "Hello.")
    records = list(read_documents(tmp_path))
    assert [record.position for record in records] == [
        str(tmp_path / n) for n in ("a.MD", "b/c.txt", "old.doc")
    ]
    assert [record.document for record in records] == ["Hello.", "Hello.", ""]
    assert "save it as .docx" in str(records[2].error)


GERMAN_CSV = "Inhalt;Kurz;Text\nGrüße;Gruß;x\n"
GERMAN_COLUMNS = {"document_column": "inhalt", "summary_column": "Kurz"}


def test_options_select_other_columns(tmp_path):
    path = write_file(tmp_path, "a.csv", GERMAN_CSV)
    assert read_text_pairs(Input(path, **GERMAN_COLUMNS)) == [("Grüße", "Gruß")]


def test_encoding_option_decodes_csv(tmp_path):
    path = write_file(tmp_path, "a.csv", GERMAN_CSV.encode("cp1252"))
    assert read_text_pairs(Input(path, **GERMAN_COLUMNS, encoding="cp1252")) == [("Grüße", "Gruß")]


def test_encoding_option_decodes_json(tmp_path):
    path = write_file(tmp_path, "a.json", json.dumps(ROWS, ensure_ascii=False).encode("utf-16"))
    assert read_text_pairs(Input(path, encoding="utf-16")) == PAIRS


@pytest.mark.parametrize(
    ("encoding", "message"),
    [(None, r"a\.csv, line 2 is not UTF-8.*--encoding"), ("klingon", "no text encoding 'klingon'")],
)
def test_wrong_encoding_is_refused(tmp_path, encoding, message):
    path = write_file(tmp_path, "a.csv", GERMAN_CSV.encode("cp1252"))
    with pytest.raises(GistmillError, match=message):
        read_text_pairs(Input(path, **GERMAN_COLUMNS, encoding=encoding))


def test_iterable_may_mix_tuples_with_mappings():
    items = iter([("a", "b"), {"document": "c", "summary": ["d", "e"]}])
    assert read_text_pairs(items) == [("a", "b"), ("c", "d"), ("c", "e")]


def test_tuple_of_three_is_refused():
    with pytest.raises(GistmillError, match="pair 1: expected"):
        read_text_pairs([("a", "b", "c")])


def test_mapping_of_splits_is_refused():
    with pytest.raises(GistmillError, match="splits, give one"):
        read_text_pairs({"train": ROWS})
