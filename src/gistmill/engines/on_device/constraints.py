"""The rules of `decoding.constraints` and `decoding.logits_processors`, on whole distributions.

D is documents, K hypotheses, T generated tokens and C extended ids.
"""

from functools import partial
from typing import Protocol

import torch
from torch import Tensor

from gistmill.config.generation import CheckpointGenerationConfig
from gistmill.decoding.engine import SearchBatch
from gistmill.decoding.logits_processors import SMALLEST_PROBABILITY
from gistmill.text.vocabulary import BREAK, END, UNK


class Constraints(Protocol):
    def apply(self, probabilities: Tensor, history: Tensor) -> Tensor:
        """Return `probabilities` [D, K, C] after `history` [D, K, T], 0 for each banned token."""


def _complete_ngrams(ngrams: Tensor, sequences: Tensor, filler: int) -> Tensor:
    """Return the last token of each of `ngrams` [..., any, n] whose prefix ends a sequence.

    Each other n-gram gives `filler`, so that the shape does not depend on the values.
    """
    start = sequences.shape[-1] - ngrams.shape[-1] + 1
    if start < 0:
        return sequences[..., :0]
    is_match = (ngrams[..., :-1] == sequences[..., None, start:]).all(-1)
    return torch.where(is_match & (ngrams[..., -1] >= 0), ngrams[..., -1], filler)


def _list_ngrams(tokens: Tensor, size: int) -> list[Tensor]:
    """Return the one tensor of the n-grams of `tokens`, or no tensor if there are none."""
    return [tokens.unfold(-1, size, 1)] if 0 < size <= tokens.shape[-1] else []


class _BatchBans:
    """The minimum lengths and banned ids of `batch`. The id `filler` is always banned."""

    def __init__(self, batch: SearchBatch, filler: int, device: str) -> None:
        self._filler = filler
        self._min_lengths, self._banned_ids = (
            None if array is None else torch.as_tensor(array, device=device)
            for array in (batch.min_lengths, batch.banned_ids)
        )

    def mask_tokens(self, weights: Tensor, length: int, banned: list[Tensor]) -> Tensor:
        """Return `weights` [D, K, C] after `length` tokens, without these bans and `banned`."""
        banned = [*banned, torch.full((1,), self._filler, device=weights.device)]
        if self._banned_ids is not None:
            banned.append(self._banned_ids[:, None] % weights.shape[-1])
        if self._min_lengths is not None:
            banned.append(torch.where(self._min_lengths > length, END, self._filler)[:, None, None])
        ids = torch.cat([each.expand(*weights.shape[:2], -1) for each in banned], -1)
        return weights.scatter(-1, ids, 0.0)


class DefaultConstraints:
    """Bans UNK, an empty sentence, and a repeated n-gram of `ngram_size` within a sentence."""

    def __init__(self, batch: SearchBatch, ngram_size: int, device: str) -> None:
        self._bans, self._ngram_size = _BatchBans(batch, UNK, device), ngram_size
        self._terminators = torch.tensor([END, BREAK], device=device)

    def apply(self, probabilities: Tensor, history: Tensor) -> Tensor:
        length, banned = history.shape[-1], [self._terminators]
        if length:
            banned = [torch.where(history[..., -1:] == BREAK, self._terminators, UNK)]
        # A negative id matches no token of `history`, and is never a completion.
        for ngrams in _list_ngrams(torch.where(history == BREAK, -1, history), self._ngram_size):
            banned.append(_complete_ngrams(ngrams, history, UNK))
        return self._bans.mask_tokens(probabilities, length, banned)


class CheckpointConstraints:
    """The logits processors of `generation`. `extra_id` is the unused id past the shortlist.

    If `has_zero_extra_logit`, the repetition penalty applies to logits, as in greedy `generate`.
    """

    def __init__(
        self,
        batch: SearchBatch,
        ngram_size: int,
        device: str,
        generation: CheckpointGenerationConfig,
        extra_id: int,
        has_zero_extra_logit: bool = False,
    ) -> None:
        self._bans, self._ngram_size = _BatchBans(batch, extra_id, device), ngram_size
        self._generation, self._extra_id = generation, extra_id
        self._has_zero_extra_logit = has_zero_extra_logit
        to_ids = partial(torch.as_tensor, dtype=torch.long, device=device)
        self._start_ids = to_ids(generation.start_ids)
        self._first_banned_ids = to_ids(generation.begin_suppress_tokens)
        phrases = [*generation.bad_words, *zip(generation.suppress_tokens, strict=True)]
        self._ngram_sets = [
            to_ids([phrase for phrase in phrases if len(phrase) == size])
            for size in set(map(len, phrases))
        ]
        source_ids = to_ids(batch.inputs.extended_ids)[:, None]
        self._ngram_sets += _list_ngrams(source_ids, generation.encoder_no_repeat_ngram_size)

    def apply(self, probabilities: Tensor, history: Tensor) -> Tensor:
        length = history.shape[-1]
        sequences = torch.cat([self._start_ids.expand(*history.shape[:2], -1), history], -1)
        ngram_sets = self._ngram_sets + _list_ngrams(sequences, self._ngram_size)
        banned = [_complete_ngrams(ngrams, sequences, self._extra_id) for ngrams in ngram_sets]
        banned += [self._first_banned_ids] * (length == 0)
        weights = probabilities.clamp(min=SMALLEST_PROBABILITY)
        if self._generation.repetition_penalty != 1:
            weights = self._penalize_repetitions(weights.double().log(), sequences).exp()
        weights = self._bans.mask_tokens(weights, length, banned)
        if self._has_zero_extra_logit or self._generation.renormalize_logits:
            totals = weights.sum(-1, keepdim=True)
            return weights / totals.clamp(min=torch.finfo(totals.dtype).tiny)
        return weights

    def _penalize_repetitions(self, scores: Tensor, sequences: Tensor) -> Tensor:
        if self._has_zero_extra_logit:
            scores = scores - scores[..., self._extra_id, None]
        repeated, penalty = scores.gather(-1, sequences), self._generation.repetition_penalty
        penalized = torch.where(repeated < 0, repeated * penalty, repeated / penalty)
        return scores.scatter(-1, sequences, penalized)
