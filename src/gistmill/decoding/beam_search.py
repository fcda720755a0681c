"""Batched beam search in NumPy."""

import numpy as np

from gistmill.arrays import Floats, Ints
from gistmill.decoding.beam_scorers import Continuations, create_beam_scorer
from gistmill.decoding.constraints import step_with_constraints
from gistmill.decoding.engine import Hypothesis, SearchBatch
from gistmill.decoding.stepping import Arrays, EncoderOutput, StepDecoder
from gistmill.text.vocabulary import END


def _select_continuations(scores: Floats, probabilities: Floats, ids: Ints) -> Continuations:
    """Select the top 2K. At most K of them are end tokens, so at least K can continue."""
    count, beam_size, width = ids.shape
    with np.errstate(divide="ignore"):
        totals = (scores[..., None] + np.log(probabilities, dtype=np.float64)).reshape(count, -1)
    order = np.argsort(-totals, axis=1, kind="stable")[:, : 2 * beam_size]
    rows = np.arange(count)[:, None]
    return Continuations(totals[rows, order], order // width, ids.reshape(count, -1)[rows, order])


def _reorder_state(state: Arrays, parents: Ints) -> None:
    """Give each hypothesis the state of its parent in `parents` [D, K]. Most keep their own."""
    rows, columns = np.nonzero(parents != np.arange(parents.shape[1]))
    if len(rows):
        sources = parents[rows, columns]
        for value in state.values():
            value[rows, columns] = value[rows, sources]


def run_beam_search(
    decoder: StepDecoder, batch: SearchBatch, encoded: EncoderOutput, beam_size: int
) -> list[list[Hypothesis]]:
    """Return the hypotheses of each document of `batch`, best first."""
    scorer = create_beam_scorer(decoder.settings, batch.max_lengths, decoder.generation)
    (memory, state), count = encoded, len(batch.max_lengths)
    del encoded  # so that a document's memory is freed when its search ends
    active, history = np.arange(count), np.zeros((count, beam_size, 0), np.int64)
    scores = np.tile([0.0] + [-np.inf] * (beam_size - 1), (count, 1))
    state = {name: value[:, [0] * beam_size] for name, value in state.items()}
    while len(active):
        probabilities, ids, state = step_with_constraints(
            decoder, batch, active, history, memory, state, beam_size + 1, is_greedy=beam_size == 1
        )
        top = _select_continuations(scores, probabilities, ids)
        rows = np.arange(len(active))[:, None]
        ranks = np.argsort(top.ids == END, axis=1, kind="stable")[:, :beam_size]
        next_scores, parents, ids = (
            top.scores[rows, ranks],
            top.parents[rows, ranks],
            top.ids[rows, ranks],
        )
        kept = np.flatnonzero(scorer.update(active, history, scores, top, next_scores[:, 0]))
        history, scores = np.concatenate([history[rows, parents], ids[..., None]], -1), next_scores
        if len(kept) < len(active):
            active, history, scores = active[kept], history[kept], scores[kept]
            memory = {name: value[kept] for name, value in memory.items()}
            state = {name: value[kept[:, None], parents[kept]] for name, value in state.items()}
        else:
            _reorder_state(state, parents)
    return scorer.finalize()
