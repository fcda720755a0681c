"""Count n-gram and subsequence matches between summaries and references, in batches."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from gistmill.arrays import Ints
from gistmill.metrics.matching import Matches, find_run_starts, match_keys
from gistmill.metrics.protocols import RougeProtocol
from gistmill.metrics.subsequence import count_lcs_tokens
from gistmill.metrics.tokens import RougeTokenizer, Tokens

_BATCH_CHARACTERS = 1_000_000
"""Small enough that a row, a token id and a token index fit in one 64-bit key."""
_ID_BITS = 20
_MAX_THREAD_COUNT = 4


def count_overlap(
    summaries: Sequence[str], references: Sequence[str], protocol: RougeProtocol
) -> Ints:
    """Count the matches of each of `summaries` with the reference at the same index.

    Return [rows, 3, 3]: for ROUGE-1, -2 and -L, the match count, the reference's n-gram count and
    the summary's.
    """
    sizes = sum(np.fromiter(map(len, texts), int, len(texts)) for texts in (summaries, references))
    starts = find_run_starts(np.cumsum(sizes + 1) // _BATCH_CHARACTERS).tolist()

    def count_rows(start: int, end: int) -> Ints:
        return _count_batch([*summaries[start:end], *references[start:end]], protocol)

    if len(starts) == 1:
        return count_rows(0, len(summaries))
    # NumPy releases the GIL, so batches overlap except while they stem.
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MAX_THREAD_COUNT)) as pool:
        return np.concatenate(list(pool.map(count_rows, starts, [*starts[1:], len(summaries)])))


def _match_unigrams(tokens: Tokens, row_count: int) -> Matches:
    """A key is a row, then a token id of `_ID_BITS` bits."""
    summary_count = int(tokens.texts.searchsorted(row_count))
    keys = tokens.texts << _ID_BITS | tokens.ids
    keys[summary_count:] -= row_count << _ID_BITS
    return match_keys(keys, summary_count)


def _count_bigrams(tokens: Tokens, unigrams: Matches, row_count: int) -> Ints:
    """Return the matches that start with each key of `unigrams`. Both their tokens match too."""
    groups, indexes = unigrams.list_items(0, unigrams.summary_counts + unigrams.reference_counts)
    token_groups = np.full(len(tokens.ids), -1)
    token_groups[indexes] = groups
    is_matched = token_groups >= 0
    firsts = np.flatnonzero(
        is_matched[:-1] & is_matched[1:] & (tokens.texts[:-1] == tokens.texts[1:])
    )
    keys = token_groups[firsts] << _ID_BITS | tokens.ids[firsts + 1]
    bigrams = match_keys(keys, int(firsts.searchsorted(tokens.texts.searchsorted(row_count))))
    return _sum_by_prefix(bigrams.keys, bigrams.counts, len(unigrams.keys))


def _sum_by_prefix(keys: Ints, counts: Ints, size: int) -> Ints:
    """Sum `counts` by their `keys` without the final token id."""
    return np.bincount(keys >> _ID_BITS, counts, size).astype(np.int64)


def _count_batch(texts: list[str], protocol: RougeProtocol) -> Ints:
    """Count the matches of the first half of `texts` with the second half."""
    row_count, tokenize = len(texts) // 2, RougeTokenizer(protocol)
    tokens = lcs_tokens = tokenize(texts)
    unigrams = _match_unigrams(tokens, row_count)
    if protocol.is_perl_compatible and protocol.max_bytes:
        lcs_tokens = tokenize(texts, per_line_limit=True)
        lcs_matches = _match_unigrams(lcs_tokens, row_count)
        _, kept, lcs_kept = np.intersect1d(unigrams.keys, lcs_matches.keys, True, True)
        lcs_counts = np.zeros_like(unigrams.keys)
        lcs_counts[kept] = count_lcs_tokens(lcs_tokens, lcs_matches)[lcs_kept]
    else:
        lcs_counts = count_lcs_tokens(tokens, unigrams)
    bigram_counts = _count_bigrams(tokens, unigrams, row_count)
    rouge1, rouge2, rouge_l = (
        _sum_by_prefix(unigrams.keys, counts, row_count)
        for counts in (unigrams.counts, bigram_counts, np.minimum(lcs_counts, unigrams.counts))
    )
    (summary_lengths, reference_lengths), (_, lcs_reference_lengths) = (
        np.bincount(each.texts, minlength=len(texts)).reshape(2, -1)
        for each in (tokens, lcs_tokens)
    )
    counts = [
        [rouge1, reference_lengths, summary_lengths],
        [rouge2, (reference_lengths - 1).clip(0), (summary_lengths - 1).clip(0)],
        [rouge_l, lcs_reference_lengths, summary_lengths],
    ]
    return np.array(counts).transpose(2, 0, 1)
