import json
import subprocess

import pytest

from support.commands import build_command, invoke_cli, run_cli
from support.synthetic import generate_copy_pairs

PAIRS = generate_copy_pairs(3, seed=4)
DOCUMENTS = [document for document, _ in PAIRS]
SINGLE_LINE_SUMMARIES = [summary.replace("\n", " ") for _, summary in PAIRS]


@pytest.fixture
def run_summarize(copy_task_model):
    return lambda *arguments, **options: run_cli(
        "summarize", "--model", copy_task_model.directory, *arguments, **options
    )


def test_stdin_is_one_document(run_summarize):
    result = run_summarize(stdin=DOCUMENTS[0].replace(", ", ",\n"))
    assert (result.stdout, result.stderr, result.returncode) == (PAIRS[0][1] + "\n", "", 0)


def test_exact_sampling(copy_task_model, tmp_path):
    (tmp_path / "a.txt").write_text(DOCUMENTS[0])
    options = "--model", copy_task_model.directory, "--draws", 8, "--exact"
    assert invoke_cli("summarize", tmp_path / "a.txt", *options) == PAIRS[0][1] + "\n"


def test_lines_keeps_blank_lines(run_summarize):
    result = run_summarize("--lines", stdin=f"{DOCUMENTS[0]}\n\n{DOCUMENTS[1]}")
    assert result.stdout == f"{SINGLE_LINE_SUMMARIES[0]}\n\n{SINGLE_LINE_SUMMARIES[1]}\n"


def test_slow_pipe_streams_each_line(copy_task_model):
    arguments = build_command("summarize", "--lines", "--model", copy_task_model.directory)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(arguments, text=True, **pipes) as process:
        for document, summary in zip(DOCUMENTS, SINGLE_LINE_SUMMARIES, strict=True):
            print(document, file=process.stdin, flush=True)
            assert process.stdout.readline() == summary + "\n"


def test_jsonl_rows_across_files(run_summarize, tmp_path):
    rows, text = tmp_path / "rows.jsonl", tmp_path / "one.txt"
    rows.write_text(json.dumps({"id": "a", "text": DOCUMENTS[0]}) + '\n{"document": null}\n')
    text.write_text(DOCUMENTS[1])
    assert run_summarize(rows, text, "--jsonl", "--output", tmp_path / "out.jsonl").stdout == ""
    results = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(row["id"], row["summary"], row["ending"]) for row in results] == [
        ("a", PAIRS[0][1], "model"),
        (2, "", "blank"),
        (str(text), PAIRS[1][1], "model"),
    ]


@pytest.mark.parametrize("options", [("--max-words", 4, "--beam", 2), ("--max-bytes", 30)])
def test_length_limit(run_summarize, options):
    assert run_summarize(*options, stdin=DOCUMENTS[0]).stdout == PAIRS[0][1].splitlines()[0] + "\n"


def test_one_note_per_warning_type(run_summarize):
    notes = run_summarize("--lines", stdin=(DOCUMENTS[0] * 20 + "\n") * 3 + "один два три").stderr
    long, foreign = notes.splitlines()
    assert "document 1 is long" in long
    assert "2 more" in long
    assert "document 4 doesn't look like the language" in foreign


def test_binary_file_error(run_summarize, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    result = run_summarize(tmp_path / "a.png", "--output", tmp_path / "out.txt")
    assert result.returncode == 1
    assert result.stderr.startswith(f"gistmill: {tmp_path / 'a.png'} is not UTF-8 text.")
    assert result.stderr.count("\n") == 1


def test_failure_preserves_the_output(run_summarize, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    (tmp_path / "out.txt").write_text("earlier")
    assert run_summarize(tmp_path / "a.png", "--output", tmp_path / "out.txt").returncode == 1
    assert (tmp_path / "out.txt").read_text() == "earlier"


def test_output_never_replaces_an_input(run_summarize, tmp_path):
    (tmp_path / "a.txt").write_text(DOCUMENTS[0])
    assert "is an input" in run_summarize(tmp_path / "a.txt", "--output", tmp_path / "a.txt").stderr
    assert (tmp_path / "a.txt").read_text() == DOCUMENTS[0]


def test_closed_pipe_prints_no_error(copy_task_model, tmp_path):
    (tmp_path / "many.txt").write_text((DOCUMENTS[0] + "\n") * 20_000)
    arguments = build_command(
        "summarize", tmp_path / "many.txt", "--lines", "--model", copy_task_model.directory
    )
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
