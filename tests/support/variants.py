"""The LSTM network variants that tests are parametrized over, and their decoding inputs."""

import numpy as np

from gistmill.config.generation import GenerationOptions
from gistmill.decoding.engine import SearchBatch
from gistmill.decoding.stepping import build_step_inputs
from gistmill.document.parsing import parse_text
from support.networks import build_encoder_inputs
from support.synthetic import CONCEPTS_AND_TOPICS

VOCABULARY_SIZE = 12
PAPER_OVERRIDES = {"attention": "additive", "trail": False, "hints": False, "countdown": False}
VARIANTS = [
    {},
    {"coverage": True, "feed_context": True},
    PAPER_OVERRIDES | {"encoder_layers": 2, "tied_embeddings": False},
    PAPER_OVERRIDES | {"feed_context": True, "coverage": True},
    {"attention": "additive", "encoder_layers": 3},
    CONCEPTS_AND_TOPICS,
    CONCEPTS_AND_TOPICS
    | PAPER_OVERRIDES
    | {"concepts.selection": "argmax", "topics.blend": False, "coverage": True},
    CONCEPTS_AND_TOPICS | {"concepts.selection": "random", "topics.in_context": False},
]


def build_search_batch(network, source, target_length, max_length, width=0):
    """Return a batch of the ids `source`, padded to `width`, for `network` without a shortlist."""
    ids, size = np.array([source + [-1] * (width - len(source))]), len(network.tables["bias"])
    inputs = build_encoder_inputs(ids, network.settings, size, size)
    return SearchBatch(inputs, np.array([target_length]), np.array([max_length]))


def compute_distributions(engine, batch, summary):
    """Return [1 + len(summary), extended ids]: the distribution after each prefix of `summary`.

    `batch` holds one document, and must not use its last extended id, which is banned.
    """
    count = engine.shortlist_size + batch.inputs.document_token_ids.shape[1]
    (memory, state), history, rows = engine.encode(batch.inputs), np.array([[summary]], int), []
    for length in range(len(summary) + 1):
        inputs = build_step_inputs(
            batch, np.arange(1), history[..., :length], engine.shortlist_size
        )
        banned_ids = np.full((1, 1, 1), count - 1)
        probabilities, ids, state = engine.step(memory, state, inputs, banned_ids, count)
        rows.append(probabilities[0, 0, ids[0, 0].argsort()])
    return np.array(rows)


def build_document_batch(model, text):
    """Return the batch that `model` decodes for `text`."""
    options = GenerationOptions()
    document = model.pipeline.generator.prepare_document(parse_text(text), options)
    return model.pipeline.generator.build_batch([document], options)[0]
