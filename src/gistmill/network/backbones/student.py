"""The student: a pretrained BERT encoder, and a shallow decoder with a pointer."""

import torch
from torch import Tensor, nn

from gistmill.config.settings import STYLES, Settings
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
from gistmill.network.backbones.lstm import PositionCountFeatures
from gistmill.network.backbones.source_match import SourceMatchFeatures, match_recent_tokens

PREFIX_LENGTH = 2
"""Learned vectors precede the source, in the roles of BERT's [CLS] and [SEP]."""
_POINTER_SIZE = 128


class StudentBackbone(Backbone):
    """Writes in `settings.style`. One set of weights holds every style."""

    is_pretrained = True
    embedding_scale = 1.0

    def __init__(self, settings: Settings, config: TransformerConfig) -> None:
        super().__init__()
        self._config, size = config, config.size
        self.style_index = STYLES.index(settings.style)
        self.input_size = self.output_size = size
        self.gate_size = size + _POINTER_SIZE
        self.fixed_sizes = {config.decoder.heads, config.decoder.head_size}
        self.prefix = nn.Parameter(torch.zeros(PREFIX_LENGTH, size))
        self.hints = PositionCountFeatures(size)
        self.encoder = TransformerEncoder(config, is_decoder=False)
        self.decoder = TransformerDecoder(config, is_decoder=True)
        self.styles = nn.Parameter(torch.zeros(len(STYLES), size))
        self.countdown = None
        if settings.countdown:
            self.countdown = zero_initialize(nn.Embedding(COUNTDOWN_BUCKETS, size))
        self.trail = SourceMatchFeatures(size, size, size)
        self.pointer = DotAttention(size, size, _POINTER_SIZE, coverage=False)
        self.output = zero_initialize(nn.Linear(self.gate_size, size))

    def encode_states(self, embedded: Tensor, ids: Tensor, dropout: DropoutFunction) -> Tensor:
        """Return the encoder's states [D, S, size]. The arguments are those of `encode`."""
        prefix = self.prefix + 0 * embedded[:, :1]
        padding = (ids < 0).float() * MASKED_LOGIT
        padding = torch.cat([0 * prefix[..., 0].detach(), padding], 1)[:, None, None]
        inputs = torch.cat([prefix, embedded + self.hints(ids)], 1)
        states: Tensor = self.encoder(inputs, padding, dropout)
        return states[:, PREFIX_LENGTH:]

    def encode(
        self, embedded: Tensor, ids: Tensor, dropout: DropoutFunction
    ) -> tuple[Tensors, Tensors]:
        states = self.encode_states(embedded, ids, dropout)
        padding = (ids < 0).float()[:, None] * MASKED_LOGIT
        cross_caches = self.decoder.precompute_memory(states)
        memory = flatten_caches(cross_caches) | self.pointer.precompute_memory(states)
        memory |= {"states": states, "words": ids, "padding": padding}
        caches = [(keys[:, None, :, :0], values[:, None, :, :0]) for keys, values in cross_caches]
        return memory, flatten_caches(caches) | {"written": 0 * padding}

    def build_example_state(self, state: Tensors, length: int) -> Tensors:
        return state | self.decoder.build_example_caches(state, length)

    def decode_step(
        self, memory: Tensors, state: Tensors, inputs: DecoderInput
    ) -> tuple[DecoderOutput, Tensors]:
        matches = match_recent_tokens(memory["words"], inputs.recent_ids)
        totals = state["written"] + matches
        output, caches = self._decode(memory, state, inputs, (matches, totals), 1, skip_dropout)
        return output, flatten_caches(caches) | {"written": totals}

    def decode_teacher_forced(
        self, memory: Tensors, state: Tensors, inputs: DecoderInput, dropout: DropoutFunction
    ) -> DecoderOutput:
        matches = match_recent_tokens(memory["words"], inputs.recent_ids)
        step_count = inputs.embedded.shape[1]
        trail = matches, matches.cumsum(1)
        return self._decode(memory, state, inputs, trail, step_count, dropout)[0]

    def _decode(
        self,
        memory: Tensors,
        state: Tensors,
        inputs: DecoderInput,
        trail: tuple[Tensor, Tensor],
        step_count: int,
        dropout: DropoutFunction,
    ) -> tuple[DecoderOutput, list[KeyValues]]:
        """`trail` holds this step's source matches, and their totals over the summary so far."""
        scale, layer_count = self._config.embedding_rms, self._config.decoder.layers
        embedded = inputs.embedded + self.styles[self.style_index : self.style_index + 1]
        embedded = embedded + scale * self.trail.compute_input(trail[0], memory["states"])
        if self.countdown is not None:
            buckets = compute_buckets(inputs.countdown, COUNTDOWN_BUCKETS)
            embedded = embedded + self.countdown(buckets)
        hidden, caches, _ = self.decoder(
            embedded,
            step_count,
            get_caches(state, layer_count),
            get_caches(memory, layer_count),
            memory["padding"][:, None],
            dropout,
            inputs.cache_length,
        )
        scores = self.pointer(memory, hidden, None).float() + memory["padding"]
        attention = (scores + self.trail.compute_bias(hidden, *trail)).softmax(-1)
        features = torch.cat([hidden, (attention @ memory["values"]).float()], -1)
        return DecoderOutput(hidden + self.output(features), features, attention), caches
