"""The student's backbone and heads, on a tiny model with random weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import gistmill
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.engines.onnx import OnnxEngine
from gistmill.engines.pytorch import TorchEngine
from gistmill.export.onnx_export import export_graphs
from gistmill.inference.scoring import create_passage_scorer
from gistmill.network.backbones.base import DecoderInput, skip_dropout
from gistmill.network.summarizer import create_network
from gistmill.preprocessing.features import gather_recent_ids
from gistmill.preprocessing.scoring_inputs import ScoringInputs, build_verifier_inputs
from gistmill.preprocessing.selection import select_lead
from gistmill.storage.model_directory import write_model
from gistmill.storage.weights import dequantize_weights, quantize_rotated
from support.networks import read_metrics
from support.student import VOCABULARY, create_tiny_student
from support.synthetic import generate_copy_pairs

TEXT = "The weather was mild. Today crowds were small all day long. The mayor flew to Lima."
FINE_TUNING = {"topics.enabled": False, "learning_rate": 0.02, "dropout": 0, "batch_size": 16}


@pytest.fixture(scope="module")
def student():
    return create_tiny_student()


def create_scorers(student):
    engines = OnnxEngine(student), TorchEngine(create_network(student.config, student.weights), 33)
    return [create_passage_scorer(student, engine) for engine in engines]


def read_passage(text):
    return select_lead(Content(parse_text(text)), 1000)


@torch.no_grad()
def decode_in_parallel(network, ids, targets):
    backbone, steps = network.backbone, np.arange(targets.shape[1])
    memory, state = backbone.encode(network.embed(network.tables, ids), ids, skip_dropout)
    recent = torch.from_numpy(gather_recent_ids(targets.numpy(), steps))
    inputs = DecoderInput(
        network.embed(network.tables, recent[..., 0]), recent, 9 - torch.from_numpy(steps)[None]
    )
    return (
        backbone.decode_teacher_forced(memory, state, inputs, skip_dropout),
        memory,
        state,
        inputs,
    )


@torch.no_grad()
def test_steps_equal_teacher_forcing(student):
    network = create_network(student.config, student.weights)
    ids, targets = torch.tensor([[5, 6, 7, 8, 6, 9]]), torch.tensor([[6, 7, 8, 4, 6]])
    expected, memory, state, inputs = decode_in_parallel(network, ids, targets)
    for step in range(targets.shape[1]):
        step_inputs = DecoderInput(*(field[:, step : step + 1] for field in inputs[:3]))
        output, state = network.backbone.decode_step(memory, state, step_inputs)
        for actual, field in zip(output, expected, strict=True):
            torch.testing.assert_close(actual[:, 0], field[:, step])


def test_style_changes_the_decoder_output(student):
    ids, outputs = torch.tensor([[5, 6, 7]]), []
    for style in ("headline", "summary"):
        settings = student.config.settings.apply_overrides({"style": style})
        network = create_network(replace(student.config, settings=settings), student.weights)
        outputs.append(decode_in_parallel(network, ids, ids)[0].hidden)
    assert not torch.allclose(*outputs, atol=1e-3)


def test_int8_heads_match_pytorch(student):
    quantized, exact = create_scorers(student)
    passage = read_passage(TEXT)
    for actual, expected in zip(
        *(s.score_passage(passage) for s in (quantized, exact)), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=0.02)
    pair = passage.words[:5], passage.words[1:4]
    assert quantized.score_support(*pair) == pytest.approx(exact.score_support(*pair), abs=0.03)


def test_sentences_past_the_window_score_zero(student):
    passage = read_passage("The weather was mild. " * 40)
    scores = create_scorers(student)[0].score_passage(passage)
    assert (scores.summary > 0).tolist() == [True] * 26 + [False] * 14
    assert (scores.words > 0).tolist() == [True] * 126 + [False] * 74
    assert scores.headline.sum() == pytest.approx(1)


@torch.no_grad()
def test_padding_does_not_change_the_verifier(student):
    network = create_network(student.config, student.weights)
    pairs = [(["the", "mayor", "flew"], ["mayor"]), (["day"] * 9, ["long", "day"])]
    alone, batched = (
        network.run_head(
            "verify",
            ScoringInputs(*map(torch.from_numpy, build_verifier_inputs(rows, VOCABULARY))),
            dict(network.tables),
        )[0][0]
        for rows in (pairs[:1], pairs)
    )
    torch.testing.assert_close(alone, batched)


@pytest.fixture(scope="module")
def fine_tuned(student, tmp_path_factory):
    """A model that has learned to copy names of several pieces, and a number."""
    start, out = tmp_path_factory.mktemp("student"), tmp_path_factory.mktemp("tuned") / "model"
    write_model(start, student)
    settings = FINE_TUNING | {"source_words": 60}
    pairs = generate_copy_pairs(1500)
    return gistmill.train(pairs, out, start_from=start, settings=settings, steps=250, quiet=True)


def test_fine_tuned_student_copies_words_of_several_pieces(fine_tuned):
    documents, references = zip(*generate_copy_pairs(20, seed=1), strict=True)
    summaries = [summary.text for summary in fine_tuned.summarize_many(documents)]
    pairs = zip(summaries, references, strict=True)
    assert sum(summary.split()[0] == reference.split()[0] for summary, reference in pairs) >= 17
    assert summaries[:3] == [fine_tuned.summarize(document).text for document in documents[:3]]


def test_fine_tuned_student_explains_whole_words(fine_tuned):
    document, _ = generate_copy_pairs(1, seed=2)[0]
    name, verb = fine_tuned.summarize(document).words[:2]
    assert (name.origin, document[slice(*name.source)]) == ("copy", name.text)
    assert (verb.text, verb.origin) == ("visits", "concept")
    assert document[slice(*verb.source)].isalpha()


def test_fine_tuning_drops_the_heads(fine_tuned):
    assert fine_tuned.settings.strategy == "generate"
    assert fine_tuned.pipeline.scorer is None


def test_reinforce_scores_whole_words(fine_tuned, tmp_path):
    references = []

    def record_references(summaries, texts, documents):
        references.extend(texts)
        return [len(summary) / 100 for summary in summaries]

    pairs = generate_copy_pairs(30)
    gistmill.reinforce(fine_tuned, pairs, tmp_path, reward=record_references, steps=1, quiet=True)
    names = {summary.split()[0].lower() for _, summary in pairs}
    assert {text.split()[0].lower() for text in references} <= names
    assert any(text.islower() for text in references)


def test_adapt_trains_the_student(fine_tuned, tmp_path):
    targets = ["Today the weather was mild in Lima."]
    model = gistmill.adapt(
        fine_tuned, generate_copy_pairs(60), tmp_path, to=targets, steps=2, quiet=True
    )
    assert model.config.is_student
    assert [row["step"] for row in read_metrics(model.directory)] == [0, 2]


def test_rotated_storage_gives_the_same_scores_and_weights(student):
    names = [n for n in student.weights if n.endswith(("query.weight", "up.weight"))]
    weights = dict(student.weights)
    for name in names:
        weights |= quantize_rotated(name, weights[name])
    graphs = export_graphs(create_network(student.config), student.config.shortlist_size, weights)
    assert not set(names).intersection(graphs["prepare"].weight_names)
    expected, actual = (
        create_scorers(model)[0].score_passage(read_passage(TEXT)).words
        for model in (student, student._replace(graphs=graphs, weights=weights))
    )
    np.testing.assert_allclose(actual, expected, atol=2e-3)
    restored = dequantize_weights(weights)
    assert restored.keys() == student.weights.keys()
    np.testing.assert_allclose(restored[names[0]], student.weights[names[0]], atol=0.01)
