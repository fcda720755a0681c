"""The GPU engine's searches, on a CPU."""

import functools
import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from gistmill import GistmillError
from gistmill.config.generation import CheckpointGenerationConfig, GenerationOptions
from gistmill.decoding.engine import SearchBatch
from gistmill.engines.cuda import CudaEngine, compute_batch_positions
from gistmill.engines.on_device.loop import GenerationLoop
from gistmill.engines.onnx import OnnxEngine
from gistmill.engines.pytorch import TorchEngine
from gistmill.inference.model import create_pipeline
from gistmill.network.decoding import ShortlistDecoder
from gistmill.network.summarizer import create_network
from gistmill.preprocessing.factory import create_tokenizer
from gistmill.preprocessing.features import EncoderInputs
from gistmill.storage.model_directory import read_model
from gistmill.text.vocabulary import BREAK, END
from gistmill.text.words import tokenize_words
from gistmill.training.objectives.rollouts import Rollouts
from support.student import create_tiny_student

FIXTURES = Path(__file__).parents[1] / "fixtures/format1"
FAMILIES = ["lstm", "student", "t5", "bart"]
DOCUMENTS = [
    json.loads(line)["document"] for line in (FIXTURES / "pairs.jsonl").read_text().splitlines()[:3]
]
GENERATION = CheckpointGenerationConfig(
    start_ids=(2,),
    max_tokens=20,
    forces_eos=False,
    never_stops_early=False,
    repetition_penalty=1.0,
    encoder_no_repeat_ngram_size=0,
    renormalize_logits=False,
    bad_words=(),
    suppress_tokens=(),
    begin_suppress_tokens=(),
    unsupported=(),
)


@functools.cache
def load_model(family):
    return create_tiny_student() if family == "student" else read_model(FIXTURES / family)


@functools.cache
def build_batch(family):
    """Return documents that differ in source length and in each constraint."""
    tokenizer = create_tokenizer(load_model(family).config)
    sources = [tokenizer.encode(tokenize_words(text), 48) for text in DOCUMENTS]
    lengths = np.array([[4, 6, 3], [14, 9, 2], [0, 5, 0]])
    return SearchBatch(tokenizer.build_encoder_inputs(sources, 48)[0], *lengths, np.c_[[5, 6, 7]])


def create_engines(family, generation=None, biases=None, **overrides):
    """Return the GPU engine on a CPU, and the engine that runs the NumPy search."""
    model = load_model(family)
    config = replace(model.config, settings=model.config.settings.apply_overrides(overrides))
    network = create_network(config, model.weights)
    for token_id, bias in (biases or {}).items():
        network.tables["bias"].data[token_id] += bias
    arguments = network, config.shortlist_size, "cpu", generation
    return CudaEngine(*arguments), TorchEngine(*arguments)


def generate_with_step_count(engine, batch, options):
    backbone = engine._decoder.network.backbone
    with patch.object(backbone, "decode_step", wraps=backbone.decode_step) as decode_step:
        return engine.generate(batch, options), decode_step.call_count


def assert_same_search(engines, batch, **options):
    (actual, actual_steps), (expected, expected_steps) = (
        generate_with_step_count(engine, batch, GenerationOptions(**options)) for engine in engines
    )
    assert actual_steps == expected_steps
    assert actual == [
        tuple(
            [(ids, pytest.approx(score, abs=1e-3), ends) for ids, score, ends in hypotheses]
            for hypotheses in generation
        )
        for generation in expected
    ]


@pytest.mark.parametrize("beam_size", [1, 3])
@pytest.mark.parametrize("family", FAMILIES)
def test_hypotheses_match_the_numpy_search(family, beam_size):
    assert_same_search(create_engines(family), build_batch(family), beam=beam_size)


@pytest.mark.parametrize("family", FAMILIES)
def test_samples_match_the_numpy_sampler(family):
    batch = build_batch(family)
    if family == "student":  # Sampling divides rounding errors by the probability of the prefix.
        batch = batch._replace(max_lengths=batch.max_lengths.clip(max=3))
    assert_same_search(create_engines(family), batch, beam=1, draws=5)


@pytest.mark.parametrize("biases", [{END: -50}, {END: 8}, {BREAK: 8}], ids=str)
@pytest.mark.parametrize(
    "overrides",
    [{"no_repeat": 1, "early_stop": True}, {"no_repeat": 2, "early_stop": False}],
    ids=str,
)
def test_default_constraints_match_the_numpy_search(overrides, biases):
    assert_same_search(create_engines("lstm", None, biases, **overrides), build_batch("lstm"))


@pytest.mark.parametrize(
    ("changes", "overrides"),
    [
        ({"forces_eos": True, "start_ids": (2, 9)}, {"early_stop": True, "draws": 3}),
        ({}, {"early_stop": False, "length_penalty": 2.0, "no_repeat": 1}),
        ({"never_stops_early": True}, {"early_stop": False, "length_penalty": 0.7}),
        ({"repetition_penalty": 1.6}, {"beam": 1, "no_repeat": 0}),
        ({"repetition_penalty": 0.7, "renormalize_logits": True}, {"no_repeat": 2}),
        ({"encoder_no_repeat_ngram_size": 2, "repetition_penalty": 2.5}, {}),
    ],
    ids=str,
)
def test_generation_config_matches_the_numpy_search(changes, overrides):
    generation = msgspec.structs.replace(GENERATION, **changes)
    assert_same_search(create_engines("t5", generation, **overrides), build_batch("t5"))


def test_suppressed_tokens_match_the_numpy_search():
    batch, options = build_batch("t5"), GenerationOptions()
    generations = create_engines("t5", GENERATION)[1].generate(batch, options)
    first, second, _ = (generation.hypotheses[0].extended_ids for generation in generations)
    generation = msgspec.structs.replace(
        GENERATION,
        bad_words=(tuple(first[1:3]), tuple(second[2:5])),
        suppress_tokens=(first[-1],),
        begin_suppress_tokens=(second[0],),
    )
    engines = create_engines("t5", generation)
    assert engines[0].generate(batch, options) != generations
    assert_same_search(engines, batch)


@pytest.mark.parametrize("family", FAMILIES)
def test_best_hypothesis_matches_the_onnx_engine(family):
    engines = create_engines(family)[0], OnnxEngine(load_model(family))
    actual, expected = (
        [each.hypotheses[0] for each in engine.generate(build_batch(family), GenerationOptions())]
        for engine in engines
    )
    assert actual == [(ids, pytest.approx(score, abs=0.2), ends) for ids, score, ends in expected]


class TransferRecorder(TorchFunctionMode):
    """Records the calls that would copy between a GPU and the host, or wait for the GPU."""

    NAMES = frozenset(
        "__bool__ __int__ __float__ __index__ __array__ item tolist cpu numpy to tensor as_tensor "  # noqa: SIM905
        "new_tensor nonzero argwhere masked_select unique".split()
    )

    def __init__(self):
        super().__init__()
        self.transfers = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__
        indices = tree_leaves(args[1]) if name in ("__getitem__", "__setitem__") else []
        if name in self.NAMES or any(getattr(i, "dtype", None) == torch.bool for i in indices):
            self.transfers.append(name)
        return function(*args, **kwargs or {})


def run_every_search(family, generation):
    engine, batch = create_engines(family, generation)[0], build_batch(family)
    inputs = EncoderInputs(*map(torch.from_numpy, batch.inputs))
    decoder = ShortlistDecoder(engine._decoder.network, engine.shortlist_size)
    arguments = torch.from_numpy(batch.target_lengths), 4, 2, torch.Generator()
    short_batch = batch._replace(max_lengths=batch.max_lengths.clip(max=4))
    return lambda: (
        engine.generate(short_batch, GenerationOptions(draws=2)),
        Rollouts(decoder, inputs).sample(*arguments).tolist(),
    )


PENALIZED = msgspec.structs.replace(
    GENERATION, repetition_penalty=1.5, encoder_no_repeat_ngram_size=2, bad_words=((8, 9),)
)
DEVICE_CASES = [("lstm", None), ("student", None), ("t5", PENALIZED), ("bart", None)]


@pytest.mark.parametrize(("family", "generation"), DEVICE_CASES, ids=FAMILIES)
def test_only_the_stop_test_reads_the_device(family, generation):
    run_loop, results = GenerationLoop.run, []

    def record_transfers(loop, selector):
        with TransferRecorder() as recorder:
            tokens = run_loop(loop, selector)
        results.append(recorder.transfers == ["__bool__"] * tokens.shape[-1])
        return tokens

    with patch.object(GenerationLoop, "run", record_transfers):
        run_every_search(family, generation)()
    assert results == [True] * 3


class DeviceRecorder(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.devices = set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.devices.update(t.device.type for t in tree_leaves(result) if torch.is_tensor(t))
        return result


@pytest.mark.parametrize(("family", "generation"), DEVICE_CASES, ids=FAMILIES)
def test_no_tensor_is_created_on_the_default_device(family, generation):
    run_searches = run_every_search(family, generation)
    with torch.device("meta"), DeviceRecorder() as recorder:
        run_searches()
    assert recorder.devices == {"cpu"}


@pytest.mark.parametrize("family", ["student", "bart"])
def test_every_step_writes_into_one_cache(family):
    engine = create_engines(family)[0]
    backbone = engine._decoder.network.backbone
    decode_step, addresses = backbone.decode_step, []

    def record_address(*arguments):
        output, state = decode_step(*arguments)
        addresses.append(state["keys0"].data_ptr())
        return output, state

    with patch.object(backbone, "decode_step", record_address):
        engine.generate(build_batch(family), GenerationOptions(beam=3))
    assert len(addresses) > len(set(addresses)) == 1


def test_autocast_scores_are_close_to_float32():
    engine, batch, options = create_engines("bart")[0], build_batch("bart"), GenerationOptions()
    expected = [each.hypotheses[0].log_probability for each in engine.generate(batch, options)]
    engine.autocast_dtype = torch.bfloat16
    actual = [each.hypotheses[0].log_probability for each in engine.generate(batch, options)]
    assert actual != expected
    assert actual == pytest.approx(expected, abs=0.3)


def test_batch_size_grows_with_free_memory():
    network = create_engines("bart")[0]._decoder.network
    sizes = [compute_batch_positions(network, free_bytes) for free_bytes in (0, 10**8, 10**9)]
    assert 1 == sizes[0] < sizes[1] < sizes[2]


def test_missing_gpu_is_an_error():
    with (
        patch("torch.cuda.is_available", return_value=False),
        pytest.raises(GistmillError, match="no CUDA GPU"),
    ):
        create_pipeline(load_model("lstm"), "cuda")
