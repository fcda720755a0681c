import json

import pytest

from support.commands import invoke_cli, run_cli
from support.synthetic import generate_concept_pairs, generate_topic_pairs


@pytest.fixture
def model_option(concept_topic_model):
    return f"--model={concept_topic_model.directory}"


def test_concepts_default_to_wordnet():
    assert "contestants  (wordnet)" in invoke_cli("concepts", "athletes")


def test_model_concepts_as_jsonl(model_option):
    concept, name, _ = generate_concept_pairs(1)[1][0].split()
    output = invoke_cli("concepts", name, "zzzz", model_option, "--jsonl")
    known, unknown = map(json.loads, output.splitlines())
    assert concept in [candidate["word"] for candidate in known["concepts"]]
    assert unknown == {"word": "zzzz", "concepts": []}


def test_concepts_reject_a_phrase():
    assert "single words" in run_cli("concepts", "new york").stderr


def test_topics_lists_every_topic(model_option):
    assert len(invoke_cli("topics", model_option).splitlines()) == 12


def test_document_topics_as_jsonl(concept_topic_model, model_option):
    document = generate_topic_pairs(1, seed=1)[0][0]
    output = run_cli("topics", "-", model_option, "--jsonl", stdin=document).stdout
    assert json.loads(output)["topics"][0] == concept_topic_model.topics(document)[0]._asdict()
