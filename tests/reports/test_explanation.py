import copy
import json
import os
import subprocess

import pytest

from support.commands import build_command, run_cli
from support.synthetic import generate_concept_pairs

DOCUMENT, SUMMARY = generate_concept_pairs(1, seed=1)[0][0]
NAME, KIND = generate_concept_pairs(1, seed=1)[1][0].split()[1], SUMMARY.split()[-1]


def test_jsonl_has_word_attributions(concept_topic_model):
    process = run_cli(
        "summarize",
        "--model",
        concept_topic_model.directory,
        "--jsonl",
        "--explain",
        stdin=DOCUMENT,
    )
    words = json.loads(process.stdout)["words"]
    assert [word["text"] for word in words] == SUMMARY.split()
    for word in words:
        assert list(word["shares"]) == ["copy", "concept", "topic", "vocabulary"]
        assert sum(word["shares"].values()) == pytest.approx(1)
    assert [w["source"] and DOCUMENT[slice(*w["source"])] for w in words] == [None] * 3 + [NAME]


def print_explanation(model, **variables):
    arguments = build_command("summarize", "--model", model.directory, "--explain")
    environment = os.environ | {"NO_COLOR": "", "TERM": "xterm"} | variables
    return subprocess.check_output(arguments, input=DOCUMENT, env=environment, encoding="utf-8")


def test_piped_output_is_plain_text(concept_topic_model):
    output = print_explanation(concept_topic_model)
    assert output.startswith(SUMMARY + "\n")
    assert f"{NAME} → {KIND}" in output
    assert "\x1b" not in output


def test_terminal_output_is_colored(concept_topic_model):
    assert f"35m{KIND}" in print_explanation(concept_topic_model, FORCE_COLOR="1")


def test_short_document_is_attributed_to_copying(concept_topic_model):
    words = concept_topic_model.summarize("Hi all").words
    assert [(w.text, w.origin, w.source) for w in words] == [
        ("Hi", "copy", (0, 2)),
        ("all", "copy", (3, 6)),
    ]


def test_deep_copy_keeps_attributions(concept_topic_model):
    assert (
        copy.deepcopy(concept_topic_model.summarize(DOCUMENT)).words
        == concept_topic_model.summarize(DOCUMENT).words
    )
