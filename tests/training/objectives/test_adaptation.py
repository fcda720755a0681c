import json
from collections import namedtuple

import numpy as np
import pytest

import gistmill
from gistmill import GistmillError
from gistmill.corpus.pairs import Pair
from gistmill.reports.evaluation_page import render_evaluation_page
from gistmill.storage.model_directory import read_model
from gistmill.training.indexed_corpus import RaggedArray
from gistmill.training.objectives.adaptation import (
    compute_pair_weights,
    create_embedding_distance,
    create_unigram_distance,
)
from gistmill.training.objectives.pseudo_labels import create_pseudo_labels
from gistmill.training.progress_display import ProgressDisplay
from support.commands import invoke_cli
from support.networks import are_weights_equal, build_tiny_settings, prepare_dataset, read_metrics
from support.reference_network import softmax
from support.synthetic import TINY_SETTINGS, generate_copy_pairs, generate_topic_pairs, write_pairs
from support.training import read_files

CommandRun = namedtuple("CommandRun", "directory target_name log parent_files")
SETTINGS = TINY_SETTINGS | {"min_count": 30}
MIXED_PAIRS = [
    pair for pair in generate_topic_pairs(1200) if pair[1].endswith(("sport", "finance"))
]
DOMAIN_PAIRS = [pair for pair in generate_topic_pairs(400, seed=1) if pair[1].endswith("sport")][
    :80
]
DOCUMENTS = [document for document, _ in DOMAIN_PAIRS]


@pytest.fixture(scope="module")
def parent_model(tmp_path_factory):
    out = tmp_path_factory.mktemp("parent_model") / "model"
    return gistmill.train(MIXED_PAIRS, out, settings=SETTINGS, steps=40, quiet=True)


def index_targets(texts, data):
    rows = [[data.words.index(w) for w in text.split() if w in data.words] for text in texts]
    return RaggedArray(np.concatenate(rows), np.cumsum([0, *map(len, rows)]))


def compute_training_weights(data, compute_distances, settings):
    distances = map(compute_distances, (data.train, data.valid))
    return compute_pair_weights(*distances, settings.adapt).train


def test_in_domain_pairs_have_higher_weights():
    data = prepare_dataset(MIXED_PAIRS, build_tiny_settings())
    distance = create_unigram_distance(index_targets(DOCUMENTS, data), data.word_counts)
    weights = compute_training_weights(data, distance, build_tiny_settings())
    is_in_domain = np.array([MIXED_PAIRS[row][1].endswith("sport") for row in data.train.rows])
    assert (weights.mean(), weights.min()) == (pytest.approx(1), 0)
    assert weights[is_in_domain].mean() > 1.5 > 0.1 > weights[~is_in_domain].mean()


def test_embedding_weights_match_the_equation():
    settings = build_tiny_settings(
        **{"adapt.distance": "embeddings", "adapt.pi": 0.25, "min_count": 1}
    )
    pairs = [(document, document[:35]) for document, _ in MIXED_PAIRS]
    data, texts = prepare_dataset(pairs, settings), [document for document, _ in pairs[:20]]
    embeddings = np.random.default_rng(0).normal(size=(len(data.vocabulary), 6)).astype(np.float32)

    def compute_vector(text):
        ids = [data.vocabulary.ids.get(word, 0) for word in text.split()]
        return softmax(embeddings[ids].mean(0))

    def compute_weight(summary):
        y = compute_vector(summary)
        return max(0, 0.25 - np.mean([(y * np.log(y / compute_vector(x))).sum() for x in texts]))

    expected = np.array([compute_weight(pairs[row][1]) for row in data.train.rows])
    assert 0 < np.count_nonzero(expected) < len(expected)
    distance = create_embedding_distance(index_targets(texts, data), embeddings[data.ids[:-1]])
    weights = compute_training_weights(data, distance, settings)
    assert weights == pytest.approx(expected / expected.mean(), abs=1e-4)


def test_domain_loss_is_below_fine_tuning(parent_model, tmp_path):
    def compute_loss(model):
        out = tmp_path / f"{model.directory.name}-scored"
        gistmill.train(MIXED_PAIRS, out, valid=DOMAIN_PAIRS, start_from=model, steps=1, quiet=True)
        return read_metrics(out)[0]["valid_loss"]

    before, options = read_model(parent_model.directory).weights, {"steps": 50, "quiet": True}
    adapted = gistmill.adapt(
        parent_model, MIXED_PAIRS, tmp_path / "adapted", to=DOCUMENTS, **options
    )
    baseline = gistmill.train(
        MIXED_PAIRS, tmp_path / "baseline", start_from=parent_model, **options
    )
    assert compute_loss(adapted) < 0.5 * min(compute_loss(baseline), compute_loss(parent_model))
    assert are_weights_equal(before, read_model(parent_model.directory).weights)


def test_diverging_run_keeps_the_parent(parent_model, tmp_path):
    options = {"settings": {"adapt.rate": 1e3}, "steps": 5, "quiet": True}
    model = gistmill.adapt(parent_model, MIXED_PAIRS, tmp_path, to=DOCUMENTS, **options)
    assert list(model.summarize_many(DOCUMENTS)) == list(parent_model.summarize_many(DOCUMENTS))


def test_target_summaries_are_ignored(parent_model, tmp_path):
    options = {"steps": 5, "quiet": True}
    rows = [{"document": text, "summary": {"bank": "not even text"}} for text in DOCUMENTS]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    gistmill.adapt(parent_model, MIXED_PAIRS, tmp_path / "a", to=tmp_path / "t.jsonl", **options)
    gistmill.adapt(parent_model, MIXED_PAIRS, tmp_path / "b", to=iter(DOCUMENTS), **options)
    assert are_weights_equal(*(read_model(tmp_path / name).weights for name in "ab"))


@pytest.fixture(scope="module")
def command_run(parent_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("adapt")
    pairs, out = write_pairs(directory / "p.jsonl", MIXED_PAIRS), directory / "out"
    (directory / "own.txt").write_text("\n".join(DOCUMENTS))
    options = "--to", directory / "own.txt", "--lines", "--out", out, "--steps", 3
    parent_files, lines = read_files(parent_model.directory), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ProgressDisplay, "log", lambda _, *messages, **__: lines.extend(messages))
        invoke_cli("adapt", parent_model.directory, pairs, *options)
    return CommandRun(
        out, f"80 documents of {directory.name}/own.txt", "\n".join(lines), parent_files
    )


def test_parent_is_unchanged(parent_model, command_run):
    assert read_files(parent_model.directory) == command_run.parent_files


def test_log_shows_extreme_pairs(command_run):
    nearest, farthest = command_run.log.partition("Most relevant:")[2].split("Least relevant:")
    assert (nearest.count("about sport"), farthest.count("0.00  all about finance")) == (3, 3)


def test_log_shows_weighted_fraction(command_run):
    assert "(40%) have one above 0" in command_run.log


def test_model_card_names_the_targets(command_run):
    assert command_run.target_name in (command_run.directory / "README.md").read_text()


def test_descendant_report_names_the_targets(parent_model, command_run, tmp_path):
    options = {"start_from": command_run.directory, "steps": 1, "quiet": True}
    result = gistmill.evaluate(
        [gistmill.train(MIXED_PAIRS, tmp_path / "later", **options), parent_model], DOMAIN_PAIRS
    )
    assert [bool(system["adapted_to"]) for system in result.as_dict()["systems"]] == [1, 0, 0]
    assert (
        render_evaluation_page(result).count(f"later was adapted to {command_run.target_name}") == 2
    )


def test_terminal_tables_name_the_targets(command_run):
    directory = command_run.directory
    output = invoke_cli("evaluate", directory.parent / "p.jsonl", "--model", directory)
    assert output.count(f"out was adapted to {command_run.target_name}") == 2


def test_other_targets_are_another_run(parent_model, tmp_path):
    gistmill.adapt(parent_model, MIXED_PAIRS, tmp_path, to=DOCUMENTS, steps=1, quiet=True)
    with pytest.raises(GistmillError, match="differs in its"):
        gistmill.adapt(parent_model, MIXED_PAIRS, tmp_path, to=DOCUMENTS[1:], steps=1, quiet=True)


@pytest.mark.parametrize(
    ("overrides", "count"), [({"adapt.quantile": 0.9}, 90), ({"adapt.pi": 9}, 9)]
)
def test_threshold_settings(overrides, count):
    distances, settings = np.arange(100.0), build_tiny_settings(**overrides)
    assert (
        np.count_nonzero(compute_pair_weights(distances, distances, settings.adapt).train) == count
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": ["", " "]}, "no documents"),
        ({"to": "absent.txt"}, "absent.txt"),
        ({"to": [7]}, "must be text"),
        ({"to": DOCUMENTS, "settings": {"adapt.pi": -50}}, "distances run from"),
    ],
)
def test_invalid_targets(parent_model, tmp_path, options, message):
    with pytest.raises(GistmillError, match=message):
        gistmill.adapt(parent_model, MIXED_PAIRS, tmp_path, steps=1, quiet=True, **options)


NEWS = [
    f"The {group} of {city} agreed on Tuesday to build a new {building} near the river, after "
    "years of complaints from the people who live there."
    for group in ("council", "government", "mayor")
    for city in ("Lima", "Oslo", "Leeds", "Quito")
    for building in ("hospital", "stadium", "library")
]


def test_student_labels_teach_the_target_vocabulary(tmp_path):
    pairs = generate_copy_pairs(300)
    parent = gistmill.train(pairs, tmp_path / "parent", settings=TINY_SETTINGS, steps=1, quiet=True)

    def adapt(label_count):
        options = {"to": NEWS, "steps": 2, "settings": {"adapt.labels": label_count}, "quiet": True}
        return gistmill.adapt(parent, pairs, tmp_path / str(label_count), **options)

    labelled, unlabelled = adapt(30), adapt(0)
    assert "30 target documents are model-labelled" in (tmp_path / "30/README.md").read_text()
    assert "hospital" in labelled.config.vocabulary.ids
    assert "hospital" not in unlabelled.config.vocabulary.ids


def test_no_labels_if_the_student_writes_other_summaries(copy_task_model):
    pairs = [Pair(d, copy_task_model.summarize(d).text, "") for d, _ in generate_copy_pairs(10)]
    labels = create_pseudo_labels(copy_task_model, NEWS, pairs)
    assert labels.pairs == []
    assert "the starting model 100.0" in labels.description


def test_no_labels_for_another_language(copy_task_model):
    documents = ["Der Bundesrat hat am Mittwoch neue Regeln für den Strommarkt beschlossen."]
    assert create_pseudo_labels(copy_task_model, documents, []).pairs == []
