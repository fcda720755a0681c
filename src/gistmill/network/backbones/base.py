"""The interface between the mixture and an encoder-decoder."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import torch
from torch import Tensor, nn

MASKED_LOGIT = -1e4
"""Stands for log 0. Unlike minus infinity, it keeps every gradient finite."""
COUNTDOWN_BUCKETS = 40

type Tensors = dict[str, Tensor]
type DropoutFunction = Callable[[Tensor], Tensor]


def skip_dropout(values: Tensor) -> Tensor:
    """Return `values` unchanged."""
    return values


class DecoderInput(NamedTuple):
    embedded: Tensor  # [D, Q, E] the previous token
    recent_ids: Tensor  # [D, Q, 3] the previous tokens, latest first, numbered like the source's
    countdown: Tensor  # [D, Q]
    cache_length: int | None = None
    """If set, the state's caches are preallocated, and this many of their positions are filled."""


class DecoderOutput(NamedTuple):
    hidden: Tensor  # [D, Q, O] the input of the output layer
    gate_input: Tensor  # [D, Q, G]
    attention: Tensor  # [D, Q, S]


class Backbone(nn.Module):
    """An encoder-decoder. Its memory is [D, ...] tensors, and its state [D, Q, ...] tensors."""

    input_size: int
    embedding_scale: float
    output_size: int
    gate_size: int
    is_pretrained = False
    fixed_sizes: Collection[int] = ()
    """The sizes of constant memory and state axes that no weight has."""

    def encode(
        self, embedded: Tensor, ids: Tensor, dropout: DropoutFunction
    ) -> tuple[Tensors, Tensors]:
        """Return the memory and initial state. `ids` [D, S] identify tokens; padding is -1."""
        raise NotImplementedError

    def decode_step(
        self, memory: Tensors, state: Tensors, inputs: DecoderInput
    ) -> tuple[DecoderOutput, Tensors]:
        """Advance Q separate hypotheses by the token in `inputs`. Returns the new `state` too."""
        raise NotImplementedError

    def decode_teacher_forced(
        self, memory: Tensors, state: Tensors, inputs: DecoderInput, dropout: DropoutFunction
    ) -> DecoderOutput:
        """Decode the Q successive `inputs` of one known summary per document."""
        raise NotImplementedError

    def build_example_state(self, state: Tensors, length: int) -> Tensors:
        """Return a state of the shape that `state` has after `length` tokens, for tracing."""
        return state


def compute_buckets(values: Tensor, bucket_count: int) -> Tensor:
    """Map `values` to `bucket_count` logarithmic buckets, with one each for small values."""
    return (10 * torch.log(1 + values.float() / 8) + 0.01).long().clamp(max=bucket_count - 1)


def zero_initialize(module: nn.Linear | nn.Embedding) -> nn.Module:
    """Zero `module` and return it, so that adding it to a trained model has no initial effect."""
    for parameter in module.parameters():
        nn.init.zeros_(parameter)
    return module
