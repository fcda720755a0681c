"""Export `encode`, `step`, `explain` and any heads as graphs. They refer to weights by name."""

import io
import warnings
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from gistmill.export.cache_quantization import quantize_cache_outputs, read_quantized_cache
from gistmill.export.graph_builder import build_graphs
from gistmill.network.backbones.base import Tensors
from gistmill.network.backbones.transformer import TransformerBackbone
from gistmill.network.decoding import ShortlistDecoder
from gistmill.network.mixture import MixtureInputs
from gistmill.network.summarizer import Summarizer
from gistmill.preprocessing.features import RECENT_TOKEN_COUNT, DecoderStepInputs, EncoderInputs
from gistmill.preprocessing.scoring_inputs import ScoringInputs
from gistmill.storage import format_v1 as v1
from gistmill.storage.model_config import Graph
from gistmill.storage.weights import Weights

_OPSET = 18


class _TracedFunction(nn.Module):
    """A function of named tensors, as a module whose parameters keep the network's names."""

    def __init__(
        self, network: Summarizer, function: Callable[[Tensors], Tensors], names: list[str]
    ) -> None:
        super().__init__()
        for name, child in network.named_children():
            self.add_module(name, child)
        self._function, self._names = function, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._function(dict(zip(self._names, inputs, strict=True))).values())


def _add_prefix(prefix: str, tensors: Tensors) -> Tensors:
    return {prefix + name: value for name, value in tensors.items()}


def _select_prefix(prefix: str, tensors: Tensors) -> Tensors:
    return {n.removeprefix(prefix): value for n, value in tensors.items() if n.startswith(prefix)}


def _trace_graph(
    network: Summarizer,
    function: Callable[[Tensors], Tensors],
    example: Tensors,
    sizes: dict[str, int],
) -> onnx.ModelProto:
    """An axis of `example` is dynamic if its size is one of `sizes`."""
    axis_names = {size: name for name, size in sizes.items()}
    dynamic_axes = {
        name: {
            axis: axis_names[size] for axis, size in enumerate(value.shape) if size in axis_names
        }
        for name, value in example.items()
    }
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but it takes under a second, which matters within a
        # budget of minutes, and it keeps an LSTM's sequence length dynamic.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _TracedFunction(network, function, list(example)),
            tuple(example.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(function(example)),
            dynamic_axes=dynamic_axes,
            opset_version=_OPSET,
            export_params=False,
            keep_initializers_as_inputs=True,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _choose_axis_sizes(network: Summarizer, shortlist_size: int) -> dict[str, int]:
    """Give each dynamic axis an example size that no other axis has."""
    candidates = network.settings.concepts.candidates
    fixed_sizes = {1, RECENT_TOKEN_COUNT, candidates, *network.backbone.fixed_sizes}
    fixed_sizes.update(size for value in network.parameters() for size in value.shape)
    for start in count(2):
        names = "documents", "beam", "bans", "source", "own", "instances", "written"
        sizes = dict(zip(names, count(start), strict=False))
        sizes["columns"] = shortlist_size + sizes["own"]
        if candidates > 1:
            sizes["places"] = candidates * sizes["instances"]
        if len({*sizes.values()} - fixed_sizes) == len(sizes):
            break
    return sizes


def _make_ids(*shape: int) -> Tensor:
    return torch.ones(shape, dtype=torch.long)


def _build_encoder_example(network: Summarizer, sizes: dict[str, int], rows: int) -> EncoderInputs:
    shape = rows, network.settings.concepts.candidates, sizes["instances"]
    ids = (_make_ids(rows, sizes[axis]) for axis in ("source", "source", "own", "instances"))
    theta = torch.ones(rows, network.settings.topics.count)
    return EncoderInputs._make(
        [*ids, _make_ids(*shape), _make_ids(*shape), torch.ones(shape), theta]
    )


def _build_decoder_example(decoder: ShortlistDecoder, sizes: dict[str, int]) -> Tensors:
    network, shape = decoder.network, (sizes["documents"], sizes["beam"])
    memory, state = decoder.encode(_build_encoder_example(network, sizes, shape[0]))
    state = network.backbone.build_example_state(state, sizes["written"])
    example = {v1.MEMORY_PREFIX + name: value.clone() for name, value in memory.items()}
    example |= {
        v1.STATE_PREFIX + n: value.repeat_interleave(shape[1], 1) for n, value in state.items()
    }
    inputs = _make_ids(*shape), _make_ids(*shape, RECENT_TOKEN_COUNT), _make_ids(*shape)
    return example | dict(zip(v1.DECODER_INPUTS, inputs, strict=True))


def _trace_head(network: Summarizer, name: str, sizes: dict[str, int]) -> onnx.ModelProto:
    def run_head(inputs: Tensors) -> Tensors:
        outputs = network.run_head(name, ScoringInputs(*inputs.values()), dict(network.tables))
        return dict(zip(v1.HEAD_GRAPH_OUTPUTS[name], outputs, strict=True))

    ids, numbers, segments = (_make_ids(1, sizes["source"]) for _ in v1.HEAD_INPUTS)
    if name == "select":
        segments = torch.ones(1, sizes["written"], sizes["source"])
    example = dict(zip(v1.HEAD_INPUTS, (ids, numbers, segments), strict=True))
    return _trace_graph(network, run_head, example, sizes)


@torch.no_grad()
def export_graphs(
    network: Summarizer, shortlist_size: int, weights: Weights | None = None
) -> dict[str, Graph]:
    """Return the int8 graphs of `network` for a softmax over `shortlist_size` shared tokens.

    The graphs read stored `weights`, by default those of `network.export_weights`.
    """
    decoder = ShortlistDecoder(network, shortlist_size)

    def encode(inputs: Tensors) -> Tensors:
        memory, state = decoder.encode(EncoderInputs(*inputs.values()))
        return _add_prefix(v1.MEMORY_PREFIX, memory) | _add_prefix(v1.STATE_PREFIX, state)

    def advance(inputs: Tensors) -> tuple[Tensors, MixtureInputs, Tensors]:
        memory, state = (_select_prefix(p, inputs) for p in (v1.MEMORY_PREFIX, v1.STATE_PREFIX))
        step_inputs = DecoderStepInputs(*(inputs[name] for name in v1.DECODER_INPUTS))
        mixture_inputs, state = decoder.advance(memory, state, step_inputs)
        return memory, mixture_inputs, _add_prefix(v1.NEXT_PREFIX + v1.STATE_PREFIX, state)

    def step(inputs: Tensors) -> Tensors:
        _, mixture_inputs, state = advance(inputs)
        top = decoder.select_top_tokens(mixture_inputs, *(inputs[n] for n in v1.STEP_INPUTS))
        return dict(zip(v1.STEP_OUTPUTS, top, strict=True)) | state

    def explain(inputs: Tensors) -> Tensors:
        memory, mixture_inputs, state = advance(inputs)
        fields = decoder.attribute_tokens(
            memory, mixture_inputs, *(inputs[n] for n in v1.EXPLAIN_INPUTS)
        )
        return dict(zip(v1.EXPLAIN_OUTPUTS, fields, strict=True)) | state

    sizes = _choose_axis_sizes(network, shortlist_size)
    shared, shape = _build_decoder_example(decoder, sizes), (sizes["documents"], sizes["beam"])
    specifications: Sequence[tuple[Any, Tensors, Sequence[str], Sequence[Tensor]]] = (
        (encode, {}, v1.ENCODE_INPUTS, _build_encoder_example(network, sizes, 1)),
        (step, shared, v1.STEP_INPUTS, (_make_ids(*shape, sizes["bans"]), _make_ids())),
        (explain, shared, v1.EXPLAIN_INPUTS, (_make_ids(*shape), _make_ids(*shape))),
    )
    graphs = {
        function.__name__: _trace_graph(
            network, function, named | dict(zip(names, values, strict=True)), sizes
        )
        for function, named, names, values in specifications
    }
    if isinstance(network.backbone, TransformerBackbone):
        declarations = quantize_cache_outputs(graphs["encode"].graph)
        for name in ("step", "explain"):
            read_quantized_cache(graphs[name].graph, declarations)
    if network.heads is not None:
        graphs |= {name: _trace_head(network, name, sizes) for name in v1.HEAD_GRAPH_OUTPUTS}
    return build_graphs(graphs, weights or network.export_weights(), network.backbone.is_pretrained)
