"""Deterministic arithmetic sampling (Vilnis et al. 2023).

Each summary owns a part of the unit interval as wide as its probability. Evenly spaced points
cover the distribution better than independent samples do, and are the same on every call.
"""

import numpy as np

from gistmill.arrays import Bools, Ints
from gistmill.decoding.constraints import step_with_constraints
from gistmill.decoding.engine import Hypothesis, SearchBatch
from gistmill.decoding.stepping import EncoderOutput, StepDecoder
from gistmill.text.vocabulary import END

MIN_P = 0.03
"""A token with less than this fraction of the top token's probability is never sampled."""


def _group_by_prefix(history: Ints, is_active: Bools) -> tuple[Ints, Ints]:
    """Return each group's first sample [D, groups], and each sample's group [D, samples].

    Samples with equal prefixes are adjacent, and share one hypothesis.
    """
    is_first = is_active.copy()
    is_first[:, 1:] &= (history[:, 1:] != history[:, :-1]).any(-1)
    # A product with one row is summed in another order, which would make results batch-dependent.
    firsts = np.argsort(~is_first, axis=1, kind="stable")[:, : max(2, is_first.sum(1).max())]
    return firsts, (is_first.cumsum(1) - 1).clip(0)


def sample_hypotheses(
    decoder: StepDecoder, batch: SearchBatch, encoded: EncoderOutput, sample_count: int
) -> list[list[Hypothesis]]:
    """Return `sample_count` hypotheses per document of `batch`, possibly with duplicates."""
    count = len(batch.target_lengths)
    memory, state = encoded
    results: list[list[Hypothesis]] = [[] for _ in range(count)]
    active = kept = np.arange(count)
    history = np.zeros((count, sample_count, 0), np.int64)
    points = np.tile((np.arange(sample_count) + 0.5) / sample_count, (count, 1))
    scores, is_active = np.zeros(points.shape), np.ones(points.shape, bool)
    groups: Ints = np.zeros(points.shape, np.int64)
    while len(active):
        rows, previous_groups = np.arange(len(active))[:, None], groups[kept]
        firsts, groups = _group_by_prefix(history, is_active)
        parents, prefixes = previous_groups[rows, firsts], history[rows, firsts]
        state = {name: value[kept[:, None], parents] for name, value in state.items()}
        probabilities, ids, state = step_with_constraints(
            decoder, batch, active, prefixes, memory, state, sample_count + 1
        )
        widths = probabilities[rows, groups].astype(float) + 1e-300
        widths *= widths >= MIN_P * widths[..., :1]
        ends = widths.cumsum(-1)
        points = points.clip(0, 1 - 1e-12) * ends[..., -1]
        ranks = (ends <= points[..., None]).sum(-1, keepdims=True)
        width, end, next_ids = (
            np.take_along_axis(values, ranks, -1)[..., 0]
            for values in (widths, ends, ids[rows, groups])
        )
        points = 1 - (end - points) / width
        scores += np.log(width)

        is_end = next_ids == END
        is_stopping = is_active & (is_end | (history.shape[-1] >= batch.max_lengths[active, None]))
        for row, index in np.argwhere(is_stopping).tolist():
            tokens, score = history[row, index].tolist(), float(scores[row, index])
            results[active[row]].append(Hypothesis(tokens, score, bool(is_end[row, index])))
        is_active &= ~is_stopping
        history = np.concatenate([history, next_ids[..., None]], -1)
        if len(kept := np.flatnonzero(is_active.any(1))) < len(active):
            active, history, is_active = active[kept], history[kept], is_active[kept]
            points, scores = points[kept], scores[kept]
            memory = {name: value[kept] for name, value in memory.items()}
    return results
