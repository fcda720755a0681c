"""Sample summaries in PyTorch, and score summaries under the same distribution."""

import torch
from torch import Tensor
from torch.nn import functional

from gistmill.engines.on_device.loop import DecoderInputBuilder, GenerationLoop, gather_recent_ids
from gistmill.engines.on_device.sampling import AncestralSampler
from gistmill.network.backbones.attention import compute_coverage_loss
from gistmill.network.backbones.attention_autograd import attach_gradient_buffer
from gistmill.network.backbones.base import (
    DecoderInput,
    DecoderOutput,
    DropoutFunction,
    Tensors,
    skip_dropout,
)
from gistmill.network.decoding import ShortlistDecoder
from gistmill.network.summarizer import TokenScores
from gistmill.preprocessing.features import EncoderInputs, compute_countdown

_BUFFER_SUFFIX = "_gradient"


def _repeat_documents(tensors: Tensors, count: int) -> Tensors:
    repeated: Tensors = {}
    for name, value in tensors.items():
        if not name.endswith(_BUFFER_SUFFIX):
            value = value.repeat_interleave(count, 0)
            has_buffer = name + _BUFFER_SUFFIX in tensors
            repeated |= attach_gradient_buffer(name, value) if has_buffer else {name: value}
    return repeated


class Rollouts:
    """`inputs`, encoded once. `dropout` applies to the encoder alone, so both passes share it."""

    def __init__(
        self,
        decoder: ShortlistDecoder,
        inputs: EncoderInputs,
        dropout: DropoutFunction = skip_dropout,
    ) -> None:
        self._decoder, self._network = decoder, decoder.network
        self._memory, self._state = decoder.encode_source(inputs, dropout)
        self._mixture_memory = decoder.precompute_mixture_memory(inputs)
        self._input_builder = DecoderInputBuilder(decoder, inputs.document_token_ids)

    @torch.no_grad()
    def sample(
        self, target_lengths: Tensor, max_length: int, sample_count: int, generator: torch.Generator
    ) -> Tensor:
        """Return extended ids [D, 1 + `sample_count`, T]: the greedy summary, then the samples."""
        memory = {n: value for n, value in self._memory.items() if not n.endswith(_BUFFER_SUFFIX)}
        encoded = memory | self._mixture_memory, self._state
        loop = GenerationLoop(self._input_builder, encoded, target_lengths, max_length)
        return loop.run(AncestralSampler(len(target_lengths), sample_count, generator))

    def score(self, summaries: Tensor, target_lengths: Tensor) -> TokenScores:
        """Score each token of `summaries` [D, H, T], given `target_lengths` [D, H]."""
        network, (document_count, summary_count, length) = self._network, summaries.shape
        countdown = compute_countdown(
            target_lengths[..., None], torch.arange(length, device=summaries.device)
        )
        inputs = self._input_builder.build(gather_recent_ids(summaries[..., :-1]), countdown)
        memory, state = (_repeat_documents(t, summary_count) for t in (self._memory, self._state))
        embedded, recent_ids, countdown = (tensor.flatten(0, 1) for tensor in inputs[:3])
        inputs = DecoderInput(embedded, recent_ids, countdown)
        output = network.backbone.decode_teacher_forced(memory, state, inputs, skip_dropout)
        is_token = summaries >= 0
        coverage_loss = torch.zeros_like(is_token)
        if network.settings.coverage:
            coverage_loss = compute_coverage_loss(output.attention).view_as(summaries)

        # The mixture dominates the cost, so each document's tokens are packed without padding.
        mask = is_token.flatten(1)
        indices = (~mask).argsort(dim=1, stable=True)[:, : int(mask.sum(1).max())]
        rows = indices + mask.shape[1] * torch.arange(document_count, device=mask.device)[:, None]
        output = DecoderOutput(
            *(functional.embedding(rows, tensor.flatten(0, 1)) for tensor in output)
        )
        mixture_inputs = self._decoder.build_mixture_inputs(self._mixture_memory, output)
        ids = summaries.flatten()[rows]
        logs = network.mixture.compute_source_log_probabilities(mixture_inputs, ids, ids).logsumexp(
            -1
        )
        logs = logs.new_zeros(mask.shape).scatter(1, indices, logs)
        return TokenScores(logs.view_as(summaries) * is_token, coverage_loss * is_token)
