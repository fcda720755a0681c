"""The per-token interface that the NumPy beam search and sampler drive."""

from typing import Any, Protocol

import numpy as np

from gistmill.arrays import Floats, Ints
from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.config.settings import Settings
from gistmill.decoding.engine import SearchBatch
from gistmill.preprocessing.features import DecoderStepInputs, compute_countdown, gather_recent_ids

type Arrays = dict[str, Any]
"""NumPy arrays or tensors. The search indexes only their first two axes."""
type EncoderOutput = tuple[Arrays, Arrays]
"""The memory [D, ...], and the initial decoder state [D, 1, ...]."""


class StepDecoder(Protocol):
    settings: Settings
    generation: CheckpointGenerationConfig | None
    shortlist_size: int

    def step(
        self, memory: Arrays, state: Arrays, inputs: DecoderStepInputs, banned_ids: Ints, count: int
    ) -> tuple[Floats, Ints, Arrays]:
        """Return the top `count` probabilities and extended ids [D, K, count], and the state."""


def to_vocabulary_ids(extended_ids: Ints, document_token_ids: Ints, shortlist_size: int) -> Ints:
    """Convert `extended_ids` [D, K], using `document_token_ids` for those past the shortlist."""
    rows = np.arange(len(document_token_ids))[:, None]
    extra_ids = document_token_ids[rows, np.maximum(extended_ids - shortlist_size, 0)]
    return np.where(extended_ids < shortlist_size, extended_ids, extra_ids)


def build_step_inputs(
    batch: SearchBatch, active: Ints, history: Ints, shortlist_size: int
) -> DecoderStepInputs:
    """Return the inputs that follow `history` [D, K, T], for the `active` documents of `batch`."""
    length = history.shape[-1]
    recent_ids = gather_recent_ids(history, length)
    document_token_ids = batch.inputs.document_token_ids[active]
    ids = to_vocabulary_ids(recent_ids[..., 0], document_token_ids, shortlist_size)
    countdown = compute_countdown(batch.target_lengths[active, None], length)
    return DecoderStepInputs(ids, recent_ids, countdown.repeat(history.shape[1], 1))
