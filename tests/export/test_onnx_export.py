from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
import torch

import gistmill
from gistmill.config.generation import GenerationOptions
from gistmill.config.transformer import TransformerConfig, TransformerStackConfig
from gistmill.decoding.engine import SearchBatch
from gistmill.document.parsing import parse_text
from gistmill.export.onnx_export import export_graphs
from gistmill.network.backbones.lstm import LstmBackbone
from gistmill.network.backbones.transformer import TransformerBackbone
from gistmill.network.summarizer import create_network
from gistmill.storage.model_config import StoredModel
from gistmill.storage.model_directory import read_model, write_model
from support.variants import build_document_batch, compute_distributions

FIXTURES = Path(__file__).parents[1] / "fixtures/format1"
DOCUMENT = "So small was, we sued dtsgmmrt, were weather mild all day long."
STACK = TransformerStackConfig(layers=1, heads=2, head_size=8, inner_size=24, positions=128)
TRANSFORMER = TransformerConfig(size=16, encoder=STACK, decoder=STACK)
FORCED_START_TRANSFORMER = msgspec.structs.replace(TRANSFORMER, start_token_count=3)


def load_graph(model, name):
    return onnx.load(model.directory / f"{name}.onnx", load_external_data=False).graph


@pytest.mark.parametrize(
    ("name", "operator"), [("encode", "DynamicQuantizeLSTM"), ("step", "MatMulIntegerToFloat")]
)
def test_graph_uses_int8_operator(copy_task_model, name, operator):
    assert operator in {node.op_type for node in load_graph(copy_task_model, name).node}


@pytest.mark.parametrize("name", ["encode", "step"])
def test_graph_holds_no_weights(copy_task_model, name):
    assert not any(weight.raw_data for weight in load_graph(copy_task_model, name).initializer)


def test_graphs_do_not_depend_on_weight_values():
    """`support.graph_cache` relies on this."""
    config = read_model(FIXTURES / "lstm").config
    first, second = (export_graphs(create_network(config), config.shortlist_size) for _ in range(2))
    assert first == second


@pytest.fixture(
    scope="module",
    params=[("lstm", TRANSFORMER), ("t5", FORCED_START_TRANSFORMER), ("t5", None)],
    ids=["word-transformer", "subword-transformer", "subword-lstm"],
)
def random_model(request, tmp_path_factory):
    """A saved model with a fixture's tokenizer, concepts and topics, and a new random backbone."""
    torch.manual_seed(0)
    (name, transformer), directory = request.param, tmp_path_factory.mktemp("random_model")
    config = replace(read_model(FIXTURES / name).config, transformer=transformer, pretrained=None)
    config = replace(config, settings=config.settings.apply_overrides({"guard": "off"}))
    network = create_network(config)
    assert type(network.backbone) is (TransformerBackbone if transformer else LstmBackbone)
    if transformer:
        torch.nn.init.normal_(network.backbone.opening)
        if network.backbone.countdown is not None:
            torch.nn.init.normal_(network.backbone.countdown.weight)
    graphs = export_graphs(network, config.shortlist_size)
    write_model(directory, StoredModel(config, graphs, network.export_weights()))
    return directory, config


def test_independent_parts_round_trip(random_model):
    directory, expected = random_model
    config = gistmill.load(directory).config
    assert (config.transformer, config.pretrained) == (expected.transformer, None)
    assert (config.subwords is None) == (expected.subwords is None)
    assert config.token_count == expected.token_count


@pytest.mark.parametrize("exact", [False, True])
def test_independent_parts_summarize(random_model, exact):
    summary = gistmill.load(random_model[0], exact=exact).summarize(DOCUMENT)
    assert summary.text
    assert summary.ending in ("model", "sentence", "phrase")
    assert "".join(word.text for word in summary.words) == "".join(summary.text.split())


def test_independent_parts_engine_parity(random_model):
    models = (gistmill.load(random_model[0], exact=exact) for exact in (False, True))
    actual, expected = (
        compute_distributions(m.pipeline.engine, build_document_batch(m, DOCUMENT), [5, 9, 7, 5])
        for m in models
    )
    np.testing.assert_allclose(actual, expected, rtol=0.06, atol=1e-4)


@pytest.mark.parametrize("beam_size", [1, 3])
def test_independent_parts_batch_invariance(random_model, beam_size):
    generator = gistmill.load(random_model[0]).pipeline.generator
    options = GenerationOptions(beam=beam_size)
    documents = [
        generator.prepare_document(parse_text(DOCUMENT[start:]), options) for start in (0, 9, 30)
    ]

    def generate_hypotheses(chosen):
        inputs, _ = generator.tokenizer.build_encoder_inputs([d.source for d in chosen], 80)
        lengths = np.full(len(chosen), 5)
        return generator.engine.generate(SearchBatch(inputs, lengths, lengths), options)

    assert generate_hypotheses(documents) == [generate_hypotheses([d])[0] for d in documents]


def test_only_transformer_memory_is_int8(random_model):
    model = gistmill.load(random_model[0])
    memory, _ = model.pipeline.engine.encode(build_document_batch(model, DOCUMENT).inputs)
    expected = {"memory.keys0", "memory.values0"} if model.config.transformer else set()
    assert {name for name, value in memory.items() if value.dtype == np.int8} == expected


def test_encoder_graph_reads_no_decoder_matrix_of_the_step_graph(random_model):
    graphs = read_model(random_model[0]).graphs
    shared_names = set(graphs["encode"].weight_names) & set(graphs["step"].weight_names)
    assert [name for name in shared_names if not name.startswith(("tables.", "backbone."))] == []
