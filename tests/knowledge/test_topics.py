import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gistmill
from gistmill import GistmillError
from gistmill.reports.evaluation_page import render_evaluation_page
from support.synthetic import (
    CONCEPTS_AND_TOPICS,
    TINY_SETTINGS,
    count_exact_matches,
    generate_topic_pairs,
)

PAIRS = generate_topic_pairs(100, seed=1)
TOPIC_WORDS = " ".join(document for document, _ in PAIRS[:8]).split()
TEXTS = st.text() | st.lists(st.sampled_from(TOPIC_WORDS), max_size=30).map(" ".join)


def test_topic_task_accuracy(concept_topic_model):
    assert count_exact_matches(concept_topic_model, PAIRS) >= 95


def test_topic_attribution(concept_topic_model):
    document = PAIRS[0][0]
    word = concept_topic_model.summarize(document).words[-1]
    assert (word.origin, word.source) == ("topic", None)
    assert word.topic == concept_topic_model.topics(document)[0].number


@given(TEXTS)
def test_theta_sums_to_one(concept_topic_model, text):
    assert sum(t.share for t in concept_topic_model.topics(text)) == pytest.approx(1, abs=1e-5)


@given(TEXTS)
def test_theta_is_deterministic(concept_topic_model, text):
    assert concept_topic_model.topics(text) == concept_topic_model.topics(text)


@given(TEXTS)
def test_theta_is_independent_of_the_batch(concept_topic_model, text):
    words, model = text.split(), concept_topic_model.config.topics
    np.testing.assert_array_equal(
        model.infer_from_words([words])[0], model.infer_from_words([words, TOPIC_WORDS])[0]
    )


def test_topics_use_normalized_words(concept_topic_model):
    document = PAIRS[0][0]
    assert concept_topic_model.topics(
        f"“{document.upper().replace(' ', ', ')}”"
    ) == concept_topic_model.topics(document)


def test_corpus_without_topical_words(tmp_path):
    pairs = [(f"the {n} of {n + 1}", "the end") for n in range(100)]
    model = gistmill.train(
        pairs, tmp_path, settings=TINY_SETTINGS | CONCEPTS_AND_TOPICS, steps=30, quiet=True
    )
    assert model.summarize("the 7 of 8").text == "The end"


@pytest.fixture(scope="module")
def evaluation(concept_topic_model):
    documents = [document for document, _ in PAIRS]
    systems = {
        "model": concept_topic_model,
        "same": documents,
        "other": documents[1:] + documents[:1],
    }
    return gistmill.evaluate(systems, PAIRS)


def test_topic_divergence(evaluation):
    boxes = evaluation.as_dict()["topic_kl"]["systems"]
    assert boxes["same"]["maximum"] == pytest.approx(0, abs=1e-6)
    assert 1 < boxes["other"]["median"] < math.inf


def test_report_plots_topic_divergence(evaluation):
    assert "KL divergence" in render_evaluation_page(evaluation)


def test_no_divergence_without_topics(copy_task_model):
    assert gistmill.evaluate(copy_task_model, PAIRS).topics is None


def test_disabled_topics_error(copy_task_model):
    with pytest.raises(GistmillError, match=r"topics\.enabled=true"):
        copy_task_model.topics()
