"""Group the equal keys of summaries and references, with a single sort."""

from typing import NamedTuple

import numpy as np

from gistmill.arrays import Ints


class Matches(NamedTuple):
    """The G keys that occur on both sides. An index counts the summaries' items first."""

    keys: Ints  # [G] ascending
    summary_counts: Ints  # [G]
    reference_counts: Ints  # [G]
    starts: Ints  # [G] where each key's items start in `order`
    order: Ints  # the indexes of all items, by key and then by index

    @property
    def counts(self) -> Ints:
        return np.minimum(self.summary_counts, self.reference_counts)

    def list_items(self, offsets: Ints | int, counts: Ints) -> tuple[Ints, Ints]:
        """Return the group and index of `counts` items of each key, after its first `offsets`."""
        groups, positions = expand_ranges(self.starts + offsets, counts)
        return groups, self.order[positions]


def find_run_starts(sorted_values: Ints) -> Ints:
    """Return the index at which each run of equal `sorted_values` starts."""
    is_start = np.ones(len(sorted_values), bool)
    np.not_equal(sorted_values[1:], sorted_values[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def expand_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For `starts` [5, 9] and `counts` [2, 1], return the ranges [0, 0, 1] and values [5, 6, 9]."""
    ranges = np.repeat(np.arange(len(counts)), counts)
    return ranges, np.arange(len(ranges)) + (starts + counts - counts.cumsum())[ranges]


def sort_with_indexes(keys: Ints) -> tuple[Ints, Ints]:
    """Return the non-negative `keys` sorted, and their stable `argsort`, which is slower.

    A key and an index together must fit in 63 bits.
    """
    bit_count = len(keys).bit_length()
    packed = keys << bit_count | np.arange(len(keys))
    packed.sort()
    return packed >> bit_count, packed & ((1 << bit_count) - 1)


def match_keys(keys: Ints, summary_count: int) -> Matches:
    """Match the first `summary_count` of `keys` with the others."""
    sorted_keys, order = sort_with_indexes(keys)
    is_reference, is_repeat = order >= summary_count, sorted_keys[1:] == sorted_keys[:-1]
    # The first reference item of each matched key.
    middles = np.flatnonzero(is_repeat & (is_reference[1:] > is_reference[:-1])) + 1
    edges = np.flatnonzero(np.concatenate([[True], ~is_repeat, [True]]))
    runs = (~is_repeat).cumsum(dtype=np.int32)[middles - 1]
    starts, ends = edges[runs], edges[runs + 1]
    return Matches(sorted_keys[middles], middles - starts, ends - middles, starts, order)
