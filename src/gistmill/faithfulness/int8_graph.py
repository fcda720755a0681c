"""Build an ONNX graph whose linear layers multiply in 8 bits."""

import math

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

from gistmill.arrays import Floats
from gistmill.runtime.int8_nodes import RUNTIME_DOMAIN, NodeBuilder, QuantizedRows
from gistmill.storage.weights import HADAMARD_SIZE, PRODUCT_RANGE, build_hadamard_matrix


class Int8GraphBuilder(NodeBuilder):
    """Builds a whole model, which holds its weights."""

    def __init__(self) -> None:
        super().__init__()
        self._constants: list[TensorProto] = []
        self._quantized_rows: dict[str, QuantizedRows] = {}

    def _store_constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def add_linear(self, rows: str, weight: Floats, bias: Floats) -> str:
        """Return `rows @ weight.T + bias`, with a scale per row and per output.

        A Hadamard rotation of both factors spreads the outlier features over their neighbours.
        """
        size = math.gcd(weight.shape[1], HADAMARD_SIZE)
        rotation = build_hadamard_matrix(size) / math.sqrt(size)
        if rows not in self._quantized_rows:
            self._quantized_rows[rows] = self.quantize_rows(self.rotate_rows(rows, rotation))
        rotated = (weight.reshape(-1, size) @ rotation).reshape(weight.shape)
        scale = (np.abs(rotated).max(axis=1) + 1e-20) / PRODUCT_RANGE
        matrix = np.rint(rotated / scale[:, None]).astype(np.int8).T
        product = self.multiply_rows(self._quantized_rows[rows], matrix, scale)
        return self.add_node("Add", product, bias)

    def serialize_model(self, inputs: list[ValueInfoProto], output: str) -> bytes:
        """Return the ONNX model that computes the float `output` from `inputs`."""
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        graph = helper.make_graph(self.nodes, "graph", inputs, outputs)
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        model.graph.initializer.extend(self._constants)
        return bytes(model.SerializeToString())
