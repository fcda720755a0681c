import json
import subprocess
import sys

import pytest
from lxml import html

from gistmill.errors import GistmillError
from support.commands import invoke_cli
from support.nli import save_constant_checker

MARKUP = "<script>alert(1)</script> \x1b[2J"
ROWS = [
    {
        "id": "a",
        "document": "Rain fell. The port closed.",
        "summary": "Rain fell. It cost 5 euros.",
    },
    {"id": MARKUP, "document": f"Lee typed {MARKUP} today.", "summary": f"Lee typed {MARKUP}"},
    {"id": "c", "document": "Rain fell.", "summary": ""},
]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    directory = tmp_path_factory.mktemp("check")
    (directory / "pairs.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    checker = save_constant_checker(directory / "checker", (0.2, 0.4, 0.4))
    return directory / "pairs.jsonl", "--checker", checker


def test_jsonl_rows(arguments, tmp_path):
    invoke_cli("check", *arguments, "--output", tmp_path / "out.jsonl")
    rows = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert [(row["id"], row["support"]) for row in rows] == [
        ("a", 0.05),
        (MARKUP, 0.5),
        ("c", None),
    ]
    assert rows[0]["sentences"][0] == {
        "text": "Rain fell.",
        "support": 1,
        "evidence": [{"text": "Rain fell.", "start": 0, "end": 10}],
        "missing_numbers": [],
    }


def test_text_output_and_page_keep_text_as_text(arguments, tmp_path):
    output = invoke_cli("check", *arguments, "--html", tmp_path / "page.html")
    assert "0.05 UNSUPPORTED It cost 5 euros.\n       not in the document: 5\n" in output
    assert "\x1b" not in output
    page = html.parse(tmp_path / "page.html")
    assert page.xpath("//script") == []
    assert page.xpath("//tr/@class") == ["supported", "unsupported", "supported"]
    _, sentence, evidence = page.xpath("(//tr[@class])[3]/td")
    assert "<script>alert(1)</script>" in sentence.text_content()
    assert "today." in evidence.text_content()


def test_generated_column_is_checked_in_place_of_the_reference(arguments, tmp_path):
    (tmp_path / "out.csv").write_text("document,summary,generated_summary\nRain fell.,Wet.,Dry.\n")
    command = "check", tmp_path / "out.csv", *arguments[1:]
    assert "Dry." in invoke_cli(*command)
    assert "Wet." in invoke_cli(*command, "--summary-column", "summary")


@pytest.mark.parametrize("option", ["--output", "--html"])
def test_output_cannot_overwrite_the_input(arguments, option):
    with pytest.raises(GistmillError, match="is an input"):
        invoke_cli("check", *arguments, option, arguments[0])


def test_command_exits_0_without_pytorch(arguments):
    script = (
        "import atexit, sys; from gistmill.cli.app import main; "
        "atexit.register(lambda: print('torch' in sys.modules)); main()"
    )
    command = [sys.executable, "-c", script, "check", *arguments]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert process.stdout.endswith("False\n")
    assert process.stderr == "Supported sentences: 2 of 3.\n"


def test_evaluate_prints_the_supported_share(arguments, tmp_path):
    (tmp_path / "mine.txt").write_text("It cost 5 euros.\nLee typed.\nRain fell.\n")
    lines = invoke_cli("evaluate", *arguments, "--model", tmp_path / "mine.txt").splitlines()
    [line] = [line for line in lines if "Supported sentences, %" in line]
    assert line.split()[3] == "66.67"
