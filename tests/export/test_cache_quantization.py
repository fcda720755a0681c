import numpy as np
from onnx import TensorProto, helper

from gistmill.export.cache_quantization import quantize_cache_outputs, read_quantized_cache
from gistmill.runtime.int8_nodes import RUNTIME_DOMAIN
from gistmill.runtime.session import open_session

KEYS, VALUES = "memory.keys0", "memory.values0"


def build_graph(nodes, inputs, outputs):
    values = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (inputs, outputs)
    )
    return helper.make_graph(nodes, "attention", *values)


def run_graph(graph, inputs):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    outputs = open_session(model.SerializeToString()).run(None, inputs)
    return dict(zip((value.name for value in graph.output), outputs, strict=True))


def attend_in_int8(queries, keys, values, weights):
    """Return `queries @ keys.mT` up to a constant per row, and `weights @ values`."""
    nodes = [
        helper.make_node("Identity", ["k"], [KEYS]),
        helper.make_node("Identity", ["v"], [VALUES]),
    ]
    encoder = build_graph(nodes, "kv", [KEYS, VALUES])
    nodes = [
        helper.make_node("Transpose", [KEYS], ["t"], perm=[0, 1, 3, 2]),
        helper.make_node("MatMul", ["q", "t"], ["scores"]),
        helper.make_node("MatMul", ["w", VALUES], ["context"]),
    ]
    decoder = build_graph(nodes, ["q", "w", KEYS, VALUES], ["scores", "context"])
    read_quantized_cache(decoder, quantize_cache_outputs(encoder))
    memory = run_graph(encoder, {"k": keys, "v": values})
    return run_graph(decoder, memory | {"q": queries, "w": weights}).values()


def generate_inputs():
    """Return inputs with an offset feature, and with one position that takes half the attention."""
    rng = np.random.default_rng(0)
    keys, values = rng.normal(size=(2, 1, 2, 1000, 16)).astype(np.float32)
    keys[..., 3] += 100
    values[..., 3] += 100
    values[..., :500, :] += 2
    weights = np.zeros((1, 2, 4, 1000), np.float32)
    weights[..., :500], weights[..., -1] = 0.001, 0.5
    return rng.normal(size=(1, 2, 4, 16)).astype(np.float32), keys, values, weights


def test_scores_are_within_two_percent():
    queries, keys, _, _ = inputs = generate_inputs()
    (scores, _), expected = attend_in_int8(*inputs), queries @ keys.mT
    assert ((scores - expected).std(-1) < 0.02 * expected.std(-1)).all()


def test_context_includes_small_attention_weights():
    _, _, values, weights = inputs = generate_inputs()
    _, context = attend_in_int8(*inputs)
    np.testing.assert_allclose(context, weights @ values, atol=0.03)
