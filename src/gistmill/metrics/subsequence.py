"""The union of longest common subsequences (LCS) for summary-level ROUGE-L, in batches.

A reference sentence is a bit vector, and a column of the dynamic programming table takes a few
bitwise operations (Allison and Dix 1986; Hyyrö 2004). Only a summary token that occurs in the
reference sentence changes the column, so only those are computed. All sentence pairs advance
together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmill.arrays import Ints
from gistmill.metrics.matching import Matches, expand_ranges, find_run_starts, sort_with_indexes
from gistmill.metrics.tokens import Tokens

Bits = NDArray[Any]
_MACHINE_BITS = 63
_MAX_COLUMNS = 1_000_000
"""Table columns held in memory at once."""


class _Columns(NamedTuple):
    """Sorted by reference sentence, then by summary token."""

    reference_sentences: Ints
    summary_indexes: Ints
    masks: Bits
    """The positions of the summary token in the reference sentence."""


def count_lcs_tokens(tokens: Tokens, matches: Matches) -> Ints:
    """Count, for each key of `matches`, the reference tokens in an LCS with a summary sentence."""
    groups, indexes = matches.list_items(matches.summary_counts, matches.reference_counts)
    sentences = tokens.sentences[indexes]
    lengths = np.bincount(tokens.sentences)
    positions = indexes - (lengths.cumsum() - lengths)[sentences]
    is_marked = np.zeros(len(indexes), bool)
    is_short = lengths <= _MACHINE_BITS
    column_counts = np.bincount(sentences, matches.summary_counts[groups], len(lengths))
    batches = ((column_counts.cumsum() // _MAX_COLUMNS).astype(np.int64) * 2 + is_short)[sentences]
    for batch in np.flatnonzero(np.bincount(batches)).tolist():
        selected = np.flatnonzero(batches == batch)
        dtype = np.uint64 if batch % 2 else object  # object: big integers
        bits = np.ones(len(selected), dtype) << positions[selected].astype(dtype)
        columns = _list_columns(matches, groups[selected], sentences[selected], bits)
        union = _compute_lcs_union(columns, tokens.sentences, lengths)
        is_marked[selected] = union[sentences[selected]] & bits != 0
    return np.bincount(groups[is_marked], minlength=len(matches.keys))


def _list_columns(matches: Matches, groups: Ints, sentences: Ints, bits: Bits) -> _Columns:
    """Pair reference tokens, sorted by their `groups` in `matches`, with equal summary tokens."""
    token_count = len(matches.order)
    starts = find_run_starts(groups << 32 | sentences)
    groups, masks = groups[starts], np.bitwise_or.reduceat(bits, starts)
    sources, positions = expand_ranges(matches.starts[groups], matches.summary_counts[groups])
    sentences, indexes = sentences[starts][sources], matches.order[positions]
    _, order = sort_with_indexes(sentences * token_count + indexes)
    return _Columns(sentences[order], indexes[order], masks[sources[order]])


def _compute_lcs_union(columns: _Columns, sentences: Ints, sentence_lengths: Ints) -> Bits:
    """Return each sentence's union of LCS masks. `sentences` holds the sentence of each token."""
    references, indexes, masks = columns
    summaries = sentences[indexes]
    starts = find_run_starts(references << 32 | summaries)
    counts = np.diff(starts, append=len(masks))
    # A skipped column on the right leaves the backtrace on an increment, past any other match.
    next_indexes = np.append(indexes[1:], 0)
    next_indexes[starts + counts - 1] = sentence_lengths.cumsum()[summaries[starts]]
    entry_masks = np.where(next_indexes == indexes + 1, masks, 0)

    # The sentence pairs with the most columns first, so that those still active are a prefix.
    _, order = sort_with_indexes(counts.max() - counts)
    starts, references = starts[order], references[starts[order]]
    active_counts = (len(counts) - np.bincount(counts).cumsum())[:-1].tolist()
    lengths = sentence_lengths[references]
    rows = (np.ones(len(starts), masks.dtype) << lengths.astype(masks.dtype)) - 1

    # A bit of `flat` is 0 where that row of the table's column is one more than the row above.
    flat, table = rows, []
    for offset, count in enumerate(active_counts):
        positions = starts[:count] + offset
        flat, match = flat[:count], masks[positions]
        hit = flat & match
        flat = ((flat + hit) | (flat - hit)) & rows[:count]
        table.append((match, entry_masks[positions] | ~flat))

    # Backtrack as Perl does: go up to the nearest match or increment, then take it or go left.
    marks = np.zeros_like(rows)
    shifts = [1 << power for power in range(int(lengths.max()).bit_length())]
    for match, stops in reversed(table):
        reachable = stops & rows[: len(match)]
        for shift in shifts:
            reachable |= reachable >> shift
        matched = (reachable ^ (reachable >> 1)) & match
        marks[: len(match)] |= matched
        rows[: len(match)] = reachable ^ matched
    union = np.zeros(len(sentence_lengths), masks.dtype)
    np.bitwise_or.at(union, references, marks)
    return union
