import functools
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch

import gistmill
from gistmill.decoding.engine import SearchBatch
from gistmill.decoding.sampling import sample_hypotheses
from gistmill.engines import onnx
from gistmill.engines.onnx import OnnxEngine
from gistmill.engines.pytorch import TorchEngine
from gistmill.export.onnx_export import export_graphs
from gistmill.network.summarizer import create_network
from gistmill.preprocessing.features import DecoderStepInputs
from gistmill.storage.model_config import ModelConfig, StoredModel
from gistmill.text.vocabulary import Vocabulary
from support.networks import build_encoder_inputs, build_tiny_settings, create_random_network
from support.synthetic import generate_copy_pairs
from support.variants import VARIANTS, build_document_batch

VOCABULARY = Vocabulary.build(["w" * length for length in range(1, 30)], {})
KNOWN_ID_COUNT = 28


@functools.cache
def create_engines(**overrides):
    """The graphs come from an untrained network and the weights from another, as in training."""
    torch.manual_seed(0)
    settings = build_tiny_settings(shortlist=17, **overrides)
    config = ModelConfig(settings=settings, lengths=None, vocabulary=VOCABULARY)
    weights = create_random_network(settings, len(VOCABULARY), 0.15).export_weights()
    graphs = export_graphs(create_network(config), config.shortlist_size)
    return (
        OnnxEngine(StoredModel(config, graphs, weights)),
        TorchEngine(create_network(config, weights), config.shortlist_size),
    )


def generate_source_ids(document_count, length):
    ids = np.random.default_rng(length).integers(3, 32, (document_count, length))
    ids[0, length // 2 + 1 :] = -1
    return ids


def build_inputs(engine, source_ids):
    return build_encoder_inputs(source_ids, engine.settings, engine.shortlist_size, KNOWN_ID_COUNT)


def run_steps(engine, source_ids, beam_size, top_count=None):
    """Return the top probabilities and ids [3, D, K, `top_count`] after random histories.

    By default, `top_count` covers every extended id.
    """
    rng, inputs, steps = np.random.default_rng(1), build_inputs(engine, source_ids), []
    top_count = top_count or engine.shortlist_size + inputs.document_token_ids.shape[1]
    memory, state = engine.encode(inputs)
    state = {name: value[:, [0] * beam_size] for name, value in state.items()}
    for _ in range(3):
        recent = rng.integers(3, 9, (1, beam_size, 3)).repeat(len(source_ids), 0)
        step_inputs = DecoderStepInputs(recent[..., 0].copy(), recent, recent[..., 1].copy())
        *top, state = engine.step(memory, state, step_inputs, 0 * recent[..., :2], top_count)
        steps.append(top)
    return tuple(map(np.array, zip(*steps, strict=True)))


@pytest.mark.parametrize("overrides", [*VARIANTS, {"copy": False}], ids=str)
@pytest.mark.parametrize(("count", "length", "beam_size"), [(1, 1, 1), (3, 17, 5), (2, 203, 2)])
def test_top_tokens_match_pytorch(overrides, count, length, beam_size):
    onnx_engine, torch_engine = create_engines(**overrides)
    source_ids = generate_source_ids(count, length)
    actual, actual_ids = run_steps(onnx_engine, source_ids, beam_size, beam_size + 1)
    expected, expected_ids = run_steps(torch_engine, source_ids, beam_size)
    np.testing.assert_allclose(actual, expected[..., : beam_size + 1], rtol=0.06, atol=2e-3)
    # Rounding reorders near ties, so each id is compared by the probability that PyTorch gives it.
    expected_by_id = np.take_along_axis(expected, expected_ids.argsort(-1), -1)
    expected = np.take_along_axis(expected_by_id, actual_ids, -1)
    np.testing.assert_allclose(actual, expected, rtol=0.06, atol=2e-3)


@pytest.mark.parametrize("overrides", VARIANTS, ids=str)
@pytest.mark.parametrize("beam_size", [1, 4])
def test_step_batch_invariance(overrides, beam_size):
    engine, source_ids = create_engines(**overrides)[0], generate_source_ids(7, 32)
    batched = np.array(run_steps(engine, source_ids, beam_size, beam_size + 1))
    for row in range(7):
        single = run_steps(engine, source_ids[[row]], beam_size, beam_size + 1)
        np.testing.assert_array_equal(single, batched[:, :, [row]])


def sample_summaries(engine, source_ids):
    inputs, count = build_inputs(engine, source_ids), len(source_ids)
    batch = SearchBatch(inputs, np.full(count, 4), np.full(count, 12))
    return sample_hypotheses(engine, batch, engine.encode(inputs), 8)


def test_sampling_batch_invariance():
    engine, source_ids = create_engines()[0], generate_source_ids(7, 32)
    expected = [sample_summaries(engine, source_ids[[row]])[0] for row in range(7)]
    assert sample_summaries(engine, source_ids) == expected


def test_samples_with_equal_prefixes_share_a_hypothesis():
    engine = create_engines()[0]
    with patch.object(engine, "step", wraps=engine.step) as step:
        sample_summaries(engine, generate_source_ids(7, 32))
    hypothesis_counts = [call.args[2].ids.shape[1] for call in step.call_args_list]
    assert (min(hypothesis_counts), max(hypothesis_counts)) == (2, 8)


def test_summaries_match_exact(copy_task_model):
    texts = [document for document, _ in generate_copy_pairs(40, seed=5)]
    exact_model = gistmill.load(copy_task_model.directory, exact=True)
    assert list(copy_task_model.summarize_many(texts)) == list(exact_model.summarize_many(texts))


def test_large_model_opens_its_graphs_on_first_use(monkeypatch):
    directory = Path(__file__).parents[1] / "fixtures/format1/bart"
    text, _ = generate_copy_pairs(1)[0]
    expected = gistmill.load(directory).summarize(text).as_dict(explain=True)
    monkeypatch.setattr(onnx, "_LARGE_MODEL_BYTES", 0)
    with patch.object(onnx, "open_session", wraps=onnx.open_session) as open_session:
        model = gistmill.load(directory)
        assert open_session.call_count == 1  # of the graph that prepares the weights
        assert model.summarize(text).as_dict(explain=True) == expected
        assert open_session.call_count == 4


@pytest.mark.parametrize(("is_wide", "expected_width"), [(False, 160), (True, 256)])
def test_engine_chooses_the_bucket_width(is_wide, expected_width):
    model = gistmill.load("article-fast")
    model.pipeline.engine.prefers_wide_buckets = is_wide
    batch = build_document_batch(model, "The river rose again. " * 30)
    assert batch.inputs.ids.shape[1] == expected_width
