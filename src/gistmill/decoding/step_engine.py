"""An `Engine` built from per-token calls."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from gistmill.arrays import Ints
from gistmill.config.generation import GenerationOptions
from gistmill.decoding.beam_search import run_beam_search
from gistmill.decoding.engine import Generation, SearchBatch, TokenAttribution
from gistmill.decoding.sampling import sample_hypotheses
from gistmill.decoding.stepping import (
    Arrays,
    EncoderOutput,
    StepDecoder,
    build_step_inputs,
    to_vocabulary_ids,
)
from gistmill.preprocessing.features import DecoderStepInputs, EncoderInputs


class StepEngine(StepDecoder):
    """A subclass sets the attributes of `StepDecoder`, and implements three calls."""

    max_batch_positions = 24_000
    """Fits a CPU's cache."""
    prefers_wide_buckets = False
    window_scale = 1.0

    @abstractmethod
    def encode(self, inputs: EncoderInputs) -> EncoderOutput:
        """Run the encoder on `inputs`."""

    @abstractmethod
    def explain_step(
        self, memory: Arrays, state: Arrays, inputs: DecoderStepInputs, next_ids: tuple[Ints, Ints]
    ) -> tuple[TokenAttribution, Arrays]:
        """Attribute the tokens `next_ids` (extended and vocabulary ids [D, K]), and advance."""

    def generate(self, batch: SearchBatch, options: GenerationOptions) -> list[Generation]:
        beam_size, sample_count = options.resolve_search_sizes(self.settings)
        if not sample_count:  # with no other reference, a document's memory is freed as it ends
            beams = run_beam_search(self, batch, self.encode(batch.inputs), beam_size)
            return [Generation(hypotheses, []) for hypotheses in beams]
        encoded = self.encode(batch.inputs)
        beams = run_beam_search(self, batch, encoded, beam_size)
        samples = sample_hypotheses(self, batch, encoded, sample_count)
        return list(map(Generation, beams, samples, strict=True))

    def explain(self, batch: SearchBatch, extended_ids: Sequence[int]) -> TokenAttribution:
        memory, state = self.encode(batch.inputs)
        history, steps = np.array([[extended_ids]], np.int64), []
        for length in range(len(extended_ids)):
            inputs = build_step_inputs(
                batch, np.arange(1), history[..., :length], self.shortlist_size
            )
            next_id = history[..., length].copy()
            next_ids = (
                next_id,
                to_vocabulary_ids(next_id, batch.inputs.document_token_ids, self.shortlist_size),
            )
            attribution, state = self.explain_step(memory, state, inputs, next_ids)
            steps.append(attribution)
        return TokenAttribution(
            *(np.concatenate(field, 1)[0] for field in zip(*steps, strict=True))
        )
