"""Convert a DeBERTa-v3, RoBERTa or BERT classifier's weights to an ONNX graph, without PyTorch.

The graph reads one unpadded pair, so it has no batch axis and no attention mask. Its input is
the word embeddings, so that their table, which is most of the file, stays on disk.
"""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from safetensors import safe_open

from gistmill.arrays import Floats, Ints
from gistmill.errors import GistmillError
from gistmill.faithfulness.int8_graph import Int8GraphBuilder
from gistmill.faithfulness.nli_checkpoint import MAX_TOKEN_COUNT, WEIGHTS_FILE, NliCheckpoint

_WEIGHT_NAMES = {
    "deberta-v2": ("deberta", "pooler.dense", "classifier"),
    "roberta": ("roberta", "classifier.dense", "classifier.out_proj"),
    "xlm-roberta": ("roberta", "classifier.dense", "classifier.out_proj"),
    "bert": ("bert", "bert.pooler.dense", "classifier"),
}
"""The prefixes of the encoder, the pooler and the output layer, by `model_type`."""
_DEBERTA_V3_CONFIG = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "pooler_hidden_act": "gelu",
    "conv_kernel_size": None,
}


def _is_supported(config: dict[str, Any]) -> bool:
    if config.get("model_type") not in _WEIGHT_NAMES or config.get("hidden_act") != "gelu":
        return False
    if config["model_type"] != "deberta-v2":
        return bool(config.get("position_embedding_type", "absolute") == "absolute")
    return (
        all((config.get(key) or None) == (v or None) for key, v in _DEBERTA_V3_CONFIG.items())
        and all(term in (config.get("pos_att_type") or ()) for term in ("c2p", "p2c"))
        and config.get("position_buckets", 0) > 0
    )


def _compute_position_buckets(config: dict[str, Any]) -> Ints:
    """Return DeBERTa's relative embedding index for each (query, key) position."""
    bucket_count, positions = config["position_buckets"], np.arange(MAX_TOKEN_COUNT)
    max_distance = config.get("max_relative_positions", -1)
    max_distance = max_distance if max_distance > 0 else config["max_position_embeddings"]
    distances, exact = positions[:, None] - positions, bucket_count // 2
    ratios = np.log(np.maximum(abs(distances), exact) / exact) / np.log((max_distance - 1) / exact)
    logarithmic = (np.ceil(ratios * (exact - 1)).astype(np.int64) + exact) * np.sign(distances)
    buckets = np.where(abs(distances) <= exact, distances, logarithmic)
    return np.asarray(np.clip(buckets + bucket_count, 0, 2 * bucket_count - 1))


class NliGraph:
    """Builds the graph of `checkpoint`, and the inputs of that graph."""

    def __init__(self, checkpoint: NliCheckpoint) -> None:
        self._config = config = checkpoint.config
        if not _is_supported(config):
            raise GistmillError(
                f"{checkpoint.name} has an unsupported architecture ({config.get('model_type')}). "
                "On a CPU, a checker is a DeBERTa-v3, RoBERTa, XLM-RoBERTa or BERT classifier."
            )
        self._weights = safe_open(checkpoint.directory / WEIGHTS_FILE, "numpy")
        self._prefix, self._pooler, self._classifier = _WEIGHT_NAMES[config["model_type"]]
        self._is_deberta = config["model_type"] == "deberta-v2"
        self._head_count = config["num_attention_heads"]
        self._head_size = config["hidden_size"] // self._head_count
        prefix = f"{self._prefix}.embeddings"
        self._word_embeddings = self._weights.get_slice(f"{prefix}.word_embeddings.weight")
        self._type_embeddings = None
        if config.get("type_vocab_size"):
            self._type_embeddings = self._read_weight(f"{prefix}.token_type_embeddings.weight")
        if self._is_deberta:
            self._position_buckets = _compute_position_buckets(config)
        else:
            offset = 0 if self._prefix == "bert" else config["pad_token_id"] + 1
            self._positions = self._read_weight(f"{prefix}.position_embeddings.weight")[offset:]

    def _read_weight(self, name: str) -> Floats:
        return np.asarray(self._weights.get_tensor(name), np.float32)

    def _read_layer(self, name: str) -> tuple[Floats, Floats]:
        return self._read_weight(f"{name}.weight"), self._read_weight(f"{name}.bias")

    def build_inputs(self, ids: list[int], type_ids: list[int]) -> dict[str, Floats | Ints]:
        """Return the graph's inputs for one tokenized pair."""
        rows = [self._word_embeddings[index : index + 1] for index in ids]
        embeddings = np.concatenate(rows, dtype=np.float32)
        if self._type_embeddings is not None:
            embeddings += self._type_embeddings.take(type_ids, axis=0, mode="clip")
        if not self._is_deberta:
            return {"embeddings": embeddings + self._positions[: len(ids)]}
        buckets = self._position_buckets[: len(ids), : len(ids)]
        start, shape = buckets[0, -1], (self._head_count, *buckets.shape)
        return {
            "embeddings": embeddings,
            "bucket_start": np.array([start]),
            "bucket_end": np.array([buckets[-1, 0] + 1]),
            "query_buckets": np.broadcast_to(buckets - start, shape).astype(np.int32, order="C"),
            "key_buckets": np.broadcast_to(buckets.T - start, shape).astype(np.int32, order="C"),
        }

    def _add_layer_norm(self, graph: Int8GraphBuilder, rows: str, name: str) -> str:
        weight, bias = self._read_layer(f"{name}.LayerNorm")
        epsilon = self._config["layer_norm_eps"]
        return graph.add_node("LayerNormalization", rows, weight, bias, epsilon=epsilon)

    def _add_output(self, graph: Int8GraphBuilder, rows: str, residual: str, name: str) -> str:
        rows = graph.add_linear(rows, *self._read_layer(f"{name}.dense"))
        return self._add_layer_norm(graph, graph.add_node("Add", rows, residual), name)

    def _add_position_scores(
        self, graph: Int8GraphBuilder, heads: str, layer: tuple[Floats, Floats], buckets: str
    ) -> str:
        """Return the products of `heads` with the relative embeddings that `layer` projects."""
        name = f"{self._prefix}.encoder"
        table = graph.add_constant(self._read_weight(f"{name}.rel_embeddings.weight"))
        table = graph.add_node("Gemm", self._add_layer_norm(graph, table, name), *layer, transB=1)
        table = graph.add_node("Reshape", table, [-1, self._head_count, self._head_size])
        table = graph.add_node("Transpose", table, perm=[1, 2, 0])
        table = graph.add_node("Slice", table, "bucket_start", "bucket_end", [2])
        products = graph.add_node("MatMul", heads, table)
        return graph.add_node("GatherElements", products, buckets, axis=2)

    def _add_attention(self, graph: Int8GraphBuilder, queries: str, rows: str, name: str) -> str:
        """Return the attention of `queries`, which are the first of `rows`, over `rows`."""
        add = graph.add_node

        def add_heads(inputs: str, layer: tuple[Floats, Floats]) -> str:
            shape = [-1, self._head_count, self._head_size]
            heads = add("Reshape", graph.add_linear(inputs, *layer), shape)
            return add("Transpose", heads, perm=[1, 0, 2])

        suffix, term_count = ("_proj", 3) if self._is_deberta else ("", 1)
        query_layer, key_layer, value_layer = (
            self._read_layer(f"{name}.{part}{suffix}") for part in ("query", "key", "value")
        )
        scale = 1 / math.sqrt(self._head_size * term_count)
        query_layer = query_layer[0] * scale, query_layer[1] * scale
        query, key = add_heads(queries, query_layer), add_heads(rows, key_layer)
        scores = add("MatMul", query, add("Transpose", key, perm=[0, 2, 1]))
        if self._is_deberta:
            query_buckets, key_buckets = "query_buckets", "key_buckets"
            if queries != rows:
                query_buckets = add("Slice", query_buckets, [0], [1], [1])
                key_buckets = add("Slice", key_buckets, [0], [1], [2])
            by_query = self._add_position_scores(graph, query, key_layer, query_buckets)
            by_key = self._add_position_scores(graph, key, query_layer, key_buckets)
            by_key = add("Transpose", by_key, perm=[0, 2, 1])
            scores = add("Add", add("Add", scores, by_query), by_key)
        context = add("MatMul", add("Softmax", scores, axis=-1), add_heads(rows, value_layer))
        context = add("Transpose", context, perm=[1, 0, 2])
        return add("Reshape", context, [-1, self._head_count * self._head_size])

    def build_model(self) -> bytes:
        """Return the ONNX model, whose output is the probability of each label."""
        graph, layer_count = Int8GraphBuilder(), self._config["num_hidden_layers"]
        rows = self._add_layer_norm(graph, "embeddings", f"{self._prefix}.embeddings")
        for index in range(layer_count):
            name = f"{self._prefix}.encoder.layer.{index}"
            # The classifier reads only the first token of the last layer.
            queries = rows if index < layer_count - 1 else graph.add_node("Slice", rows, [0], [1])
            context = self._add_attention(graph, queries, rows, f"{name}.attention.self")
            rows = self._add_output(graph, context, queries, f"{name}.attention.output")
            hidden = graph.add_linear(rows, *self._read_layer(f"{name}.intermediate.dense"))
            rows = self._add_output(graph, graph.add_node("Gelu", hidden), rows, f"{name}.output")
        rows = graph.add_node("Gemm", rows, *self._read_layer(self._pooler), transB=1)
        rows = graph.add_node("Gelu" if self._is_deberta else "Tanh", rows)
        logits = graph.add_node("Gemm", rows, *self._read_layer(self._classifier), transB=1)
        types = {"embeddings": (TensorProto.FLOAT, 2)}
        if self._is_deberta:
            types |= dict.fromkeys(("bucket_start", "bucket_end"), (TensorProto.INT64, 1))
            types |= dict.fromkeys(("query_buckets", "key_buckets"), (TensorProto.INT32, 3))
        inputs = [
            helper.make_tensor_value_info(name, dtype, [None] * rank)
            for name, (dtype, rank) in types.items()
        ]
        return graph.serialize_model(inputs, graph.add_node("Softmax", logits, axis=-1))
