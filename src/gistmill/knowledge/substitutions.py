"""Learn concepts from pairs: which word a summary adds when it removes a word of its document.

A table is more accurate on the pairs that it was counted from than on new text, so a gate trained
on those pairs would overweight it. Each fold is therefore trained with a table counted from the
other folds.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from gistmill.arrays import Ints
from gistmill.knowledge.concepts import LEARNED, Links

_MAX_COOCCURRENCES = 30_000_000
"""Counting stops after this many co-occurrences of a removed word and an added word."""
_SAME_STEM_WEIGHT = 3
"""The weight of a co-occurrence of words with one stem, such as "seized" and "seizes"."""
_MIN_WEIGHT = 0.02


class PairBatch(NamedTuple):
    """A batch of pairs as word ids padded with -1, and the fold of each pair."""

    documents: Ints
    summaries: Ints
    folds: Ints


def _build_indicator_matrix(rows: Ints, is_usable: NDArray[np.bool_]) -> sparse.csr_array:
    """Return [pairs, words]: 1 where a row of `rows` contains a usable word."""
    cells = np.nonzero((rows >= 0) & is_usable[rows])
    ones = np.ones(len(cells[0]), np.float32)
    return sparse.csr_array((ones, (cells[0], rows[cells])), (len(rows), len(is_usable))).sign()


def _build_links(
    cooccurrences: sparse.csr_array, removed: Ints, added: Ints, stem_ids: Ints, count: int
) -> Links:
    """Weight links by co-occurrence count over the geometric mean of both frequencies.

    Counts of words with different stems are discounted by 1, since a single one may be noise.
    """
    cells = cooccurrences.tocoo()
    is_same_stem = stem_ids[cells.row] == stem_ids[cells.col]
    evidence = np.where(is_same_stem, _SAME_STEM_WEIGHT * cells.data, cells.data - 1)
    words, concepts, evidence = (part[evidence > 0] for part in (cells.row, cells.col, evidence))
    weights = evidence / np.sqrt(removed[words] * added[concepts])
    links = Links(words, concepts, weights, np.full(len(words), LEARNED))
    return links.select(weights >= _MIN_WEIGHT).keep_top(count)


def learn_substitutions(
    blocks: Iterable[PairBatch],
    is_usable: NDArray[np.bool_],
    stem_ids: Ints,
    fold_count: int,
    count: int,
) -> Iterator[Links]:
    """Yield the links learned with each fold of `blocks` held out, then those from all folds.

    `is_usable` and `stem_ids` are indexed by word id. Each word keeps at most `count` links.
    """
    parts, cooccurrence_count = [], 0
    for block in blocks:
        document = _build_indicator_matrix(block.documents, is_usable)
        summary = _build_indicator_matrix(block.summaries, is_usable)
        shared = document.multiply(summary)
        parts.append((document - shared, summary - shared, block.folds))
        cooccurrence_count += int(parts[-1][0].sum(1) @ parts[-1][1].sum(1))
        if cooccurrence_count > _MAX_COOCCURRENCES:
            break
    removed, added = (sparse.vstack([part[side] for part in parts], "csr") for side in (0, 1))
    fold_ids = np.concatenate([part[2] for part in parts])
    total = removed.T.tocsr() @ added
    for fold in range(fold_count + 1):
        rows = np.flatnonzero(fold_ids == fold)
        fold_removed, fold_added = removed[rows], added[rows]
        cooccurrences = total - fold_removed.T.tocsr() @ fold_added
        frequencies = removed.sum(0) - fold_removed.sum(0), added.sum(0) - fold_added.sum(0)
        yield _build_links(cooccurrences, *frequencies, stem_ids, count)
