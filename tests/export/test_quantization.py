import numpy as np
import onnxruntime
from onnx import TensorProto, helper

from gistmill.engines.onnx import run_prepare_graph
from gistmill.export.graph_builder import build_graphs

RNG = np.random.default_rng(0)
WEIGHTS = {"layer": RNG.normal(size=(48, 256)).astype(np.float16)}
INPUTS = np.random.default_rng(1).normal(size=(2, 9, 256)).astype(np.float32)
INPUTS[..., 5] = 100  # an outlier feature


def build_linear_model():
    nodes = [
        helper.make_node("Transpose", ["layer"], ["matrix"]),
        helper.make_node("MatMul", ["x", "matrix"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph(nodes, "linear", [x], [y])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)


def run_int8_matmul(x, use_rotation):
    graphs = build_graphs({"step": build_linear_model()}, WEIGHTS, use_rotation)
    matrices, options = run_prepare_graph(graphs["prepare"], WEIGHTS), onnxruntime.SessionOptions()
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in matrices.values()]
    options.add_external_initializers(list(matrices), values)
    return onnxruntime.InferenceSession(graphs["step"].onnx, options).run(None, {"x": x})[0]


def test_rotation_reduces_outlier_error():
    expected = INPUTS @ WEIGHTS["layer"].T
    plain_error, rotated_error = (
        (run_int8_matmul(INPUTS, use_rotation) - expected).std() / expected.std()
        for use_rotation in (False, True)
    )
    assert rotated_error < 0.6 * plain_error < 0.03


def test_rotation_batch_invariance():
    assert np.array_equal(
        run_int8_matmul(INPUTS[:1, :1], True), run_int8_matmul(INPUTS, True)[:1, :1]
    )


def test_shared_layer_is_quantized_once():
    graphs = build_graphs(
        {"step": build_linear_model(), "explain": build_linear_model()}, WEIGHTS, True
    )
    matrices = run_prepare_graph(graphs["prepare"], WEIGHTS)
    assert sorted(each.dtype.name for each in matrices.values()) == ["float32", "int8"]
    assert graphs["step"].weight_names == graphs["explain"].weight_names == sorted(matrices)
