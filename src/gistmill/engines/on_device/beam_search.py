"""Beam search on the device. D is documents, K hypotheses and T steps.

Each step's continuations stay on the device. After the loop, a `BeamScorer` reads them in one
transfer and ranks the hypotheses, so both searches share its rules.
"""

import numpy as np
import torch
from torch import Tensor

from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.config.settings import Settings
from gistmill.decoding.beam_scorers import BeamScorer, Continuations
from gistmill.decoding.engine import Hypothesis
from gistmill.engines.on_device.constraints import Constraints
from gistmill.text.vocabulary import END


class StopRule:
    """Tracks which documents the `BeamScorer` for `settings` and `generation` would continue."""

    def __init__(
        self,
        settings: Settings,
        generation: CheckpointGenerationConfig | None,
        max_lengths: Tensor,
        beam_size: int,
    ) -> None:
        self.beam_size, self.max_lengths = beam_size, max_lengths
        self._length_penalty = settings.length_penalty
        self._start_length = len(generation.start_ids) if generation else 1
        self._stops_early = settings.early_stop or (generation is not None and beam_size == 1)
        self._assumes_max_length = generation is not None and generation.never_stops_early
        self._rank_to_beat = beam_size - 1 if generation else 0
        shape = len(max_lengths), beam_size
        self._best_scores = max_lengths.new_full(shape, -torch.inf, dtype=torch.float64)

    def _normalize(self, scores: Tensor, length: Tensor | int) -> Tensor:
        normalized: Tensor = scores / (length + self._start_length) ** self._length_penalty
        return normalized

    def update(self, end_scores: Tensor, best_running: Tensor, length: int) -> Tensor:
        """Record `end_scores` [D, K] after `length` tokens. Returns which documents continue."""
        scores = torch.cat([self._best_scores, self._normalize(end_scores, length)], 1)
        self._best_scores = scores.topk(self.beam_size).values
        continues = self._best_scores[:, -1] == -torch.inf
        if not self._stops_early:
            best_length = self.max_lengths.double() if self._assumes_max_length else length
            threshold = self._best_scores[:, self._rank_to_beat]
            continues |= self._normalize(best_running, best_length) > threshold
        return continues & (best_running > -torch.inf) & (length < self.max_lengths)


class BeamSelector:
    """A `TokenSelector` that keeps the best hypotheses that `constraints` allow."""

    def __init__(self, constraints: Constraints, stop_rule: StopRule) -> None:
        self._constraints, self._stop_rule = constraints, stop_rule
        self.hypothesis_count = stop_rule.beam_size
        self.is_active = torch.ones_like(stop_rule.max_lengths, dtype=torch.bool)
        shape = len(self.is_active), self.hypothesis_count
        self._scores = self.is_active.new_full(shape, -torch.inf, dtype=torch.float64)
        self._scores[:, 0].zero_()
        self._steps: list[tuple[Tensor, ...]] = []

    def select_tokens(self, probabilities: Tensor, history: Tensor) -> tuple[Tensor, Tensor | None]:
        beam_size = self.hypothesis_count
        weights, ids = self._constraints.apply(probabilities, history).topk(beam_size + 1)
        totals = (self._scores[..., None] + weights.double().log()).flatten(1)
        # At most K of the top 2K are end tokens, so at least K can continue.
        order = totals.argsort(dim=1, descending=True, stable=True)[:, : 2 * beam_size]
        top = totals.gather(1, order), order // (beam_size + 1), ids.flatten(1).gather(1, order)
        is_end = top[2] == END
        ranks = is_end.int().argsort(dim=1, stable=True)[:, :beam_size]
        self._steps.append((self._scores, ranks, *top))
        self._scores, parents, ids = (values.gather(1, ranks) for values in top)
        end_scores = torch.where(is_end, top[0], -torch.inf)[:, :beam_size]
        self.is_active &= self._stop_rule.update(end_scores, self._scores[:, 0], history.shape[-1])
        return ids, parents if beam_size > 1 else None

    def rank_hypotheses(self, scorer: BeamScorer) -> list[list[Hypothesis]]:
        """Return each document's hypotheses under `scorer`, best first, once the loop has ended."""
        fields = (torch.stack(field).cpu().numpy() for field in zip(*self._steps, strict=True))
        active = np.arange(len(self.is_active))
        history = np.zeros((len(active), self.hypothesis_count, 0), np.int64)
        for step in zip(*fields, strict=True):
            scores, ranks, *top = (values[active] for values in step)
            rows = np.arange(len(active))[:, None]
            next_scores, parents, ids = (values[rows, ranks] for values in top)
            is_kept = scorer.update(active, history, scores, Continuations(*top), next_scores[:, 0])
            history = np.concatenate([history[rows, parents], ids[..., None]], -1)
            active, history = active[is_kept], history[is_kept]
        return scorer.finalize()
