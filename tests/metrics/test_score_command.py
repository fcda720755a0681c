import json

import pytest

import gistmill
from support.commands import run_cli


def write_rows(path, *rows):
    path.write_text("".join(json.dumps({"id": i, "summary": text}) + "\n" for i, text in rows))
    return path


@pytest.fixture
def files(tmp_path):
    (tmp_path / "s.txt").write_text("cats sleeping\n\n")
    rows = (1, ["a cat sleeps", "no"]), (2, "x")
    return tmp_path / "s.txt", write_rows(tmp_path / "r.jsonl", *rows)


def test_json_matches_the_library(files):
    expected = gistmill.rouge(["cats sleeping", ""], [["a cat sleeps", "no"], "x"], best=True)
    assert json.loads(run_cli("score", *files, "--best", "--json").stdout) == expected.as_dict()
    assert list(expected.as_dict()) == ["rouge1", "rouge2", "rougeL", "signature"]


def test_each_prints_one_object_per_row(files):
    rows = map(json.loads, run_cli("score", *files, "--each").stdout.splitlines())
    assert [row["rouge1"] for row in rows] == [
        {"recall": 50, "precision": 50, "f1": 50},
        {"recall": 0, "precision": 0, "f1": 0},
    ]


def test_default_output_is_a_table(files):
    assert "ROUGE-1 0.00" in " ".join(run_cli("score", *files, "--no-stem").stdout.split())


def test_row_without_a_reference_is_named(tmp_path):
    summaries = write_rows(tmp_path / "s.jsonl", (1, "Rain fell."), (2, "It stopped."))
    references = write_rows(tmp_path / "r.jsonl", (1, ["Rain fell.", ""]), (2, ""))
    process = run_cli("score", summaries, references, "--json")
    assert json.loads(process.stdout)["rouge1"]["f1"] == 100
    assert "left out of the means: row 2" in process.stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "x"), ("c", "x"), ("d", "x")], "Row 2 has the id 'c'"),
        ([("a", "x")], "lacks row 2"),
        ([("a", "x"), ("b", ["x", "y"])], "row 2, has several summaries"),
    ],
)
def test_misaligned_files_name_the_first_bad_row(tmp_path, rows, message):
    references = write_rows(tmp_path / "r.jsonl", ("a", "x"), ("b", "x"))
    process = run_cli("score", write_rows(tmp_path / "s.jsonl", *rows), references)
    assert (process.returncode, process.stdout) == (1, "")
    assert message in process.stderr
