"""The papers' backbone: a bidirectional LSTM encoder, and an LSTM decoder with attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from gistmill.config.settings import Settings
from gistmill.network.backbones.attention import AdditiveAttention, DotAttention, compute_context
from gistmill.network.backbones.base import (
    COUNTDOWN_BUCKETS,
    MASKED_LOGIT,
    Backbone,
    DecoderInput,
    DecoderOutput,
    DropoutFunction,
    Tensors,
    compute_buckets,
    zero_initialize,
)
from gistmill.network.backbones.source_match import SourceMatchFeatures, match_recent_tokens

_POSITION_BUCKETS, _COUNT_BUCKETS = 40, 8


def _create_lstm(input_size: int, size: int) -> nn.LSTM:
    lstm = nn.LSTM(input_size, size, batch_first=True)
    with torch.no_grad():
        lstm.get_parameter("bias_ih_l0")[size : 2 * size] += 1  # the forget gate starts open
    return lstm


class PositionCountFeatures(nn.Module):
    """The `hints` setting: embeddings of a token's position and of its count in the document."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.position = zero_initialize(nn.Embedding(_POSITION_BUCKETS, size))
        self.count = zero_initialize(nn.Embedding(_COUNT_BUCKETS, size))

    def forward(self, ids: Tensor) -> Tensor:
        position = compute_buckets(torch.arange(ids.shape[1], device=ids.device), _POSITION_BUCKETS)
        int32_ids = ids.int()
        count = (int32_ids[:, :, None] == int32_ids[:, None]).float().sum(-1).long()
        hints: Tensor = self.position(position) + self.count(count.clamp(max=_COUNT_BUCKETS) - 1)
        return hints


class BidirectionalEncoder(nn.Module):
    """Each direction is its own LSTM over left-aligned tokens, so padding never reaches a state.

    Packed sequences would do the same, but miss PyTorch's fused CPU kernel.
    """

    def __init__(self, input_size: int, size: int, layers: int) -> None:
        super().__init__()
        sizes = [input_size] + [2 * size] * (layers - 1)
        self.rightward = nn.ModuleList(_create_lstm(width, size) for width in sizes)
        self.leftward = nn.ModuleList(_create_lstm(width, size) for width in sizes)

    def forward(self, inputs: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return the states [D, S, 2H] of `inputs`, and the final states [D, 1, 2H]."""
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        starts = torch.arange(inputs.shape[0], device=inputs.device)[:, None] * inputs.shape[1]
        last = lengths[:, None] - 1
        reversed_indices = starts + torch.where(steps <= last, last - steps, steps)

        def gather_rows(values: Tensor, index: Tensor) -> Tensor:
            return functional.embedding(index, values.reshape(-1, values.shape[-1]))

        for rightward, leftward in zip(self.rightward, self.leftward, strict=True):
            right, left = rightward(inputs)[0], leftward(gather_rows(inputs, reversed_indices))[0]
            inputs = torch.cat([right, gather_rows(left, reversed_indices)], -1)
        return inputs, torch.cat(
            [gather_rows(right, starts + last), gather_rows(left, starts + last)], -1
        )


class LstmBackbone(Backbone):
    embedding_scale = 4.0
    """Rows small enough to be tied output weights are too small as inputs."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width, size = settings.embedding_size, settings.decoder_size
        state_size = 2 * settings.encoder_size
        attention_type = DotAttention if settings.attention == "dot" else AdditiveAttention
        self.encoder = BidirectionalEncoder(width, settings.encoder_size, settings.encoder_layers)
        self.bridge = nn.Linear(state_size, 2 * size)
        self.decoder = _create_lstm(width, size)
        self.attention = attention_type(
            state_size, size, settings.attention_size, settings.coverage
        )
        value_size = self.attention.value_size
        self.input_size = width
        self.output_size = width if settings.tied_embeddings else size
        self.gate_size = size + value_size + width
        self.output = nn.Linear(size + value_size, self.output_size)
        self.hints = PositionCountFeatures(width) if settings.hints else None
        self.trail = SourceMatchFeatures(value_size, width, size) if settings.trail else None
        self.feed = self.countdown = None
        if settings.feed_context:
            self.feed = zero_initialize(nn.Linear(value_size, width, bias=False))
        if settings.countdown:
            self.countdown = zero_initialize(nn.Embedding(COUNTDOWN_BUCKETS, width))

    def encode(
        self, embedded: Tensor, ids: Tensor, dropout: DropoutFunction
    ) -> tuple[Tensors, Tensors]:
        is_token = ids >= 0
        inputs = dropout(embedded) if self.hints is None else dropout(embedded) + self.hints(ids)
        states, final = self.encoder(inputs, is_token.long().sum(1))
        memory = self.attention.precompute_memory(dropout(states))
        memory |= {"words": ids, "padding": (~is_token[:, None]).float() * MASKED_LOGIT}
        hidden, cell = self.bridge(final).split(self.decoder.hidden_size, -1)
        state = {"hidden": hidden.tanh(), "cell": cell}
        if self.feed is not None:
            state["context"] = torch.zeros_like(memory["values"][:, :1])
        if self.attention.coverage is not None:
            state["coverage"] = torch.zeros_like(memory["padding"])
        if self.trail is not None:
            state["written"] = torch.zeros_like(memory["padding"])
        return memory, state

    def decode_step(
        self, memory: Tensors, state: Tensors, decoder_input: DecoderInput
    ) -> tuple[DecoderOutput, Tensors]:
        inputs, matches = self._build_inputs(memory, decoder_input, decoder_input.embedded)
        state, context, attention = self._advance(memory, state, inputs, matches)
        return self._build_output(state["hidden"], context, decoder_input, attention), state

    def decode_teacher_forced(
        self, memory: Tensors, state: Tensors, decoder_input: DecoderInput, dropout: DropoutFunction
    ) -> DecoderOutput:
        inputs, matches = self._build_inputs(memory, decoder_input, dropout(decoder_input.embedded))
        if self.feed is None and self.attention.coverage is None:
            initial_state = tuple(
                state[key].transpose(0, 1).contiguous() for key in ("hidden", "cell")
            )
            hidden = self.decoder(inputs, initial_state)[0]
            match_totals = None if matches is None else matches.cumsum(1)
            context, attention = self._attend(memory, hidden, matches, match_totals, None)
        else:  # each step needs the attention of the one before
            steps = []
            for step, step_input in enumerate(inputs.split(1, 1)):
                step_matches = None if matches is None else matches[:, step : step + 1]
                state, context, attention = self._advance(memory, state, step_input, step_matches)
                steps.append((state["hidden"], context, attention))
            hidden, context, attention = (torch.cat(part, 1) for part in zip(*steps, strict=True))
        return self._build_output(dropout(hidden), dropout(context), decoder_input, attention)

    def _build_inputs(
        self, memory: Tensors, decoder_input: DecoderInput, inputs: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        if self.countdown is not None:
            inputs = inputs + self.countdown(
                compute_buckets(decoder_input.countdown, COUNTDOWN_BUCKETS)
            )
        if self.trail is None:
            return inputs, None
        matches = match_recent_tokens(memory["words"], decoder_input.recent_ids)
        return inputs + self.trail.compute_input(matches, memory["values"]), matches

    def _advance(
        self, memory: Tensors, state: Tensors, inputs: Tensor, matches: Tensor | None
    ) -> tuple[Tensors, Tensor, Tensor]:
        """Run one decoder step. Returns the new state, the context and the attention."""
        if self.feed is not None:
            inputs = inputs + self.feed(state["context"])
        w_input, w_hidden, b_input, b_hidden = self.decoder.parameters()
        gates = functional.linear(inputs, w_input, b_input + b_hidden)
        gates = gates + functional.linear(state["hidden"], w_hidden)
        input_gate, forget_gate, candidate, output_gate = gates.split(self.decoder.hidden_size, -1)
        cell = forget_gate.sigmoid() * state["cell"] + input_gate.sigmoid() * candidate.tanh()
        next_state = {"hidden": output_gate.sigmoid() * cell.tanh(), "cell": cell}
        if matches is not None:
            next_state["written"] = state["written"] + matches
        coverage = state.get("coverage")
        context, attention = self._attend(
            memory, next_state["hidden"], matches, next_state.get("written"), coverage
        )
        if self.feed is not None:
            next_state["context"] = context
        if coverage is not None:
            next_state["coverage"] = coverage + attention
        return next_state, context, attention

    def _attend(
        self,
        memory: Tensors,
        hidden: Tensor,
        matches: Tensor | None,
        match_totals: Tensor | None,
        coverage: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        """Eq. 2: the context [D, Q, V] and the attention [D, Q, S]."""
        scores = self.attention(memory, hidden, coverage) + memory["padding"]
        if self.trail is not None and matches is not None and match_totals is not None:
            scores = scores + self.trail.compute_bias(hidden, matches, match_totals)
        attention = scores.float().softmax(-1)
        return compute_context(memory, attention), attention

    def _build_output(
        self, hidden: Tensor, context: Tensor, decoder_input: DecoderInput, attention: Tensor
    ) -> DecoderOutput:
        """W_1 [s_t, h*_t] + b_1 of Eq. 1, and the arguments of Eq. 5."""
        features = torch.cat([hidden, context], -1)
        return DecoderOutput(
            self.output(features), torch.cat([features, decoder_input.embedded], -1), attention
        )
