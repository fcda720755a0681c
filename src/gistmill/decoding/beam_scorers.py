"""The rules by which beam search records hypotheses, stops and ranks them."""

from typing import NamedTuple, Protocol

import numpy as np

from gistmill.arrays import Bools, Floats, Ints
from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.config.settings import Settings
from gistmill.decoding.engine import Hypothesis
from gistmill.text.vocabulary import END


class Continuations(NamedTuple):
    """Each field is [D, any], best first."""

    scores: Floats
    parents: Ints
    ids: Ints


class BeamScorer(Protocol):
    def update(
        self, active: Ints, history: Ints, scores: Floats, top: Continuations, best_running: Floats
    ) -> Bools:
        """Record the hypotheses that end at this step. Returns which `active` documents continue.

        `history` and `scores` precede the continuations `top`. `best_running` is the best score
        among those that do not end.
        """

    def finalize(self) -> list[list[Hypothesis]]:
        """Return each document's hypotheses, best first."""


class DefaultScorer:
    """Ranks a hypothesis that reaches its limit in `max_lengths` after every finished one."""

    def __init__(self, settings: Settings, max_lengths: Ints) -> None:
        self._settings, self._max_lengths, count = settings, max_lengths, len(max_lengths)
        self._hypotheses: list[list[Hypothesis]] = [[] for _ in range(count)]
        self._best_scores, self._finished_counts = np.full(count, -np.inf), np.zeros(count, int)

    def update(
        self, active: Ints, history: Ints, scores: Floats, top: Continuations, best_running: Floats
    ) -> Bools:
        _, beam_size, length = history.shape
        penalty = (length + 1) ** self._settings.length_penalty
        is_finished = ((top.ids == END) & (top.scores > -np.inf))[:, :beam_size]
        for row, rank in np.argwhere(is_finished).tolist():
            document, score = active[row], float(top.scores[row, rank])
            tokens = history[row, top.parents[row, rank]].tolist()
            self._hypotheses[document].append(Hypothesis(tokens, score, True))
            self._best_scores[document] = max(self._best_scores[document], score / penalty)
            self._finished_counts[document] += 1
        cannot_improve = self._settings.early_stop | (
            self._best_scores[active] >= best_running / penalty
        )
        is_done: Bools = (self._finished_counts[active] >= beam_size) & cannot_improve
        is_exhausted: Bools = (length >= self._max_lengths[active]) | (best_running == -np.inf)
        for row in np.flatnonzero(is_exhausted & ~is_done).tolist():
            self._hypotheses[active[row]].append(
                Hypothesis(history[row, 0].tolist(), scores[row, 0], False)
            )
        return ~(is_done | is_exhausted)

    def finalize(self) -> list[list[Hypothesis]]:
        def compute_rank(hypothesis: Hypothesis) -> tuple[bool, float]:
            penalty = (len(hypothesis.extended_ids) + 1) ** self._settings.length_penalty
            return hypothesis.is_finished, hypothesis.log_probability / penalty

        return [
            sorted(hypotheses, key=compute_rank, reverse=True) for hypotheses in self._hypotheses
        ]


class TransformersScorer:
    """The rules of `generate` in `transformers`.

    A hypothesis that reaches its limit is ranked with the finished ones, a forced first token
    counts towards the length penalty, and a forced end token has a log-probability of 0.
    """

    def __init__(
        self, settings: Settings, max_lengths: Ints, generation: CheckpointGenerationConfig
    ) -> None:
        self._settings, self._max_lengths, self._generation = (
            settings,
            max_lengths.tolist(),
            generation,
        )
        self._ranked: list[list[tuple[float, Hypothesis]]] = [[] for _ in max_lengths]

    def _normalize(self, score: float, length: int) -> float:
        return float(
            score / (length + len(self._generation.start_ids)) ** self._settings.length_penalty
        )

    def update(
        self, active: Ints, history: Ints, scores: Floats, top: Continuations, best_running: Floats
    ) -> Bools:
        (_, beam_size, length), generation = history.shape, self._generation
        continues = np.zeros(len(active), bool)
        for row, document in enumerate(active.tolist()):
            ranked, max_length = self._ranked[document], self._max_lengths[document]
            candidates = [values[row, :beam_size].tolist() for values in top]
            if is_forced := length >= max_length and generation.forces_eos:
                candidates = [scores[row].tolist(), range(beam_size), [END] * beam_size]
            for score, parent, token in zip(*candidates, strict=True):
                if score > -np.inf and (length >= max_length or token == END):
                    tokens = history[row, parent].tolist() + [token] * (token != END)
                    hypothesis = Hypothesis(tokens, score, token == END and not is_forced)
                    ranked.append((self._normalize(score, length), hypothesis))
            ranked.sort(key=lambda entry: -entry[0])
            if len(ranked) < beam_size:
                continues[row] = best_running[row] > -np.inf
            elif beam_size > 1 and not self._settings.early_stop:
                best_length = max_length if generation.never_stops_early else length
                continues[row] = (
                    self._normalize(best_running[row], best_length) > ranked[beam_size - 1][0]
                )
            continues[row] &= length < max_length
        return continues

    def finalize(self) -> list[list[Hypothesis]]:
        empty = [Hypothesis([], 0.0, False)]
        return [[hypothesis for _, hypothesis in ranked] or empty for ranked in self._ranked]


def create_beam_scorer(
    settings: Settings, max_lengths: Ints, generation: CheckpointGenerationConfig | None
) -> BeamScorer:
    """Return the scorer of a model with `settings`, and any checkpoint's `generation`."""
    if generation is None:
        return DefaultScorer(settings, max_lengths)
    return TransformersScorer(settings, max_lengths, generation)
