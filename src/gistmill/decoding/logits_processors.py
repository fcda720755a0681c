"""The logits processors of `transformers`' `generate`, applied to an engine's top-k output.

D is documents, K hypotheses and T generated tokens.
PADDING indexes the one unused id past the shortlist.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gistmill.arrays import Bools, Floats, Ints
from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.decoding.stepping import Arrays, StepDecoder
from gistmill.preprocessing.features import PADDING, DecoderStepInputs

SMALLEST_PROBABILITY = float(np.finfo(np.float32).smallest_subnormal)
"""Replaces a probability that underflowed, so that only a banned token has 0."""


def _complete_ngrams(ngrams: Ints, sequences: Ints) -> Ints:
    """Return the last token of each of `ngrams` [..., any, n] whose prefix ends a sequence."""
    start = sequences.shape[-1] - ngrams.shape[-1] + 1
    if start < 0:
        return sequences[..., :0]
    matches = (ngrams[..., :-1] == sequences[..., None, start:]).all(-1)
    tokens = np.sort(np.where(matches, ngrams[..., -1], PADDING))
    return tokens[..., tokens.shape[-1] - matches.sum(-1).max() :]


def find_suppressed_ids(
    generation: CheckpointGenerationConfig, sequences: Ints, source_ids: Ints, no_repeat: int
) -> Ints:
    """Return the tokens [D, K, any] that may not follow `sequences`, which begin with `start_ids`.

    `source_ids` [D, S] is the encoder input, and `no_repeat` is `no_repeat_ngram_size`.
    """
    suppressed = generation.suppress_tokens
    if sequences.shape[-1] == len(generation.start_ids):
        suppressed += generation.begin_suppress_tokens
    ngram_sets = [np.array(suppressed, np.int64).reshape(-1, 1)]
    for size in set(map(len, generation.bad_words)):
        ngram_sets.append(np.array([w for w in generation.bad_words if len(w) == size]))
    for tokens, size in (
        (sequences, no_repeat),
        (source_ids[:, None], generation.encoder_no_repeat_ngram_size),
    ):
        if 0 < size <= tokens.shape[-1]:
            ngram_sets.append(sliding_window_view(tokens, size, -1))
    return np.concatenate([_complete_ngrams(ngrams, sequences) for ngrams in ngram_sets], -1)


def zero_extra_logit(memory: Arrays) -> Arrays:
    """Return `memory` with the logit of the unused id past the shortlist fixed at 0."""
    names = ("own_weight", "own_bias")
    return {name: 0 * value if name.endswith(names) else value for name, value in memory.items()}


def step_with_processors(
    decoder: StepDecoder,
    memory: Arrays,
    state: Arrays,
    inputs: DecoderStepInputs,
    banned_ids: Ints,
    count: int,
    generation: CheckpointGenerationConfig,
    sequences: Ints,
    is_greedy: bool,
) -> tuple[Floats, Ints, Arrays]:
    """Return what `StepDecoder.step` does, after `banned_ids` and the repetition penalty.

    `generate` penalizes log-probabilities in beam search, and raw logits if `is_greedy`. The engine
    returns only probabilities, so logits are recovered from an id whose logit is 0.
    """
    penalty, extra_id = generation.repetition_penalty, decoder.shortlist_size
    needs_logits = is_greedy and penalty != 1
    # Each token whose score is lowered can admit one more token to the top `count`.
    top_k = count + banned_ids.shape[-1] + (penalty != 1) * sequences.shape[-1]
    if needs_logits or penalty < 1 or generation.renormalize_logits:
        top_k = extra_id + 1
    probabilities, ids, state = decoder.step(
        zero_extra_logit(memory) if needs_logits else memory,
        state,
        inputs,
        banned_ids[..., :0],
        min(top_k, extra_id + 1),
    )

    def is_among(tokens: Ints) -> Bools:
        mask = np.zeros((*ids.shape[:2], extra_id + 1), bool)
        np.put_along_axis(mask, tokens, True, -1)
        return np.take_along_axis(mask, ids, -1)

    scores = np.log(probabilities.clip(SMALLEST_PROBABILITY), dtype=np.float64)
    is_extra = ids == extra_id
    if needs_logits:
        scores -= (scores * is_extra).sum(-1, keepdims=True)
    if penalty != 1:
        scores *= np.where(is_among(sequences), np.where(scores < 0, penalty, 1 / penalty), 1)
    weights = np.exp(scores) * ~(is_extra | is_among(banned_ids))
    if needs_logits or generation.renormalize_logits:
        weights /= weights.sum(-1, keepdims=True).clip(np.finfo(np.float64).tiny)
    order = np.argsort(-weights, stable=True)[..., :count]
    return np.take_along_axis(weights, order, -1), np.take_along_axis(ids, order, -1), state
