"""Deduplicate traced graphs, and move their weight quantization into `prepare.onnx`.

ONNX Runtime's constant folding would hold every intermediate value: many times the model.
"""

import hashlib
from collections.abc import Collection, Iterable, Mapping

import onnx
from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, helper

from gistmill.engines.onnx import run_prepare_graph
from gistmill.export.quantization import quantize_graph
from gistmill.runtime.int8_nodes import RUNTIME_DOMAIN
from gistmill.storage.format_v1 import WEIGHTS_FILE
from gistmill.storage.model_config import Graph
from gistmill.storage.weights import Weights


def _rename_by_content(nodes: Iterable[NodeProto], outputs: Collection[str]) -> dict[str, str]:
    """Name each value by a hash of its computation, so that equal values share a name."""
    names: dict[str, str] = {}
    for node in nodes:
        node.input[:] = [names.get(name, name) for name in node.input]
        node.ClearField("name")
        node.ClearField("doc_string")
        signature = node.op_type, *node.input, *(a.SerializeToString() for a in node.attribute)
        for index, name in enumerate(node.output):
            if name not in outputs:
                digest = hashlib.blake2b(
                    repr((signature, index, len(node.output))).encode(), digest_size=6
                )
                node.output[index] = digest.hexdigest()
                names[name] = node.input[0] if node.op_type == "Identity" else node.output[index]
    return names


def _prune_nodes(
    nodes: list[NodeProto], outputs: Iterable[str], given: Collection[str]
) -> list[NodeProto]:
    """Return the distinct `nodes` that compute `outputs` from `given`."""
    missing, kept = set(outputs), []
    for node in reversed({tuple(node.output): node for node in nodes}.values()):
        if not missing.isdisjoint(node.output):
            missing.update(name for name in node.input if name not in given)
            kept.append(node)
    return kept[::-1]


def _find_used_weights(nodes: list[NodeProto], weights: Weights) -> list[str]:
    return sorted(weights.keys() & {name for node in nodes for name in node.input})


def _serialize_graph(template: ModelProto, graph: onnx.GraphProto) -> bytes:
    opsets = [*template.opset_import, helper.make_opsetid(RUNTIME_DOMAIN, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=template.ir_version)
    data: bytes = model.SerializeToString()
    return data


def _get_dtype(name: str, weights: Weights) -> int:
    return helper.np_dtype_to_tensor_dtype(weights[name].dtype)


def _build_prepare_graph(
    template: ModelProto, nodes: list[NodeProto], matrices: list[str], weights: Weights
) -> Graph:
    nodes = _prune_nodes(nodes, matrices, ())
    used = _find_used_weights(nodes, weights)
    inputs = [
        helper.make_tensor_value_info(n, _get_dtype(n, weights), weights[n].shape) for n in used
    ]
    outputs = [ValueInfoProto(name=name) for name in matrices]
    return Graph(
        _serialize_graph(template, helper.make_graph(nodes, "gistmill", inputs, outputs)), used
    )


def _build_external_graph(model: ModelProto, nodes: list[NodeProto], weights: Weights) -> Graph:
    """Return a graph whose `weights` are external references."""
    nodes = _prune_nodes(nodes, (value.name for value in model.graph.output), weights)
    used, references = _find_used_weights(nodes, weights), []
    for name in used:
        reference = TensorProto(
            name=name, data_type=_get_dtype(name, weights), dims=weights[name].shape
        )
        reference.data_location = TensorProto.EXTERNAL
        reference.external_data.add(key="location", value=WEIGHTS_FILE)
        references.append(reference)
    inputs = [value for value in model.graph.input if value.name not in weights]
    graph = helper.make_graph(nodes, "gistmill", inputs, model.graph.output, references)
    return Graph(_serialize_graph(model, graph), used)


def build_graphs(
    models: Mapping[str, ModelProto], weights: Weights, use_rotation: bool
) -> dict[str, Graph]:
    """Return the stored graphs for the traced `models`, whose inputs include `weights`."""
    nodes: dict[str, list[NodeProto]] = {}
    matrices: set[str] = set()
    for name, model in models.items():
        nodes[name], graph_matrices = quantize_graph(model, weights, use_rotation)
        names = _rename_by_content(nodes[name], {value.name for value in model.graph.output})
        matrices.update(names[matrix] for matrix in graph_matrices)
    all_nodes = [node for graph_nodes in nodes.values() for node in graph_nodes]
    prepare_graph = _build_prepare_graph(model, all_nodes, sorted(matrices), weights)
    weights = weights | run_prepare_graph(prepare_graph, weights)
    return {"prepare": prepare_graph} | {
        n: _build_external_graph(models[n], nodes[n], weights) for n in models
    }
