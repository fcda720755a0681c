"""The engine for GPUs: batched beam search and sampling that stay on the device."""

import torch
from torch import Tensor

from gistmill.config.generation import CheckpointGenerationConfig, GenerationOptions
from gistmill.decoding.beam_scorers import create_beam_scorer
from gistmill.decoding.engine import Generation, Hypothesis, SearchBatch
from gistmill.decoding.logits_processors import zero_extra_logit
from gistmill.engines.on_device.beam_search import BeamSelector, StopRule
from gistmill.engines.on_device.constraints import (
    CheckpointConstraints,
    Constraints,
    DefaultConstraints,
)
from gistmill.engines.on_device.loop import DecoderInputBuilder, GenerationLoop
from gistmill.engines.on_device.sampling import ArithmeticSampler
from gistmill.engines.pytorch import TorchEngine
from gistmill.errors import GistmillError
from gistmill.network.summarizer import Summarizer

_MAX_BATCH_POSITIONS = 1_000_000
_POSITION_BYTES_PER_ROOT_WEIGHT = 16
"""Times the square root of the weight count, a generous estimate of the memory per position.

It gives 320 kB for bart-large-cnn, whose cross-attention cache takes 98 kB per source position.
"""


class CudaEngine(TorchEngine):
    """Runs `network` on `device`. Raises `GistmillError` if that is an unavailable GPU.

    It writes the hypotheses of `TorchEngine`, up to floating-point rounding.
    """

    prefers_wide_buckets = True
    window_scale = 16.0
    autocast_dtype: torch.dtype | None = None
    """A 16-bit type for `generate`. Its rounding can make a summary depend on its batch."""

    def __init__(
        self,
        network: Summarizer,
        shortlist_size: int,
        device: str = "cuda",
        generation: CheckpointGenerationConfig | None = None,
    ) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise GistmillError("PyTorch finds no CUDA GPU. Use device 'cpu'.")
        super().__init__(network, shortlist_size, device, generation)
        if device == "cuda":
            self.max_batch_positions = compute_batch_positions(
                network, torch.cuda.mem_get_info()[0]
            )

    @torch.no_grad()
    def generate(self, batch: SearchBatch, options: GenerationOptions) -> list[Generation]:
        beam_size, sample_count = options.resolve_search_sizes(self.settings)
        extra_ids, target_lengths, max_lengths = self._to_tensors(
            [batch.inputs.document_token_ids, batch.target_lengths, batch.max_lengths]
        )
        input_builder = DecoderInputBuilder(self._decoder, extra_ids)
        step_count = int(batch.max_lengths.max()) + 1
        with torch.autocast(self._device, self.autocast_dtype, self.autocast_dtype is not None):
            loop = GenerationLoop(
                input_builder, self.encode(batch.inputs), target_lengths, step_count
            )
            beams = self._search_beams(loop, batch, max_lengths, beam_size)
            if not sample_count:
                return [Generation(hypotheses, []) for hypotheses in beams]
            sampler = ArithmeticSampler(self._create_constraints(batch), max_lengths, sample_count)
            samples = sampler.collect_hypotheses(loop.run(sampler))
        return list(map(Generation, beams, samples, strict=True))

    def _search_beams(
        self, loop: GenerationLoop, batch: SearchBatch, max_lengths: Tensor, beam_size: int
    ) -> list[list[Hypothesis]]:
        generation, (memory, state) = self.generation, loop.encoded
        needs_logits = (
            beam_size == 1 and generation is not None and generation.repetition_penalty != 1
        )
        if needs_logits:
            loop = loop._replace(encoded=(zero_extra_logit(memory), state))
        stop_rule = StopRule(self.settings, generation, max_lengths, beam_size)
        selector = BeamSelector(self._create_constraints(batch, needs_logits), stop_rule)
        loop.run(selector)
        return selector.rank_hypotheses(
            create_beam_scorer(self.settings, batch.max_lengths, generation)
        )

    def _create_constraints(self, batch: SearchBatch, needs_logits: bool = False) -> Constraints:
        arguments = batch, self.settings.no_repeat, self._device
        if self.generation is None:
            return DefaultConstraints(*arguments)
        return CheckpointConstraints(*arguments, self.generation, self.shortlist_size, needs_logits)


def compute_batch_positions(network: Summarizer, free_bytes: int) -> int:
    """Return the `max_batch_positions` of `network` on a device with `free_bytes` of memory."""
    weight_count = sum(parameter.numel() for parameter in network.parameters())
    position_bytes = _POSITION_BYTES_PER_ROOT_WEIGHT * weight_count**0.5
    return max(1, min(int(free_bytes / position_bytes), _MAX_BATCH_POSITIONS))
