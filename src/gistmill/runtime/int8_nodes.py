"""Build ONNX nodes that multiply in 8 bits."""

from typing import Any, NamedTuple

import numpy as np
from onnx import NodeProto, helper, numpy_helper

from gistmill.arrays import Floats

RUNTIME_DOMAIN = "com.microsoft"
_MIN_PEAK = 1e-20


class QuantizedRows(NamedTuple):
    """Rows in uint8, from -`limit` to `limit` around the zero point `limit + 1`."""

    values: str
    peaks: str
    """The magnitude that `limit` stands for in each row."""
    limit: int


class NodeBuilder:
    """Collects `nodes`. An input is the name of a value, or else a constant."""

    name_prefix = "value"
    """Distinguishes the values of builders that add to the same graph."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []

    def add_constant(self, value: object) -> str:
        """Return the name of a new constant. Its floats have 32 bits."""
        array = np.asarray(value)
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        return self._store_constant(array)

    def _store_constant(self, array: np.ndarray) -> str:
        return self.add_node("Constant", value=numpy_helper.from_array(array))

    def add_node(self, op_type: str, *inputs: object, **attributes: Any) -> str:
        """Append a node, and return the name of its output."""
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        output = f"{self.name_prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def add_alias(self, value: str, name: str) -> None:
        """Give `value` the additional `name`."""
        self.nodes.append(helper.make_node("Identity", [value], [name]))

    def rotate_rows(self, rows: str, rotation: Floats) -> str:
        """Multiply each block of features of `rows` by `rotation`.

        A Hadamard matrix spreads outlier features, which would take most of the int8 range.
        """
        blocks = self.add_node("Reshape", rows, [-1, len(rotation)])
        blocks = self.add_node("MatMul", blocks, rotation)
        return self.add_node("Reshape", blocks, self.add_node("Shape", rows))

    def quantize_rows(self, rows: str, limit: int = 127) -> QuantizedRows:
        """Each of `rows` has its own scale, so none depends on its batch."""
        peaks = self.add_node("ReduceMax", self.add_node("Abs", rows), [-1])
        peaks = self.add_node("Add", peaks, _MIN_PEAK)
        normalized = self.add_node("Div", rows, peaks)
        values = self.add_node("QuantizeLinear", normalized, 1 / limit, np.uint8(limit + 1))
        return QuantizedRows(values, peaks, limit)

    def multiply_integers(
        self, rows: str, unit: float, zero_point: int, matrix: object, scales: object
    ) -> str:
        """Return `unit * (rows - zero_point) @ matrix * scales`, for uint8 rows and int8 matrix."""
        inputs = rows, matrix, unit, scales, np.uint8(zero_point)
        return self.add_node("MatMulIntegerToFloat", *inputs, domain=RUNTIME_DOMAIN)

    def multiply_rows(self, rows: QuantizedRows, matrix: object, scales: object) -> str:
        """Return the float product of `rows` and the int8 `matrix`, whose columns have `scales`."""
        product = self.multiply_integers(
            rows.values, 1 / rows.limit, rows.limit + 1, matrix, scales
        )
        return self.add_node("Mul", product, rows.peaks)
