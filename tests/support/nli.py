"""Tiny entailment models: a random checkpoint, and a scorer that compares words."""

import json
import re

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *"abcdefghijkl"]
LABELS = "contradiction", "ENTAILMENT", "neutral"


def save_tokenizer(directory):
    tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(WORDS[:4])
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.save(str(directory / "tokenizer.json"))


def save_constant_checker(directory, probabilities, labels=LABELS):
    """Save a one-layer BERT that gives every pair the `probabilities` of `labels`."""
    layer_shapes = {"embeddings.LayerNorm": (8,), "pooler.dense": (8, 8)}
    for name in ("attention.output", "output"):
        layer_shapes[f"encoder.layer.0.{name}.LayerNorm"] = (8,)
        layer_shapes[f"encoder.layer.0.{name}.dense"] = 8, 8
    for name in ("self.query", "self.key", "self.value"):
        layer_shapes[f"encoder.layer.0.attention.{name}"] = 8, 8
    layer_shapes["encoder.layer.0.intermediate.dense"] = 8, 8
    weights = {f"bert.{name}.weight": np.ones(shape) for name, shape in layer_shapes.items()}
    weights |= {f"bert.{name}.bias": np.zeros(8) for name in layer_shapes}
    weights |= {
        "bert.embeddings.word_embeddings.weight": np.ones((len(WORDS), 8)),
        "bert.embeddings.position_embeddings.weight": np.ones((64, 8)),
        "classifier.weight": np.zeros((len(labels), 8)),
        "classifier.bias": np.log(probabilities),
    }
    config = {
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": 8, "num_attention_heads": 2,
        "num_hidden_layers": 1, "layer_norm_eps": 1e-5, "max_position_embeddings": 64,
        "id2label": dict(enumerate(labels)),
    }  # fmt: skip
    directory.mkdir(exist_ok=True)
    save_file(weights, directory / "model.safetensors")
    (directory / "config.json").write_text(json.dumps(config))
    save_tokenizer(directory)
    return directory


class WordScorer:
    """A premise entails a hypothesis if it has all its words. Otherwise the pair is neutral."""

    def __init__(self):
        self.pairs = []

    def classify_pairs(self, pairs):
        self.pairs += pairs
        words = ([set(re.findall(r"[a-z]+", text.lower())) for text in pair] for pair in pairs)
        rows = [[0.9, 0] if hypothesis <= premise else [0, 1] for premise, hypothesis in words]
        return np.array(rows).reshape(-1, 2)
