"""Decoding constraints. They mask single tokens, never a whole hypothesis."""

import numpy as np

from gistmill.arrays import Floats, Ints
from gistmill.decoding.engine import SearchBatch
from gistmill.decoding.logits_processors import find_suppressed_ids, step_with_processors
from gistmill.decoding.stepping import Arrays, StepDecoder, build_step_inputs
from gistmill.preprocessing.features import PADDING
from gistmill.text.vocabulary import BREAK, END, UNK


def step_with_constraints(
    decoder: StepDecoder,
    batch: SearchBatch,
    active: Ints,
    history: Ints,
    memory: Arrays,
    state: Arrays,
    count: int,
    is_greedy: bool = False,
) -> tuple[Floats, Ints, Arrays]:
    """Return the top `count` allowed tokens after `history`, for the `active` documents."""
    inputs = build_step_inputs(batch, active, history, decoder.shortlist_size)
    generation, ngram_size = decoder.generation, decoder.settings.no_repeat
    if generation is None:
        banned = _add_batch_bans(find_banned_ids(history, ngram_size), batch, active, history, UNK)
        return decoder.step(memory, state, inputs, banned, count)
    sequences = np.concatenate(
        [np.tile(generation.start_ids, (*history.shape[:2], 1)), history], -1
    )
    banned = find_suppressed_ids(
        generation, sequences, batch.inputs.extended_ids[active], ngram_size
    )
    banned = _add_batch_bans(banned, batch, active, history, PADDING)
    return step_with_processors(
        decoder, memory, state, inputs, banned, count, generation, sequences, is_greedy
    )


def _add_batch_bans(
    banned: Ints, batch: SearchBatch, active: Ints, history: Ints, filler: int
) -> Ints:
    extras = [] if batch.banned_ids is None else [batch.banned_ids[active]]
    if batch.min_lengths is not None:
        extras.append(np.where(batch.min_lengths[active, None] > history.shape[-1], END, filler))
    return np.concatenate(
        [banned, *(ids[:, None].repeat(history.shape[1], 1) for ids in extras)], -1
    )


def find_banned_ids(history: Ints, ngram_size: int) -> Ints:
    """Return the ids [D, K, any] that would leave a sentence empty or repeat an n-gram.

    `history` is [D, K, T]. UNK is always banned, and is also the padding.
    """
    length = history.shape[-1]
    banned = np.full((*history.shape[:2], 3), UNK)
    banned[history[..., -1] == BREAK if length else ..., 1:] = END, BREAK
    if not 0 < ngram_size <= length:
        return banned
    return np.concatenate([banned, _find_ngram_completions(history, ngram_size)], -1)


def _find_ngram_completions(history: Ints, size: int) -> Ints:
    """Return the tokens that would repeat an n-gram of `history` that has no sentence break."""
    length = history.shape[-1]
    completions = history[..., size - 1 :]
    is_match = completions != BREAK
    for offset in range(1, size):
        token = history[..., length - offset, None]
        is_match &= (history[..., size - 1 - offset : length - offset] == token) & (token != BREAK)
    max_count = int(is_match.sum(-1).max())
    return np.sort(completions * is_match, -1)[..., completions.shape[-1] - max_count :]
