"""A memoizing dictionary. A hit is one lookup, which `map` performs without Python bytecode."""

import sys
from collections.abc import Callable

_MAX_KEY_LENGTH = 64


class Memo[K: (str, bytes), V](dict[K, V]):
    """Caches `compute(key)` for short keys, and clears itself at `capacity` entries."""

    def __init__(self, compute: Callable[[K], V], capacity: int = sys.maxsize) -> None:
        self._compute: Callable[[K], V] = compute
        self._capacity = capacity

    def __missing__(self, key: K) -> V:
        if len(self) >= self._capacity:
            self.clear()
        result = self._compute(key)
        if len(key) <= _MAX_KEY_LENGTH:
            self[key] = result
        return result
