"""Sampling on the device. D is documents, K samples and T steps."""

import torch
from torch import Tensor

from gistmill.decoding.engine import Hypothesis
from gistmill.decoding.sampling import MIN_P
from gistmill.engines.on_device.constraints import Constraints
from gistmill.preprocessing.features import PADDING
from gistmill.text.vocabulary import END


class ArithmeticSampler:
    """A `TokenSelector` that draws the samples of `decoding.sampling.sample_hypotheses`."""

    def __init__(self, constraints: Constraints, max_lengths: Tensor, sample_count: int) -> None:
        self._constraints, self._max_lengths = constraints, max_lengths[:, None]
        self.hypothesis_count = sample_count
        indices = torch.arange(sample_count, dtype=torch.float64, device=max_lengths.device)
        self._points = ((indices + 0.5) / sample_count).repeat(len(max_lengths), 1)
        self._scores = torch.zeros_like(self._points)
        self._lengths = torch.zeros_like(self._points, dtype=torch.long)
        self.is_active = torch.ones_like(self._points, dtype=torch.bool)

    def select_tokens(self, probabilities: Tensor, history: Tensor) -> tuple[Tensor, None]:
        allowed = self._constraints.apply(probabilities, history)
        weights, candidates = allowed.topk(self.hypothesis_count + 1)
        widths = weights.double() + 1e-300
        widths *= widths >= MIN_P * widths[..., :1]
        ends = widths.cumsum(-1)
        points = self._points.clamp(0, 1 - 1e-12) * ends[..., -1]
        ranks = (ends <= points[..., None]).sum(-1, keepdim=True)
        width, end, ids = (each.gather(-1, ranks)[..., 0] for each in (widths, ends, candidates))
        self._points = 1 - (end - points) / width
        self._scores += torch.where(self.is_active, width.log(), 0)
        self.is_active &= (ids != END) & (history.shape[-1] < self._max_lengths)
        self._lengths += self.is_active
        return ids, None

    def collect_hypotheses(self, tokens: Tensor) -> list[list[Hypothesis]]:
        """Return each document's samples in the loop's `tokens` [D, K, T], shortest first."""
        documents = zip(tokens.tolist(), self._lengths.tolist(), self._scores.tolist(), strict=True)
        return [
            [
                Hypothesis(ids[:length], score, ids[length] == END)
                for ids, length, score in sorted(zip(*fields, strict=True), key=lambda row: row[1])
            ]
            for fields in documents
        ]


class AncestralSampler:
    """A `TokenSelector` of a greedy summary, then `sample_count` from the unmodified distribution.

    After its end token, a summary continues with `PADDING`.
    """

    def __init__(self, document_count: int, sample_count: int, generator: torch.Generator) -> None:
        self.hypothesis_count, self._generator = 1 + sample_count, generator
        shape = document_count, self.hypothesis_count
        self.is_active = torch.ones(shape, dtype=torch.bool, device=generator.device)

    def select_tokens(self, probabilities: Tensor, history: Tensor) -> tuple[Tensor, None]:
        ends = probabilities[:, 1:].cumsum(-1)
        uniform = torch.rand(*ends.shape[:2], 1, generator=self._generator, device=ends.device)
        sampled = torch.searchsorted(ends, (1 - uniform) * ends[..., -1:])[..., 0]
        ids = torch.cat([probabilities[:, :1].argmax(-1), sampled], 1)
        # A non-finite distribution ends the summary, and the trainer skips its update.
        ids = torch.where(probabilities.sum(-1).isfinite(), ids, END)
        ids = torch.where(self.is_active, ids, PADDING)
        self.is_active &= ids != END
        return ids, None
