"""A tiny student with random weights."""

import functools
import string

import torch

from gistmill.config.presets import STUDENT
from gistmill.config.transformer import TransformerConfig, TransformerStackConfig
from gistmill.export.onnx_export import export_graphs
from gistmill.network.summarizer import create_network
from gistmill.storage.format_v1 import LengthStatistics, PretrainedSource
from gistmill.storage.model_config import ModelConfig, StoredModel
from gistmill.text.vocabulary import Vocabulary
from gistmill.text.wordpiece import JOINER
from support.synthetic import FILLER

CHARACTERS = string.ascii_lowercase + string.digits
WORDS = [
    *FILLER,
    "today",
    "mayor",
    "flew",
    "to",
    "with",
    "visits",
    "about",
    "follow",
    "aides",
    "cafe",
]
PIECES = [*WORDS, *",.", *CHARACTERS, *(JOINER + piece for piece in [*CHARACTERS, "ing"])]
VOCABULARY = Vocabulary.build(PIECES, {})


@functools.cache
def create_tiny_student():
    stack = TransformerStackConfig(1, 2, 16, 48, 128)
    overrides = {"strategy": "headline", "source_words": 126, "shortlist": 30}
    config = ModelConfig(
        settings=STUDENT.apply_overrides(
            overrides | {"concepts.enabled": False, "topics.enabled": False}
        ),
        lengths=LengthStatistics(4, [30.0], [10.0]),
        vocabulary=VOCABULARY,
        has_word_pieces=True,
        transformer=TransformerConfig(
            architecture="student", size=32, encoder=stack, decoder=stack
        ),
        pretrained=PretrainedSource("tiny", "bert"),
    )
    torch.manual_seed(0)
    network = create_network(config)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(0.05 * torch.randn_like(parameter))
    graphs = export_graphs(network, config.shortlist_size)
    return StoredModel(config, graphs, network.export_weights())
