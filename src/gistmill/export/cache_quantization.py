"""Rewrite traced graphs to keep a Transformer's cross-attention cache in int8.

Every step reads the whole cache, which in float32 is the largest part of a batch's memory. Each
feature of each head is scaled to its range over the document. The other factor of a product has
7 bits, because without VNNI, x86 adds two products in 16 bits.
"""

import re
from collections.abc import MutableSequence

import numpy as np
from onnx import GraphProto, TensorProto, ValueInfoProto, helper

from gistmill.runtime.int8_nodes import NodeBuilder
from gistmill.storage.format_v1 import MEMORY_PREFIX

_CACHE_NAME = re.compile(re.escape(MEMORY_PREFIX) + r"(keys|values)\d+")
_SCALE, _OFFSET = "_scale", "_offset"
_CACHE_LIMIT, _QUERY_LIMIT = 127, 63


class _CacheRewriter(NodeBuilder):
    name_prefix = "cache"

    def quantize_cache(self, cache: str, name: str) -> dict[str, str]:
        """Return the values that replace `cache` [D, H, S, size], by their names after `name`."""
        cache = self._transpose(cache)  # ONNX Runtime reduces the last axis ten times faster
        low, high = (self.add_node(op, cache, [-1]) for op in ("ReduceMin", "ReduceMax"))
        offset = self.add_node("Mul", self.add_node("Add", high, low), 0.5)
        scale = self.add_node("Div", self.add_node("Sub", high, offset), float(_CACHE_LIMIT))
        scale = self.add_node("Max", scale, 1e-20)
        scaled = self.add_node("Div", self.add_node("Sub", cache, offset), scale)
        values = self.add_node("QuantizeLinear", scaled, 1.0, np.int8(0))
        scales = {name + _SCALE: self._transpose(scale)}
        if name.startswith(MEMORY_PREFIX + "keys"):  # softmax ignores what their offset adds
            return {name: values, **scales}
        return {name: self._transpose(values), **scales, name + _OFFSET: self._transpose(offset)}

    def _transpose(self, value: str) -> str:
        return self.add_node("Transpose", value, perm=[0, 1, 3, 2])

    def multiply_keys(self, queries: str, keys: str) -> str:
        rows = self.quantize_rows(self.add_node("Mul", queries, keys + _SCALE), _QUERY_LIMIT)
        return self.multiply_rows(rows, keys, 1.0)

    def multiply_values(self, weights: str, values: str) -> str:
        """Most attention `weights` round to 0 in 7 bits, so a second product adds the residual."""
        unit, zero_point = 1 / _CACHE_LIMIT, _QUERY_LIMIT + 1
        residual_unit = unit / (2 * _QUERY_LIMIT)
        coarse = self.add_node("QuantizeLinear", weights, unit, np.uint8(0))
        residual = self.add_node("Sub", weights, self.add_node("DequantizeLinear", coarse, unit))
        fine = self.add_node("QuantizeLinear", residual, residual_unit, np.uint8(zero_point))
        total = self.add_node(
            "Add",
            self.multiply_integers(coarse, unit, 0, values, 1.0),
            self.multiply_integers(fine, residual_unit, zero_point, values, 1.0),
        )
        return self.add_node("Add", self.add_node("Mul", total, values + _SCALE), values + _OFFSET)


def _declare_values(names: list[str]) -> list[ValueInfoProto]:
    return [
        helper.make_tensor_value_info(
            name, TensorProto.INT8 if _CACHE_NAME.fullmatch(name) else TensorProto.FLOAT, None
        )
        for name in names
    ]


def quantize_cache_outputs(graph: GraphProto) -> list[ValueInfoProto]:
    """Make the encoder's `graph` output an int8 cache. Returns the outputs that hold it."""
    rewriter, names = _CacheRewriter(), []
    originals = {v.name: f"{v.name}.float" for v in graph.output if _CACHE_NAME.fullmatch(v.name)}
    for node in graph.node:
        node.input[:] = [originals.get(name, name) for name in node.input]
        node.output[:] = [originals.get(name, name) for name in node.output]
    for cache, original in originals.items():
        for name, value in rewriter.quantize_cache(original, cache).items():
            rewriter.add_alias(value, name)
            names.append(name)
    graph.node.extend(rewriter.nodes)
    declarations = _declare_values(names)
    _replace_caches(graph.output, declarations)
    return declarations


def read_quantized_cache(graph: GraphProto, declarations: list[ValueInfoProto]) -> None:
    """Make a decoder's `graph` read the `declarations` of `quantize_cache_outputs`."""
    rewriter = _CacheRewriter()
    transposed_keys: dict[str, str] = {}
    for node in graph.node:
        if node.op_type == "Transpose" and _CACHE_NAME.fullmatch(node.input[0]):
            transposed_keys[node.output[0]] = node.input[0]
        elif node.op_type == "MatMul" and node.input[1] in transposed_keys:
            scores = rewriter.multiply_keys(node.input[0], transposed_keys[node.input[1]])
            rewriter.add_alias(scores, node.output[0])
        elif node.op_type == "MatMul" and _CACHE_NAME.fullmatch(node.input[1]):
            rewriter.add_alias(rewriter.multiply_values(*node.input), node.output[0])
        else:
            rewriter.nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(rewriter.nodes)
    _replace_caches(graph.input, declarations)


def _replace_caches(values: MutableSequence[ValueInfoProto], new: list[ValueInfoProto]) -> None:
    for value in [value for value in values if _CACHE_NAME.fullmatch(value.name)]:
        values.remove(value)
    values.extend(new)
