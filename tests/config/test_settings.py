import itertools
import math
import random
import re
from functools import cache, partial
from pathlib import Path
from unittest.mock import Mock, patch

import numpy as np
import pytest

import gistmill
from gistmill.config.presets import PRESETS
from gistmill.config.settings import Settings
from gistmill.knowledge.concepts import LEARNED, WORDNET
from gistmill.storage.format_v1 import GRAPH_NAMES
from gistmill.storage.model_config import Graph
from gistmill.storage.model_directory import read_model
from gistmill.text.vocabulary import SPECIALS
from gistmill.text.words import tokenize_words
from gistmill.training import pipeline, report
from gistmill.training.initialization import initialize_network
from gistmill.training.optimizer import SparseOptimizer
from support.networks import are_weights_equal, prepare_dataset, read_metrics
from support.synthetic import CONCEPTS_AND_TOPICS, FILLER, TINY_SETTINGS, generate_copy_pairs

PAIRS = generate_copy_pairs(120)
BASE = (
    TINY_SETTINGS
    | CONCEPTS_AND_TOPICS
    | {"coverage": True, "min_count": 1, "negatives": 40, "concepts.wordnet": True}
)
TRAINING = {
    "vocabulary": 20, "min_count": 3, "source_words": 9, "summary_words": 4, "embedding_size": 8,
    "encoder_size": 8, "encoder_layers": 2, "decoder_size": 8, "attention": "additive",
    "attention_size": 8, "tied_embeddings": False, "feed_context": True, "copy": False,
    "coverage": False, "trail": False, "hints": False, "countdown": False, "optimizer": "adagrad",
    "learning_rate": 0.001, "weight_decay": 1, "clip_norm": 0.001, "batch_size": 5, "negatives": 0,
    "dropout": 0.5, "word_dropout": 0, "coverage_weight": 5, "warmup_steps": 0, "cooldown": 0.9,
    "averaging": 0.9, "invent_names": True,
}  # fmt: skip
KNOWLEDGE = {
    "concepts.enabled": False, "concepts.learned": False, "concepts.wordnet": False,
    "concepts.candidates": 1, "concepts.selection": "argmax", "concepts.gamma": 0.1,
    "concepts.learn_gamma": False, "topics.enabled": False, "topics.count": 7,
    "topics.frozen": True, "topics.blend": False, "topics.in_context": False,
}  # fmt: skip
TRAINING |= KNOWLEDGE
DECODING = {"beam": 1, "shortlist": 8, "no_repeat": 1, "length_ratio": 0.4, "length_penalty": 0}
DECODING |= {"min_length": 9, "draws": 16}
TESTED_ELSEWHERE = [
    "patience",
    "loss_tolerance",
    "checkpoint_seconds",
    "guard",
    "early_stop",
    "style",
    "strategy",
    "pretrained.tune",
    "pretrained.rank",
    "pretrained.rate",
    "pretrained.frozen_layers",
    "reinforce.support",
    "adapt.labels",
]
"""These are tested with the trainer, the guard, the search and the backbones."""
OBJECTIVES = {
    "reinforce.share": 0.1, "reinforce.samples": 2, "reinforce.rate": 1, "reinforce.rouge1": 5,
    "reinforce.rouge2": 5, "reinforce.rougeL": 5, "adapt.distance": "embeddings",
    "adapt.quantile": 0.9, "adapt.pi": 9, "adapt.rate": 0.01,
}  # fmt: skip


def train_variant(output_directory, overrides, pairs=PAIRS, steps=16):
    return gistmill.train(
        pairs, output_directory, settings=BASE | overrides, steps=steps, quiet=True
    )


def test_every_setting_is_tested():
    assert {*TRAINING, *DECODING, *OBJECTIVES, *TESTED_ELSEWHERE} == set(Settings().to_flat_dict())


@pytest.fixture(scope="module")
def documented_rows():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    return dict(re.findall(r"^\| `([\w.]+)` \|(.*)$", page, re.MULTILINE))


def test_every_setting_is_documented(documented_rows):
    assert list(documented_rows) == list(Settings().to_flat_dict())


def test_documented_values_match_the_presets(documented_rows):
    presets = [PRESETS[name] for name in ("headline", "article", "concept-pointer", "tag")]
    for name, row in documented_rows.items():
        for preset, cell in zip(presets, row.split("|")[:-2], strict=False):
            assert preset.apply_overrides({name: cell.strip()}) == preset, name


@pytest.fixture(scope="module")
def get_variant(tmp_path_factory):
    """Return the stored model with one setting of `TRAINING`, or with none. Each trains once."""

    @cache
    def get_model(name=None):
        overrides = {name: TRAINING[name]} if name else {}
        directory, graphs = (
            tmp_path_factory.mktemp("variant"),
            dict.fromkeys(GRAPH_NAMES, Graph(b"", [])),
        )
        # The export dominates a short run, and `test_pairwise_combination_round_trip` covers it.
        with (
            patch.multiple(pipeline, export_graphs=lambda *_: graphs, load=Mock()),
            patch.object(report, "evaluate_model", return_value=([], [])),
        ):
            train_variant(directory, overrides)
        return read_model(directory)

    return get_model


@pytest.mark.parametrize("name", TRAINING)
def test_setting_reaches_training(get_variant, name):
    """The tests below, and those of the module that reads a setting, check its exact effect."""
    assert get_variant(name).config.settings.to_flat_dict()[name] == TRAINING[name]
    assert not are_weights_equal(get_variant(name).weights, get_variant().weights)


@pytest.mark.parametrize(
    ("name", "weight_name", "expected"),
    [
        ("embedding_size", "tables.embedding", 8),
        ("encoder_size", "backbone.encoder.leftward.0.weight_hh_l0", 8),
        ("encoder_layers", "backbone.encoder.leftward.1.weight_ih_l0", 2 * 12),
        ("decoder_size", "backbone.decoder.weight_hh_l0", 8),
        ("attention_size", "backbone.attention.key.bias", 8),
        ("topics.count", "tables.topics", 7),
    ],
)
def test_layer_width(get_variant, name, weight_name, expected):
    assert get_variant(name).weights[weight_name].shape[-1] == expected


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("attention", r"backbone\.attention\."),
        ("tied_embeddings", r"tables\.output"),
        ("feed_context", r"backbone\.feed"),
        ("copy", r"mixture\.gates\.copy"),
        ("coverage", r"backbone\.attention\."),
        ("trail", r"backbone\.trail"),
        ("hints", r"backbone\.hints"),
        ("countdown", r"backbone\.countdown"),
        ("concepts.enabled", r"concept_pointer|mixture\.gates\.concept"),
        ("topics.enabled", r"tables\.topic|mixture\.gates\.topic"),
    ],
)
def test_switch_toggles_only_its_weights(get_variant, name, pattern):
    toggled_names = get_variant(name).weights.keys() ^ get_variant().weights.keys()
    assert toggled_names
    assert [key for key in toggled_names if not re.match(pattern, key)] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [(None, {LEARNED, WORDNET}), ("concepts.learned", {WORDNET}), ("concepts.wordnet", {LEARNED})],
)
def test_concept_origins(get_variant, name, expected):
    table = get_variant(name).config.concepts
    assert set(table.origins[table.weights > 0].tolist()) == expected


def test_concept_candidates(get_variant):
    assert get_variant("concepts.candidates").config.concepts.weights.shape[1] == 1


def test_gamma_initializes_the_weight(get_variant):
    """16 steps at a learning rate of 0.02 move a weight by less than 0.32."""
    log_gamma = get_variant("concepts.gamma").weights["concept_pointer.log_gamma"].item()
    assert log_gamma == pytest.approx(math.log(0.1), abs=0.32)


@pytest.mark.parametrize("name", [None, "concepts.learn_gamma"])
def test_learn_gamma(get_variant, name):
    log_gamma = get_variant(name).weights["concept_pointer.log_gamma"].item()
    assert (log_gamma == pytest.approx(math.log(4), abs=1e-3)) == bool(name)


@pytest.mark.parametrize("name", [None, "topics.frozen"])
def test_frozen_topics(get_variant, name):
    config, _, weights, _ = get_variant(name)
    initial = initialize_network(
        config, prepare_dataset(PAIRS, config.settings), None
    ).export_weights()
    assert np.array_equal(weights["tables.topics"], initial["tables.topics"]) == bool(name)


@pytest.fixture(scope="module")
def run_objective(tmp_path_factory):
    """Return the last training loss and the learning rates of a run of an objective."""
    overrides = dict.fromkeys([*CONCEPTS_AND_TOPICS, "coverage"], False)
    parent = train_variant(tmp_path_factory.mktemp("parent"), overrides, steps=8)
    functions = {
        "adapt": partial(gistmill.adapt, to=["The weather was mild in Lima."]),
        "reinforce": gistmill.reinforce,
    }

    @cache
    def run_once(objective, name=None):
        settings = {"reinforce.rouge2": 1} | ({name: OBJECTIVES[name]} if name else {})
        directory = tmp_path_factory.mktemp(objective)
        with patch.object(
            SparseOptimizer, "update", autospec=True, side_effect=SparseOptimizer.update
        ) as update:
            functions[objective](parent, PAIRS, directory, settings=settings, steps=3, quiet=True)
        return read_metrics(directory)[-1]["train_loss"], [c.args[3] for c in update.call_args_list]

    return run_once


@pytest.mark.parametrize("name", OBJECTIVES)
def test_setting_reaches_the_objective(run_objective, name):
    objective = name.partition(".")[0]
    assert run_objective(objective, name)[0] != run_objective(objective)[0]


@pytest.mark.parametrize("objective", ["reinforce", "adapt"])
def test_rate_scales_the_learning_rate(run_objective, objective):
    name = f"{objective}.rate"
    expected = [0.02 * (step + 1) / 6 * OBJECTIVES[name] for step in range(2)]  # during warmup
    assert run_objective(objective, name)[1][:2] == pytest.approx(expected)


@pytest.fixture(scope="module")
def get_decoded(tmp_path_factory):
    """Return the model and its tokenized summaries under one setting of `DECODING` or none."""
    rng, words = random.Random(0), [*FILLER, "red", "green", "blue", "pink"]
    pairs = [
        (d, " ".join(rng.choices(words, k=rng.randint(2, 12)))) for d, _ in generate_copy_pairs(400)
    ]

    @cache
    def train_once(name=None):
        overrides = {"coverage": False} | ({name: DECODING[name]} if name else {})
        model = train_variant(tmp_path_factory.mktemp("decoding"), overrides, pairs, steps=50)
        return model, split_summaries(model)

    return train_once


def split_summaries(model, **options):
    summaries = model.summarize_many((document for document, _ in PAIRS), **options)
    return [[word.text.lower() for word in summary.words] for summary in summaries]


@pytest.mark.parametrize("name", DECODING)
def test_setting_reaches_decoding(get_decoded, name):
    assert get_decoded(name)[1] != get_decoded()[1]


@pytest.mark.parametrize("name", ["beam", "draws"])
def test_setting_is_the_option_default(get_decoded, name):
    expected = split_summaries(get_decoded()[0], **{name: DECODING[name]})
    assert get_decoded(name)[1] == expected


def test_no_repeat(get_decoded):
    assert all(len(set(words)) == len(words) for words in get_decoded("no_repeat")[1])


def test_min_length(get_decoded):
    """The minimum is capped at about half of a document's length, so these are doubled."""
    documents = [f"{document} {document}" for document, _ in PAIRS]
    default, constrained = (
        min(len(summary.words) for summary in get_decoded(*names)[0].summarize_many(documents))
        for names in ([], ["min_length"])
    )
    assert default < 9 <= constrained


@pytest.mark.parametrize("name", ["length_ratio", "length_penalty"])
def test_lower_value_shortens_summaries(get_decoded, name):
    assert sum(map(len, get_decoded(name)[1])) < sum(map(len, get_decoded()[1]))


def test_shortlist(get_decoded):
    """A word outside the shortlist can come only from its document, or from a concept of it."""
    model, summaries = get_decoded("shortlist")
    shortlist = model.config.vocabulary.words[: len(SPECIALS) + 8]
    for (document, _), words in zip(PAIRS, summaries, strict=True):
        source = tokenize_words(document).words
        concepts = [concept.word for word in source for concept in model.concepts(word)]
        assert set(words) <= {*shortlist, *source, *concepts}


SWITCHES = [
    "encoder_layers", "attention", "tied_embeddings", "feed_context", "copy", "coverage", "trail",
    "hints", "countdown", "optimizer", "negatives", "averaging", "beam", "shortlist", "no_repeat",
    "concepts.enabled", "concepts.candidates", "concepts.selection", "topics.enabled",
    "topics.frozen", "topics.blend", "topics.in_context",
]  # fmt: skip
# Each switch is on in its own 4 of 8 runs, never the first: any two are then seen all four ways.
RUNS = dict(zip(SWITCHES, itertools.combinations(range(1, 8), 4), strict=False))


def test_runs_cover_every_pair_of_switches():
    for first, second in itertools.combinations(RUNS.values(), 2):
        assert len({(run in first, run in second) for run in range(8)}) == 4


@pytest.mark.parametrize("run", range(8))
def test_pairwise_combination_round_trip(run, tmp_path):
    values = TRAINING | DECODING
    train_variant(tmp_path, {n: values[n] for n, runs in RUNS.items() if run in runs}, steps=3)
    for exact in (False, True):
        assert gistmill.load(tmp_path, exact=exact).summarize(PAIRS[0][0]).words
