import functools
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import gistmill
from gistmill import GistmillError
from gistmill.config.generation import GenerationOptions
from gistmill.config.presets import PRESETS, adapt_to_pretrained
from gistmill.network.decoding import ShortlistDecoder
from gistmill.network.summarizer import create_network
from gistmill.preprocessing.features import EncoderInputs
from gistmill.storage.model_directory import read_model
from gistmill.text.vocabulary import END
from gistmill.training.batching import BatchSampler
from gistmill.training.objectives.rollouts import Rollouts
from support.backbones import save_backbone
from support.commands import run_cli
from support.networks import are_weights_equal, build_tiny_settings, prepare_dataset, read_metrics
from support.synthetic import count_exact_matches, generate_concept_pairs, generate_copy_pairs
from support.variants import build_document_batch, compute_distributions

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text()
PAIRS = generate_copy_pairs(300)
DOCUMENTS = [document for document, _ in generate_copy_pairs(8, seed=1)]
CONCEPT_PAIRS = generate_concept_pairs(100, seed=1)[0][:40]
SETTINGS = {"topics.count": 4, "dropout": 0, "warmup_steps": 2}
ADAPTERS = {"pretrained.tune": "adapters"}
MAX_NEW_SOURCE_SHARE = 3 * math.exp(-8)
"""Each of the three sources that are added to a backbone starts with a gate logit of -8."""


@pytest.fixture(scope="module")
def get_checkpoint(tmp_path_factory):
    """Return a function from a family to its checkpoint directory, model and tokenizer."""

    @functools.cache
    def build_checkpoint(family):
        directory = tmp_path_factory.mktemp(family)
        return directory, *save_backbone(directory, family)

    return build_checkpoint


@pytest.fixture(scope="module", params=["t5", "flan", "bart"])
def checkpoint(request, get_checkpoint):
    return get_checkpoint(request.param)


@pytest.fixture(scope="module")
def t5_directory(get_checkpoint):
    return get_checkpoint("t5")[0]


def train_model(output_directory, backbone, overrides=(), pairs=PAIRS, steps=4, **options):
    options |= {"backbone": backbone, "settings": SETTINGS | dict(overrides), "quiet": True}
    return gistmill.train(pairs, output_directory, steps=steps, **options)


@functools.cache
def decode_greedily(model, document):
    """Return the greedy ids of `model` for `document`."""
    batch = build_document_batch(model, document)
    (generation,) = model.pipeline.engine.generate(batch, GenerationOptions(beam=1))
    return generation.hypotheses[0].extended_ids


def score_prefixes(model, document, ids):
    """Return the distribution of `model` after each prefix of `ids`."""
    return compute_distributions(model.pipeline.engine, build_document_batch(model, document), ids)


def test_log_probabilities_match_transformers(checkpoint):
    directory, reference_model, tokenizer = checkpoint
    model = gistmill.load(directory)
    document, summary = " ".join(DOCUMENTS * 2), "Lima visits the mayor"
    config, subwords = model.config, model.config.subwords
    network = create_network(config, read_model(model.directory).weights)
    inputs = EncoderInputs(*map(torch.from_numpy, build_document_batch(model, document).inputs))
    assert (inputs.extended_ids < 0).any()
    rollouts = Rollouts(ShortlistDecoder(network, config.shortlist_size), inputs)
    summary_ids = torch.tensor([[[*subwords.encode_summary(summary), END]]])
    actual = rollouts.score(summary_ids, torch.tensor([[1]])).log_likelihood[0, 0]

    input_ids = tokenizer(subwords.prompt + document, return_tensors="pt").input_ids
    labels = tokenizer(summary, return_tensors="pt").input_ids
    logits = reference_model(input_ids, labels=labels).logits
    expected = logits.log_softmax(-1).gather(-1, labels[..., None]).flatten()[-len(actual) :]
    assert actual.tolist() == pytest.approx(expected.tolist(), abs=0.01)


@pytest.fixture(scope="module")
def fine_tuned_model(checkpoint, tmp_path_factory):
    directory = tmp_path_factory.mktemp("fine_tuned")
    return train_model(directory, checkpoint[0], {"pretrained.tune": "everything"}, steps=40)


def test_fine_tuning_lowers_validation_loss(fine_tuned_model):
    first, *_, last = read_metrics(fine_tuned_model.directory)
    assert last["valid_loss"] < first["valid_loss"] - 0.3


def test_int8_batch_invariance(fine_tuned_model):
    expected = list(map(fine_tuned_model.summarize, DOCUMENTS))
    assert list(fine_tuned_model.summarize_many(DOCUMENTS)) == expected


def test_int8_distributions_match_exact(fine_tuned_model):
    """This model's top tokens are nearly tied, so the comparison is under teacher forcing."""
    exact_model = gistmill.load(fine_tuned_model.directory, exact=True)
    for document in DOCUMENTS:
        ids = decode_greedily(fine_tuned_model, document)[:12]
        actual, expected = (
            score_prefixes(m, document, ids) for m in (fine_tuned_model, exact_model)
        )
        total_variation = np.abs(actual - expected).sum(1) / 2
        assert total_variation.max() < 0.06


def test_int8_first_word_matches_exact(fine_tuned_model):
    """Rounding may select another first token only if its probability is within 15% of the top."""
    exact_model, match_count = gistmill.load(fine_tuned_model.directory, exact=True), 0
    for document in DOCUMENTS:
        actual, expected = (
            score_prefixes(m, document, [])[0] for m in (fine_tuned_model, exact_model)
        )
        assert expected[actual.argmax()] > 0.85 * expected.max()
        match_count += actual.argmax() == expected.argmax()
    assert match_count >= 5


def test_int8_shares_match_exact(fine_tuned_model):
    exact_model = gistmill.load(fine_tuned_model.directory, exact=True)
    for document in DOCUMENTS:
        ids = decode_greedily(fine_tuned_model, document)[:12]
        actual, expected = (
            model.pipeline.engine.explain(build_document_batch(model, document), ids).shares
            for model in (fine_tuned_model, exact_model)
        )
        assert actual == pytest.approx(expected, abs=0.05)


@pytest.fixture(scope="module")
def initial_models(checkpoint, tmp_path_factory):
    """The backbone before any effective update: with the added parts, and without them."""
    disabled = dict.fromkeys(["copy", "countdown", "concepts.enabled", "topics.enabled"], False)
    directories = [tmp_path_factory.mktemp("initial") for _ in range(2)]
    for directory, overrides in zip(directories, ({}, disabled), strict=True):
        train_model(directory, checkpoint[0], overrides | {"learning_rate": 1e-12}, steps=1)
    return [gistmill.load(directory, exact=True) for directory in directories]


def test_added_parts_preserve_the_initial_distribution(initial_models):
    for document in DOCUMENTS:
        ids = decode_greedily(initial_models[1], document)[:12]
        extended, plain = (score_prefixes(model, document, ids) for model in initial_models)
        assert (extended >= (1 - MAX_NEW_SOURCE_SHARE) * plain).all()
        assert np.abs(extended - plain).sum(1).max() / 2 < MAX_NEW_SOURCE_SHARE


def test_added_parts_change_initial_output_only_at_a_tie(initial_models):
    match_count = 0
    for document in DOCUMENTS:
        extended_ids, plain_ids = ([*decode_greedily(m, document), END] for m in initial_models)
        match_count += extended_ids == plain_ids
        if extended_ids != plain_ids:
            step = next(i for i, token in enumerate(plain_ids) if token != extended_ids[i])
            distribution = score_prefixes(initial_models[1], document, plain_ids[:step])[-1]
            margin = distribution[plain_ids[step]] - distribution[extended_ids[step]]
            assert margin < MAX_NEW_SOURCE_SHARE
    assert match_count >= 6


def test_added_parts_do_not_raise_the_initial_loss(initial_models):
    """They lower it: even a small copy share raises a token that the backbone finds improbable."""
    extended, plain = (read_metrics(model.directory)[0]["valid_loss"] for model in initial_models)
    assert 0.98 * plain < extended < plain - math.log(1 - MAX_NEW_SOURCE_SHARE)


@pytest.mark.parametrize(
    ("tune", "expected"),
    [
        ("sources", set()),
        ("adapters", {"query.weight"}),
        ("everything", {"query.weight", "norm.weight"}),
    ],
)
def test_tune_selects_the_updated_weights(t5_directory, tmp_path, tune, expected):
    train_model(tmp_path, t5_directory, {"pretrained.tune": tune}, steps=8)
    before, after = (
        read_model(d).weights for d in (gistmill.load(t5_directory).directory, tmp_path)
    )
    prefix, names = "backbone.decoder.layers.0.own.", ["query.weight", "norm.weight"]
    updated = {n for n in names if not np.array_equal(before[prefix + n], after[prefix + n])}
    assert updated == expected
    assert not any("lora" in name for name in after)


@pytest.mark.parametrize(
    ("parameter_count", "expected"), [(60_000_000, "everything"), (250_000_000, "adapters")]
)
def test_default_tune_depends_on_backbone_size(parameter_count, expected):
    settings = adapt_to_pretrained(PRESETS["headline"], True, parameter_count)
    assert settings.pretrained.tune == expected


@pytest.fixture(scope="module")
def adapter_weights(t5_directory, tmp_path_factory):
    model = train_model(tmp_path_factory.mktemp("adapters"), t5_directory, ADAPTERS)
    return read_model(model.directory).weights


def test_adapter_training_is_deterministic(t5_directory, adapter_weights, tmp_path):
    train_model(tmp_path, t5_directory, ADAPTERS)
    assert are_weights_equal(read_model(tmp_path).weights, adapter_weights)


@pytest.mark.parametrize("overrides", [{"pretrained.rank": 2}, {"pretrained.rate": 3}], ids=str)
def test_adapter_setting_changes_the_weights(t5_directory, adapter_weights, tmp_path, overrides):
    train_model(tmp_path, t5_directory, ADAPTERS | overrides)
    assert not are_weights_equal(read_model(tmp_path).weights, adapter_weights)


def test_frozen_layers_keep_their_weights(t5_directory, tmp_path):
    overrides = {"pretrained.tune": "everything", "pretrained.frozen_layers": 1}
    before = read_model(gistmill.load(t5_directory).directory).weights
    train_model(tmp_path, t5_directory, overrides, steps=8)
    after = read_model(tmp_path).weights
    for index, is_frozen in enumerate([True, False]):
        names = [name for name in before if name.startswith(f"backbone.encoder.layers.{index}.")]
        assert all(np.array_equal(before[name], after[name]) for name in names) == is_frozen


def train_concept_model(directory, backbone, steps, rename=str):
    """Train on the concept task, with `rename` applied to each document and concept line."""
    pairs, lines = generate_concept_pairs(1000)
    concept_file = directory / "concepts.tsv"
    concept_file.write_text(rename("".join(lines + generate_concept_pairs(100, seed=1)[1])))
    overrides = {"pretrained.tune": "everything", "pretrained.rate": 20, "concepts.learned": False}
    pairs = [(rename(document), summary) for document, summary in pairs]
    return train_model(
        directory / "model", backbone, overrides, pairs, steps, concepts=concept_file
    )


@pytest.fixture(scope="module")
def concept_model(t5_directory, tmp_path_factory):
    """It must write a concept that only its concept file gives, for an unseen name."""
    return train_concept_model(tmp_path_factory.mktemp("concepts"), t5_directory, 400)


def get_name(document):
    return document.split(", ")[1].split()[-1]


def test_concept_task_accuracy(concept_model):
    assert count_exact_matches(concept_model, CONCEPT_PAIRS) >= 32  # the verb alone gives about 10


def test_concept_source_is_the_whole_word(concept_model):
    words = [(d, concept_model.summarize(d).words[-1]) for d, _ in CONCEPT_PAIRS]
    concept_words = [(document, word) for document, word in words if word.origin == "concept"]
    assert len(concept_words) >= 32
    assert all(d[slice(*word.source)] == get_name(d) for d, word in concept_words)


def test_concept_task_is_solved_when_names_have_one_longest_token(t5_directory, tmp_path):
    """Concepts attach to a word's longest token, which in a random name is hard to identify."""
    add_prefix = functools.partial(re.sub, r"\b(?=[bdfgklmnprstvz]{8}\b)", "mayor")
    model = train_concept_model(tmp_path, t5_directory, 150, add_prefix)
    for original, reference in CONCEPT_PAIRS:
        summary = model.summarize(document := add_prefix(original))
        assert (summary.text, summary.words[-1].origin) == (reference, "concept")
        assert document[slice(*summary.words[-1].source)] == get_name(document)


def test_mbr_batch_invariance(concept_model):
    documents = [document for document, _ in CONCEPT_PAIRS[:6]]
    expected = [concept_model.summarize(document, draws=12) for document in documents]
    assert list(concept_model.summarize_many(documents, draws=12)) == expected


def test_mbr_summary_words(concept_model):
    for summary in concept_model.summarize_many((d for d, _ in CONCEPT_PAIRS[:6]), draws=12):
        assert [word.text for word in summary.words[:3]] == ["News", "of", "a"]


def test_batches_are_grouped_by_subword_count(t5_directory):
    subwords, words = gistmill.load(t5_directory).config.subwords, ["mayor", "xqzjxqzjxqzj"]
    pairs = [(f"{n} " + f"{words[n % 2]} " * 6, "mayor") for n in range(100, 300)]
    settings = build_tiny_settings(batch_size=8, source_words=512)
    sampler = BatchSampler(prepare_dataset(pairs, settings, subwords), settings, 0)
    batches = map(sampler.sample_pairs, range(sampler.steps_per_epoch))
    is_mixed = [len(set(batch.rows % 2)) > 1 for batch in batches]
    assert sum(is_mixed) <= 1 < len(is_mixed)


@pytest.mark.parametrize("command", ["reinforce", "adapt", "train"])
def test_continued_training(concept_model, tmp_path, command):
    pairs, options = generate_concept_pairs(200)[0], {"steps": 2, "quiet": True}
    if command == "train":
        model = gistmill.train(pairs, tmp_path, start_from=concept_model, **options)
    else:
        options |= {"to": ["We ate it all day."]} if command == "adapt" else {}
        model = getattr(gistmill, command)(concept_model, pairs, tmp_path, **options)
    assert model.summarize(pairs[0][0]).text.startswith("News of a")
    assert read_metrics(model.directory)[-1]["train_loss"] < 1


@pytest.mark.parametrize(
    "text", ["", "\0 \ud83d", "</s> " * 40, "x" * 30_000, "語" * 3000, ARTICLE * 9], ids=len
)
@pytest.mark.parametrize("truncate", [False, True])
def test_irregular_input_gives_a_valid_summary(concept_model, text, truncate):
    summary = concept_model.summarize(text, max_words=3, truncate=truncate)
    assert len(summary.text.split()) <= 3
    assert all(0 <= w.source[0] < w.source[1] <= len(text) for w in summary.words if w.source)
    assert summary.read < 0.2 or not text.startswith(ARTICLE)


def test_model_directory_is_self_contained(t5_directory, tmp_path, monkeypatch):
    model = train_model(tmp_path / "model", shutil.copytree(t5_directory, tmp_path / "t5"))
    shutil.rmtree(tmp_path / "t5")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    result = run_cli("summarize", "--model", model.directory, stdin=DOCUMENTS[0])
    assert result.stdout == model.summarize(DOCUMENTS[0]).text + "\n"


def test_lstm_setting_is_rejected(t5_directory, tmp_path):
    with pytest.raises(GistmillError, match="encoder_size has no effect with a backbone"):
        train_model(tmp_path, t5_directory, {"encoder_size": 8})


def test_pretrained_setting_requires_a_backbone(tmp_path):
    with pytest.raises(GistmillError, match="no effect without a backbone"):
        train_model(tmp_path, None, {"pretrained.rank": 8})


def test_lstm_model_is_rejected_as_a_backbone(tmp_path):
    with pytest.raises(GistmillError, match="use --from"):
        train_model(tmp_path, "headline")
