"""Run the unquantized network eagerly in PyTorch, under the NumPy search."""

from collections.abc import Iterable
from typing import Any

import torch

from gistmill.arrays import Floats, Ints
from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.decoding.engine import TokenAttribution
from gistmill.decoding.step_engine import StepEngine
from gistmill.decoding.stepping import Arrays, EncoderOutput
from gistmill.network.decoding import ShortlistDecoder
from gistmill.network.summarizer import Summarizer
from gistmill.preprocessing.features import DecoderStepInputs, EncoderInputs
from gistmill.preprocessing.scoring_inputs import ScoringInputs


class TorchEngine(StepEngine):
    """Runs `network` on `device`."""

    def __init__(
        self,
        network: Summarizer,
        shortlist_size: int,
        device: str = "cpu",
        generation: CheckpointGenerationConfig | None = None,
    ) -> None:
        self.settings, self.shortlist_size, self._device = network.settings, shortlist_size, device
        self.generation = generation
        self._decoder = ShortlistDecoder(network.to(device), shortlist_size)

    def _to_tensors(self, arrays: Iterable[Any]) -> list[torch.Tensor]:
        return [torch.as_tensor(array, device=self._device) for array in arrays]

    @torch.no_grad()
    def run_head(self, name: str, inputs: ScoringInputs) -> list[Floats]:
        tensors, decoder = ScoringInputs(*self._to_tensors(inputs)), self._decoder
        outputs = decoder.network.run_head(name, tensors, decoder.tables)
        return [output.cpu().numpy() for output in outputs]

    @torch.no_grad()
    def encode(self, inputs: EncoderInputs) -> EncoderOutput:
        return self._decoder.encode(EncoderInputs(*self._to_tensors(inputs)))

    @torch.no_grad()
    def step(
        self, memory: Arrays, state: Arrays, inputs: DecoderStepInputs, banned_ids: Ints, count: int
    ) -> tuple[Floats, Ints, Arrays]:
        inputs = DecoderStepInputs(*self._to_tensors(inputs))
        mixture_inputs, state = self._decoder.advance(memory, state, inputs)
        top = self._decoder.select_top_tokens(
            mixture_inputs, *self._to_tensors([banned_ids, count])
        )
        return top[0].cpu().numpy(), top[1].cpu().numpy(), state

    @torch.no_grad()
    def explain_step(
        self, memory: Arrays, state: Arrays, inputs: DecoderStepInputs, next_ids: tuple[Ints, Ints]
    ) -> tuple[TokenAttribution, Arrays]:
        inputs = DecoderStepInputs(*self._to_tensors(inputs))
        mixture_inputs, state = self._decoder.advance(memory, state, inputs)
        fields = self._decoder.attribute_tokens(memory, mixture_inputs, *self._to_tensors(next_ids))
        return TokenAttribution(*(field.cpu().numpy() for field in fields)), state
