"""The arrays that the encoder and the decoder read.

Tokens have *extended ids*. Those below `shortlist_size` are vocabulary ids. The rest number one
document's other tokens and then its concepts, so out-of-vocabulary tokens can be output.
Shapes: D documents, S source positions, M concept instances, k candidates, K hypotheses.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gistmill.arrays import Bools, Floats, Ints
from gistmill.knowledge.topics import TopicModel
from gistmill.text.vocabulary import END

PADDING = -1
NO_TARGET_LENGTH = -1
RECENT_TOKEN_COUNT = 3
_RECENT_OFFSETS = np.arange(RECENT_TOKEN_COUNT)[::-1]


class EncoderInputs(NamedTuple):
    """NumPy arrays or tensors. Without concepts M and k are 0, and without topics so is T."""

    ids: Any  # [D, S] vocabulary ids
    extended_ids: Any  # [D, S]
    document_token_ids: Any  # [D, any] the vocabulary id of each extended id past the shortlist
    instances: Any  # [D, M] the extended ids of the distinct tokens that have concepts
    concept_ids: Any  # [D, k, M]
    concept_extended_ids: Any  # [D, k, M]
    concept_weights: Any  # [D, k, M] 0 where there is no concept
    theta: Any  # [D, T]


class DecoderStepInputs(NamedTuple):
    """NumPy arrays or tensors."""

    ids: Any  # [D, K] the previous token's vocabulary id
    recent_ids: Any  # [D, K, RECENT_TOKEN_COUNT] the previous extended ids, latest first
    countdown: Any  # [D, K] see `compute_countdown`; 0 gives no target length


class ConceptCandidates(NamedTuple):
    positions: Ints  # [D, M] the first source position of each instance
    is_instance: Bools  # [D, M] False for padding
    concepts: Ints  # [D, k, M]
    weights: Floats  # [D, k, M]


class ConceptLookup:
    """A table of `concepts` and `weights` [rows, k]. Row 0 has no candidate."""

    def __init__(self, concepts: Ints, weights: Floats) -> None:
        self._concepts, self._weights = concepts, weights.astype(np.float32)
        self._has_candidates = weights.any(1)

    def find_candidates(self, rows: Ints) -> ConceptCandidates:
        """Return the candidates of each distinct table row in `rows` [D, S], in source order."""
        order = np.argsort(rows, 1, kind="stable")
        sorted_rows, is_first = np.take_along_axis(rows, order, 1), np.empty(rows.shape, bool)
        np.put_along_axis(is_first, order, np.diff(sorted_rows, prepend=-1) > 0, 1)
        is_first &= self._has_candidates[rows]
        positions = np.argsort(~is_first, 1, kind="stable")[:, : max(1, is_first.sum(1).max())]
        is_instance = np.take_along_axis(is_first, positions, 1)
        rows = np.take_along_axis(rows, positions, 1) * is_instance
        concepts, weights = self._concepts[rows].mT.copy(), self._weights[rows].mT.copy()
        return ConceptCandidates(positions, is_instance, concepts, weights)


def build_empty_concepts(document_count: int) -> tuple[Ints, Ints, Ints, Floats]:
    """Return the four concept fields of `EncoderInputs` for a model without concepts."""
    empty = np.zeros((document_count, 0, 0), np.int64)
    return np.zeros((document_count, 0), np.int64), empty, empty, empty.astype(np.float32)


def infer_theta(topics: TopicModel | None, documents: Sequence[Sequence[str]]) -> Floats:
    """Return the topic distributions [D, T] of the words of `documents`."""
    return (
        np.zeros((len(documents), 0), np.float32)
        if topics is None
        else topics.infer_from_words(documents)
    )


def pad_rows(rows: Sequence[Sequence[int]], width: int, value: int) -> Ints:
    """Return `rows` as an array of `width` columns, padded with `value`."""
    padded = np.full((len(rows), width), value, np.int64)
    for index, row in enumerate(rows):
        padded[index, : len(row)] = row
    return padded


def concatenate_inputs(batches: Sequence[EncoderInputs]) -> EncoderInputs:
    """Concatenate `batches`, padding the last axis of each field."""

    def concatenate_field(name: str) -> Any:
        arrays = [getattr(batch, name) for batch in batches]
        width, value = max(a.shape[-1] for a in arrays), PADDING * (name == "extended_ids")
        margins = [[(0, 0)] * (a.ndim - 1) + [(0, width - a.shape[-1])] for a in arrays]
        pairs = zip(arrays, margins, strict=True)
        return np.concatenate([np.pad(a, margin, constant_values=value) for a, margin in pairs])

    return EncoderInputs(*map(concatenate_field, EncoderInputs._fields))


def gather_recent_ids(history: Ints, steps: int | Ints) -> Ints:
    """Return the tokens of `history` [..., T] before each of `steps`, latest first."""
    start = np.full((*history.shape[:-1], RECENT_TOKEN_COUNT), END)
    padded: Ints = np.concatenate([start, history], -1)
    indices: Ints = np.add.outer(steps, _RECENT_OFFSETS)
    return padded.take(indices, -1)


def compute_countdown(target_lengths: Any, steps: Any) -> Any:
    """Return 1 + the tokens that remain of `target_lengths` at `steps`, for arrays or tensors.

    It is 0 for `NO_TARGET_LENGTH`, which lets the decoder choose the length.
    """
    return (1 + (target_lengths - steps).clip(0)) * (target_lengths != NO_TARGET_LENGTH)
