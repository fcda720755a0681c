"""Rewrite an exported graph to multiply in 8 bits, reading its weights from the model directory."""

import math

from onnx import ModelProto, NodeProto, TensorProto, helper

from gistmill.runtime.int8_nodes import RUNTIME_DOMAIN, NodeBuilder
from gistmill.storage.weights import (
    HADAMARD_SIZE,
    PRODUCT_RANGE,
    ROTATED_SCALE,
    SCALE,
    Weights,
    build_hadamard_matrix,
)


class _Rewriter(NodeBuilder):
    def __init__(self, weights: Weights, use_rotation: bool) -> None:
        super().__init__()
        self.matrices: set[str] = set()
        """The values that are weights in 8 bits, or their scales."""
        self._weights = weights
        self._constant = set(weights)
        self._widths = {name: value.shape[-1] for name, value in weights.items() if use_rotation}
        """The input size of each matrix to rotate."""
        self._rotated_names: dict[str, str] = {}
        """The stored name of each transposed weight that is stored rotated."""
        self._untransposed: dict[str, str] = {}
        """The input of each transposition of a constant."""

    def _quantize_matrix(self, weight: str, permutation: list[int]) -> tuple[str, str]:
        """Return `weight` [..., outputs, inputs] transposed and in int8, and a scale per output.

        Transposing last keeps each output's floats contiguous, which loads several times faster.
        """
        ends = (self.add_node(op, weight, [-1], keepdims=0) for op in ("ReduceMin", "ReduceMax"))
        peak = self.add_node("Max", *(self.add_node("Abs", end) for end in ends), 1e-20)
        scale = self.add_node("Div", peak, float(PRODUCT_RANGE))
        flat = self.add_node("Reshape", scale, [-1])
        zeros = self.add_node("Cast", self.add_node("Sub", flat, flat), to=TensorProto.INT8)
        quantized = self.add_node("QuantizeLinear", weight, flat, zeros, axis=-2)
        names = self.add_node("Transpose", quantized, perm=permutation), scale
        self.matrices.update(names)
        return names

    def _rewrite_matmul(self, node: NodeProto) -> None:
        """Rotating both factors by a Hadamard matrix leaves their product unchanged."""
        rows, matrix = node.input
        size = math.gcd(self._widths.get(matrix, 1), HADAMARD_SIZE)
        signs = build_hadamard_matrix(size)
        quantized = self.quantize_rows(self.rotate_rows(rows, signs) if size > 1 else rows)
        if weight := self._rotated_names.get(matrix):
            scale = weight + ROTATED_SCALE
        else:
            weight = self._untransposed.get(matrix) or self.add_node("Transpose", matrix)
            weight = self.rotate_rows(weight, signs / size) if size > 1 else weight
            weight, scale = self._quantize_matrix(weight, [1, 0])
        self.add_alias(self.multiply_rows(quantized, weight, scale), node.output[0])

    def _rewrite_lstm(self, node: NodeProto) -> None:
        inputs = [*node.input, *[""] * (8 - len(node.input))]
        for index in (1, 2):
            inputs[index], scale = self._quantize_matrix(inputs[index], [0, 2, 1])
            zero = self.add_node("Cast", self.add_node("Sub", scale, scale), to=TensorProto.INT8)
            inputs += [scale, zero]
        lstm = helper.make_node("DynamicQuantizeLSTM", inputs, node.output, domain=RUNTIME_DOMAIN)
        lstm.attribute.extend(node.attribute)
        self.nodes.append(lstm)

    def _dequantize(self, name: str, selection: NodeProto | None = None) -> str:
        """Return the stored weight `name` as floats, or only the rows that `selection` selects."""
        parts = [part for part in (name, name + SCALE) if part in self._weights]
        if selection is not None:
            options = {a.name: helper.get_attribute_value(a) for a in selection.attribute}
            parts = [
                self.add_node(selection.op_type, part, *selection.input[1:], **options)
                for part in parts
            ]
        parts = [self.add_node("Cast", part, to=TensorProto.FLOAT) for part in parts]
        return self.add_node("Mul", *parts) if len(parts) > 1 else parts[0]

    def rewrite_node(self, node: NodeProto) -> None:
        constant = [name in self._constant for name in node.input]
        if all(constant):
            self._constant.update(node.output)
        if node.op_type == "Transpose" and node.input[0] + ROTATED_SCALE in self._weights:
            self._rotated_names[node.output[0]] = node.input[0]
            self._widths[node.output[0]] = len(self._weights[node.input[0]])
            return
        if node.op_type in ("Slice", "Transpose") and node.input[0] in self._widths:
            self._widths[node.output[0]] = self._widths[node.input[0]]
        if node.op_type in ("Gather", "Slice") and node.input[0] in self._weights:
            self.add_alias(self._dequantize(node.input[0], node), node.output[0])
            return
        for index, name in enumerate(node.input):
            if name in self._weights:
                node.input[index] = self._dequantize(name)
        if node.op_type == "Transpose" and all(constant):
            self._untransposed[node.output[0]] = node.input[0]
        if node.op_type == "MatMul" and constant == [False, True]:
            self._rewrite_matmul(node)
        elif node.op_type == "LSTM":
            self._rewrite_lstm(node)
        else:
            self.nodes.append(node)


def quantize_graph(
    model: ModelProto, weights: Weights, use_rotation: bool
) -> tuple[list[NodeProto], set[str]]:
    """Return int8 nodes for `model`, whose inputs include `weights`, and its matrices' names."""
    rewriter = _Rewriter(weights, use_rotation)
    for node in model.graph.node:
        rewriter.rewrite_node(node)
    return rewriter.nodes, rewriter.matrices
