import json

import pytest

from support.commands import run_cli
from support.synthetic import (
    generate_copy_pairs,
    write_pairs,
)

PAIRS = generate_copy_pairs(30, seed=2)
HALVES = [summary.splitlines()[0] for _, summary in PAIRS]


@pytest.fixture(scope="module")
def arguments(copy_task_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("evaluate")
    (directory / "half.txt").write_text("\n".join(HALVES))
    pairs = write_pairs(directory / "pairs.jsonl", PAIRS)
    return "evaluate", pairs, "--model", copy_task_model.directory, directory / "half.txt"


@pytest.fixture(scope="module")
def systems(arguments):
    return json.loads(run_cli(*arguments, "--json").stdout)["systems"]


def test_systems_are_named_by_file_name(systems):
    assert [system["name"] for system in systems] == ["model", "half.txt", "Lead (7 words)"]


def test_output_formats_agree(arguments, systems, tmp_path):
    table = run_cli(*arguments, "--html", tmp_path / "page.html").stdout
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    for system in systems:
        assert f"{system['rougeL']['f1']:.2f}" in table
        assert f"<td>{system['rougeL']['f1']:.2f}</td>" in html


def test_html_cannot_overwrite_an_input(arguments):
    assert "is an input" in run_cli(*arguments, "--html", arguments[1]).stderr


def test_notes_go_to_stderr(tmp_path):
    pairs = write_pairs(tmp_path / "pairs.jsonl", [("a b", "a"), ("c d", "")])
    (tmp_path / "system.txt").write_text("a\nc\n")
    assert "means: row 2" in run_cli("evaluate", pairs, tmp_path / "system.txt").stderr
