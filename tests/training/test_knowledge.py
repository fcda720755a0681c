import random
import time

import numpy as np
import pytest

import gistmill
from gistmill.training.knowledge import FoldedConcepts, fit_topics
from support.networks import build_tiny_settings, prepare_dataset
from support.synthetic import (
    CONCEPTS_AND_TOPICS,
    generate_concept_pairs,
    generate_copy_pairs,
    generate_topic_pairs,
    generate_word,
)

GRAPH = "fruit\tapple\t60\ncompany\tapple\t40\ncity\tparis\t7\n"


def test_concept_origins_are_merged(tmp_path):
    settings, rng = (
        build_tiny_settings(**CONCEPTS_AND_TOPICS, **{"concepts.wordnet": True}),
        random.Random(0),
    )
    verbs = {"flew": "visits", "quit": "leaves", "won": "takes"}
    pairs = [
        (document.replace("flew", verb), summary.replace("visits", verbs[verb]))
        for document, summary in generate_copy_pairs(300)
        for verb in [rng.choice(list(verbs))]
    ]
    (tmp_path / "g").write_text(GRAPH)
    table = FoldedConcepts(prepare_dataset(pairs, settings), settings, tmp_path / "g", None).table
    top_candidates = [table.get_candidates(word)[0][::2] for word in ("quit", "apple", "poodles")]
    assert top_candidates == [("leaves", "learned"), ("fruit", "file"), ("dogs", "wordnet")]


def test_fold_table_excludes_its_summaries():
    rng, settings = random.Random(0), build_tiny_settings(**CONCEPTS_AND_TOPICS)
    duplicated_pairs = [
        (f"we met {generate_word(rng)}", generate_word(rng)) for _ in range(100)
    ] * 2
    dataset = prepare_dataset(duplicated_pairs, settings)
    concepts, train = FoldedConcepts(dataset, settings, None, None), dataset.train
    source = train.corpus.documents.pad_rows(train.rows, 3)
    target = train.corpus.summaries.pad_rows(train.rows, 1)

    def compute_recall(is_training):
        words = concepts.find_candidates(train, source, is_training)[2]
        return np.mean((words == target[..., None]).any((1, 2)))

    assert (compute_recall(is_training=False), compute_recall(is_training=True)) == (1, 0)


def test_topics_use_only_training_documents():
    settings = build_tiny_settings(**CONCEPTS_AND_TOPICS)
    pairs = [
        (f"{d} {'marker' * (n % 3 == 1)}", "secret")
        for n, (d, _) in enumerate(generate_topic_pairs(300))
    ]
    dataset = prepare_dataset(pairs, settings)
    model = fit_topics(dataset, settings, 0, None)
    marked = dataset.train.corpus.documents.pad_rows(dataset.train.rows, 20) == dataset.words.index(
        "marker"
    )
    assert "secret" not in model.words
    assert model.counts[model.get_rows(["marker"])].sum() == marked.sum() < 100


def test_topic_fit_time_limit(monkeypatch):
    settings, clock = build_tiny_settings(**CONCEPTS_AND_TOPICS), iter(range(10_000))
    dataset = prepare_dataset(generate_topic_pairs(300), settings)
    monkeypatch.setattr(time, "monotonic", lambda: next(clock))
    assert fit_topics(dataset, settings, 0, 300).words
    assert 15 < next(clock) <= 30


@pytest.fixture(scope="module")
def tuned_model(concept_topic_model, tmp_path_factory):
    options = {"start_from": concept_topic_model, "steps": 1, "quiet": True}
    return gistmill.train(generate_copy_pairs(100), tmp_path_factory.mktemp("tuned"), **options)


def test_fine_tuning_keeps_file_concepts(concept_topic_model, tuned_model):
    name = generate_concept_pairs(1, seed=1)[1][0].split()[1]
    assert tuned_model.concepts(name) == concept_topic_model.concepts(name) != []


def test_fine_tuning_keeps_topics(concept_topic_model, tuned_model):
    assert tuned_model.topics() == concept_topic_model.topics()
