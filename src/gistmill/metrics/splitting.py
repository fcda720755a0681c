"""Split a long byte string into words in NumPy, with no Python object for a repeated word."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmill.arrays import Ints
from gistmill.metrics.matching import expand_ranges

SPACE = ord(" ")
_KEY_BYTES = 8
_BYTE_MASKS = np.array([256**count - 1 for count in range(_KEY_BYTES + 1)], np.uint64)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class SplitText(NamedTuple):
    starts: Ints
    """The byte offset of each word."""
    word_indexes: Ints
    """The index of each word in `words`."""
    words: list[str]
    """Each word of the text at least once, and nearly always exactly once."""


def _find_representatives(keys: NDArray[np.uint64]) -> Ints:
    """Return for each of `keys` the index of an equal key. Most equal keys get the same index."""
    bit_count, indexes = len(keys).bit_length(), np.arange(len(keys))
    slots = ((keys * _HASH_MULTIPLIER) >> np.uint64(64 - bit_count)).view(np.int64)
    table = np.empty(1 << bit_count, np.int32)
    table[slots] = indexes
    representatives: Ints = table[slots].astype(np.int64)
    collisions = np.flatnonzero(keys[representatives] != keys)
    if 0 < 2 * len(collisions) < len(keys):
        representatives[collisions] = collisions[_find_representatives(keys[collisions])]
    else:
        representatives[collisions] = collisions
    return representatives


def split_words(text: bytes) -> SplitText:
    """Return the runs of bytes above `SPACE` in `text`. Each run must be valid UTF-8."""
    padded = b" " + text + b" " * _KEY_BYTES
    is_letter = np.frombuffer(padded, np.uint8) > SPACE
    codes = np.frombuffer(padded, np.uint8, offset=1)
    starts, ends = np.flatnonzero(is_letter[1:] != is_letter[:-1]).reshape(-1, 2).T.copy()
    lengths = ends - starts
    # Element i is the integer of the 8 bytes from text[i].
    windows = np.ndarray(len(text), "<u8", padded, 1, (1,))
    keys = windows[starts] & _BYTE_MASKS[np.minimum(lengths, _KEY_BYTES)]
    representatives = _find_representatives(keys)
    # A longer word's key is its prefix's representative, then its next 4 bytes.
    longer = np.flatnonzero(lengths >= _KEY_BYTES)
    for offset in range(_KEY_BYTES, 2 * _KEY_BYTES + 1, 4):
        masks = _BYTE_MASKS[np.minimum(lengths[longer] - offset, 4)]
        keys = windows[starts[longer] + offset - 1] >> np.uint64(8) & masks
        keys |= representatives[longer].view(np.uint64) << np.uint64(32)
        representatives[longer] = longer[_find_representatives(keys)]
        longer = longer[lengths[longer] >= offset + 4]
    representatives[longer] = longer
    distinct = np.flatnonzero(representatives == np.arange(len(starts)))
    word_indexes = np.empty(len(starts), np.int64)
    word_indexes[distinct] = np.arange(len(distinct))
    _, offsets = expand_ranges(starts[distinct], lengths[distinct] + 1)
    words = codes[offsets].clip(SPACE).tobytes().decode().split(" ")[:-1]
    return SplitText(starts, word_indexes[representatives], words)
