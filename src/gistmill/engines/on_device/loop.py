"""The PyTorch generation loop. D is documents, K hypotheses, T tokens and C extended ids."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from gistmill.network.backbones.base import DecoderInput, Tensors
from gistmill.network.backbones.layers import is_cache
from gistmill.network.decoding import ShortlistDecoder
from gistmill.preprocessing.features import RECENT_TOKEN_COUNT, compute_countdown
from gistmill.text.vocabulary import END


class TokenSelector(Protocol):
    """A search strategy. It never reads a value from the device."""

    hypothesis_count: int
    is_active: Tensor
    """The loop stops when no element is true."""

    def select_tokens(self, probabilities: Tensor, history: Tensor) -> tuple[Tensor, Tensor | None]:
        """Choose from `probabilities` [D, K, C], which follow `history` [D, K, T].

        Returns extended ids [D, K], and the hypothesis that each extends, or None for its own.
        """


def gather_recent_ids(history: Tensor) -> Tensor:
    """Return [..., T + 1, 3]: the latest tokens before each step of `history`, and after it."""
    padded = functional.pad(
        torch.where(history < 0, END, history), (RECENT_TOKEN_COUNT, 0), value=END
    )
    return padded.unfold(-1, RECENT_TOKEN_COUNT, 1).flip(-1)


class DecoderInputBuilder:
    """Embeds the extended ids of documents that have `document_token_ids` past the shortlist."""

    def __init__(self, decoder: ShortlistDecoder, document_token_ids: Tensor) -> None:
        self.decoder = decoder
        shared_ids = torch.arange(decoder.shortlist_size, device=document_token_ids.device)
        self._vocabulary_ids = torch.cat(
            [shared_ids.expand(len(document_token_ids), -1), document_token_ids], 1
        )

    def build(self, recent_ids: Tensor, countdown: Tensor) -> DecoderInput:
        """Return the input that follows `recent_ids` [D, ..., 3], with `countdown` [D, ...]."""
        ids = self._vocabulary_ids.gather(1, recent_ids[..., 0].flatten(1)).view_as(countdown)
        embedded = self.decoder.network.embed(self.decoder.tables, ids)
        return DecoderInput(embedded, recent_ids, countdown)


class _StateBuffers:
    """The `initial` state [D, 1, ...] for each hypothesis, with caches for `step_count` steps."""

    def __init__(self, initial: Tensors, hypothesis_count: int, step_count: int) -> None:
        self.tensors: Tensors = {}
        self.cache_length = 0
        for name, value in initial.items():
            value = value.expand(-1, hypothesis_count, *value.shape[2:])
            if is_cache(name):
                self.cache_length = value.shape[3]
                value = functional.pad(value, (0, 0, 0, step_count)).contiguous()
            self.tensors[name] = value

    def update(self, state: Tensors, index: tuple[Tensor, Tensor] | None) -> None:
        """Keep the hypotheses at `index` of a step's `state`, whose caches view the buffers."""
        self.cache_length += 1
        for name, value in state.items():
            if not is_cache(name):
                self.tensors[name] = value if index is None else value[index]
            elif index is not None:
                value.copy_(value[index])


class GenerationLoop(NamedTuple):
    """Decodes a batch. Its documents all stay in it, so no buffer changes shape."""

    input_builder: DecoderInputBuilder
    encoded: tuple[Tensors, Tensors]
    """The memory and the initial state."""
    target_lengths: Tensor  # [D]
    max_step_count: int

    @torch.no_grad()
    def run(self, selector: TokenSelector) -> Tensor:
        """Return the extended ids [D, K, T] that `selector` chooses until it stops."""
        decoder, (memory, state) = self.input_builder.decoder, self.encoded
        shape = len(self.target_lengths), selector.hypothesis_count
        buffers = _StateBuffers(state, shape[1], self.max_step_count)
        tokens = self.target_lengths.new_zeros(*shape, self.max_step_count)
        rows = torch.arange(shape[0], device=tokens.device)[:, None]
        for step in range(self.max_step_count):
            history = tokens[..., :step]
            recent_ids = gather_recent_ids(history[..., -RECENT_TOKEN_COUNT:])[:, :, -1]
            countdown = compute_countdown(self.target_lengths[:, None], step).expand(shape)
            inputs = self.input_builder.build(recent_ids, countdown)
            output, state = decoder.network.backbone.decode_step(
                memory, buffers.tensors, inputs._replace(cache_length=buffers.cache_length)
            )
            mixture_inputs = decoder.build_mixture_inputs(memory, output)
            probabilities = decoder.network.mixture.compute_distribution(mixture_inputs)
            tokens[..., step], parents = selector.select_tokens(probabilities, history)
            if parents is not None:
                history.copy_(history[rows, parents])
            buffers.update(state, None if parents is None else (rows, parents))
            if not selector.is_active.any():
                return tokens[..., : step + 1]
        return tokens
