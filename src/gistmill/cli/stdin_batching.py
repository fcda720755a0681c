"""Split a slow stream into batches, so that received items are processed without waiting."""

import queue
import threading
from collections.abc import Iterable, Iterator
from itertools import chain

_IDLE_TIMEOUT_SECONDS = 0.05


def batch_until_idle[T](items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Yield `items` in batches, each of which ends when no item arrives within the timeout."""
    item_queue: queue.Queue[list[T] | Exception] = queue.Queue(maxsize=256)
    is_exhausted = False

    def enqueue_items() -> None:
        try:
            for item in items:
                item_queue.put([item])
            item_queue.put([])
        except Exception as error:
            item_queue.put(error)

    def dequeue_item(timeout: float | None) -> list[T]:
        nonlocal is_exhausted
        try:
            entry = item_queue.get(timeout=timeout)
        except queue.Empty:
            return []
        if isinstance(entry, Exception):
            raise entry
        is_exhausted = not entry
        return entry

    threading.Thread(target=enqueue_items, daemon=True).start()
    while not is_exhausted and (first := dequeue_item(None)):
        yield chain(
            first, chain.from_iterable(iter(lambda: dequeue_item(_IDLE_TIMEOUT_SECONDS), []))
        )
