"""A Transformer backbone, with the additional weights that the mixture's sources need."""

import math
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from gistmill.config.settings import Settings
from gistmill.config.transformer import TransformerConfig
from gistmill.network.backbones.attention import DotAttention
from gistmill.network.backbones.base import (
    COUNTDOWN_BUCKETS,
    MASKED_LOGIT,
    Backbone,
    DecoderInput,
    DecoderOutput,
    DropoutFunction,
    Tensors,
    compute_buckets,
    skip_dropout,
    zero_initialize,
)
from gistmill.network.backbones.layers import (
    KeyValues,
    TransformerDecoder,
    TransformerEncoder,
    flatten_caches,
    get_caches,
)
from gistmill.text.vocabulary import END

_POINTER_SIZE = 64
_SCALAR_GAIN = 8.0
"""Multiplies scalar weights, which the optimizer would otherwise move too slowly."""


class PointerHead(nn.Module):
    """The copy distribution: a learned blend of the cross-attention heads, plus one new head."""

    def __init__(self, size: int, head_count: int) -> None:
        super().__init__()
        self.blend = nn.Parameter(torch.zeros(head_count))
        self.sharpness = nn.Parameter(torch.zeros(1))
        self.correction = DotAttention(size, size, _POINTER_SIZE, coverage=False)
        zero_initialize(self.correction.query)

    def forward(self, memory: Tensors, queries: Tensor, heads: list[Tensor]) -> Tensor:
        head_weights = (_SCALAR_GAIN * self.blend).softmax(0)[:, None, None]
        blended = (torch.cat(heads, 1).float() * head_weights).sum(1)
        scores = (blended + 1e-12).log() * (2 + _SCALAR_GAIN * self.sharpness)
        scores = scores + self.correction(memory, queries, None) + memory["framing"]
        attention: Tensor = scores.softmax(-1)
        return attention


class TransformerBackbone(Backbone):
    """The first `prompt_length` source tokens are never copied.

    If `is_pretrained`, the layers are left uninitialized, since their weights will be loaded.
    """

    def __init__(
        self, settings: Settings, config: TransformerConfig, prompt_length: int, is_pretrained: bool
    ) -> None:
        super().__init__()
        self._config, self._prompt_length, self.is_pretrained = config, prompt_length, is_pretrained
        self.input_size = self.output_size = config.size
        self.embedding_scale, self.gate_size = config.embedding_scale, config.size + 1
        decoder = config.decoder
        self.fixed_sizes = {decoder.heads, decoder.head_size, config.start_token_count - 1}
        with torch.device("meta") if is_pretrained else nullcontext():
            self.encoder = TransformerEncoder(config, is_decoder=False)
            self.decoder = TransformerDecoder(config, is_decoder=True)
        if is_pretrained:
            self.to_empty(device="cpu")
        self.opening = nn.Parameter(torch.zeros(config.start_token_count, config.size))
        self.pointer = self.countdown = None
        if settings.copy or settings.concepts.enabled:
            self.pointer = PointerHead(config.size, decoder.layers * decoder.heads)
        if settings.countdown:
            self.countdown = zero_initialize(nn.Embedding(COUNTDOWN_BUCKETS, config.size))

    def _standardize(self, states: Tensor) -> Tensor:
        """Remove the scale of `states`, which differs widely between pretrained models."""
        size = self._config.size
        return functional.layer_norm(states.float(), [size]) * math.sqrt(16 / size)

    def encode(
        self, embedded: Tensor, ids: Tensor, dropout: DropoutFunction
    ) -> tuple[Tensors, Tensors]:
        padding = (ids < 0).float()[:, None, None] * MASKED_LOGIT
        is_exported = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        if is_exported:
            states = self._encode_without_padding(embedded, ids)
        else:
            states = self.encoder(embedded, padding, dropout)
        cross_caches = self.decoder.precompute_memory(states)
        memory = flatten_caches(cross_caches) | {"padding": padding}
        if self.pointer is not None:
            positions = torch.arange(ids.shape[1], device=ids.device)
            is_uncopyable = (ids < 0) | (ids == END) | (positions < self._prompt_length)
            memory |= self.pointer.correction.precompute_memory(self._standardize(states))
            memory["framing"] = is_uncopyable.float()[:, None] * MASKED_LOGIT
        caches = [(keys[:, None, :, :0], values[:, None, :, :0]) for keys, values in cross_caches]
        # An exported encoder leaves the start tokens to the step graph. Otherwise, ONNX Runtime
        # would hold the decoder's weights twice.
        forced_count = 0 if is_exported else self._config.start_token_count - 1
        if forced_count:
            inputs = self.opening[:forced_count] + 0 * embedded[:, :1]
            caches = self.decoder(inputs, forced_count, caches, cross_caches, padding, dropout)[1]
        unread_count = self._config.start_token_count - forced_count
        fresh = torch.full_like(embedded[:, :1, :1], unread_count)
        return memory, flatten_caches(caches) | {"fresh": fresh}

    def _encode_without_padding(self, embedded: Tensor, ids: Tensor) -> Tensor:
        """Encode a single document. Its last state also fills the padded positions."""
        length = (ids >= 0).long().sum()
        states: Tensor = self.encoder(embedded[:, :length], embedded.new_zeros(1), skip_dropout)
        return states.index_select(1, torch.arange(ids.shape[1]).clamp(max=length - 1))

    def build_example_state(self, state: Tensors, length: int) -> Tensors:
        return state | self.decoder.build_example_caches(state, length)

    def decode_step(
        self, memory: Tensors, state: Tensors, inputs: DecoderInput
    ) -> tuple[DecoderOutput, Tensors]:
        output, caches = self._decode(memory, state, inputs, state["fresh"], 1, skip_dropout)
        return output, flatten_caches(caches) | {"fresh": (state["fresh"] - 1).clamp(min=0)}

    def decode_teacher_forced(
        self, memory: Tensors, state: Tensors, inputs: DecoderInput, dropout: DropoutFunction
    ) -> DecoderOutput:
        step_count = inputs.embedded.shape[1]
        is_first = (torch.arange(step_count, device=inputs.embedded.device) == 0).float()[:, None]
        return self._decode(memory, state, inputs, is_first, step_count, dropout)[0]

    def _decode(
        self,
        memory: Tensors,
        state: Tensors,
        inputs: DecoderInput,
        unread_counts: Tensor,
        step_count: int,
        dropout: DropoutFunction,
    ) -> tuple[DecoderOutput, list[KeyValues]]:
        """Where `unread_counts` of the start tokens remain, the next one replaces the input."""
        config = self._config
        rows = config.start_token_count - unread_counts[..., 0].long().clamp(min=1)
        opening = functional.embedding(rows, self.opening)
        embedded = torch.where(unread_counts > 0, opening, inputs.embedded)
        if self.countdown is not None:
            countdown = self.countdown(compute_buckets(inputs.countdown, COUNTDOWN_BUCKETS))
            embedded = embedded + config.embedding_rms * countdown * (unread_counts < 2).float()
        hidden, caches, heads = self.decoder(
            embedded,
            step_count,
            get_caches(state, config.decoder.layers),
            get_caches(memory, config.decoder.layers),
            memory["padding"],
            dropout,
            inputs.cache_length,
        )
        queries = self._standardize(hidden)
        attention = (
            heads[-1][:, 0] if self.pointer is None else self.pointer(memory, queries, heads)
        )
        concentration = (attention * attention).sum(-1, keepdim=True)
        gate_input = torch.cat([queries, _SCALAR_GAIN * concentration], -1)
        return DecoderOutput(hidden, gate_input, attention), caches
