"""Length buckets, and ordered streaming over a thread pool in constant memory."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from gistmill.document.document import Document

MAX_WINDOW_DOCUMENTS = 192
MAX_WINDOW_CHARACTERS = 160_000


def compute_padded_length(token_count: int, max_tokens: int, hypothesis_count: int) -> int:
    """Return the bucket of `token_count`. Batch-dependent padding would change float sums."""
    unit = 16 if token_count <= 64 else 80
    return max(min(math.ceil(token_count / unit) * unit, max_tokens), hypothesis_count)


def split_evenly[T](items: Sequence[T], item_cost: int, max_cost: int) -> Iterator[tuple[T, ...]]:
    """Split `items` of `item_cost` each into equal batches that cost about `max_cost` or less."""
    batch_count = math.ceil(len(items) * item_cost / max_cost)
    return batched(items, math.ceil(len(items) / batch_count), strict=False)


def map_windows[T](
    function: Callable[[list[Document]], list[T]],
    documents: Iterable[Document],
    thread_count: int,
    max_window_size: int = MAX_WINDOW_DOCUMENTS,
    window_scale: float = 1,
) -> Iterator[T]:
    """Yield the results of `function` on windows of `documents`, in order.

    Windows start small, for a low first latency. An error from `documents` is raised after the
    results that precede it. `window_scale` multiplies `MAX_WINDOW_CHARACTERS`.
    """
    errors: list[Exception] = []

    def iterate_windows() -> Iterator[list[Document]]:
        window: list[Document] = []
        size, character_count = 1, 0
        try:
            for document in documents:
                window.append(document)
                character_count += len(document.text)
                if len(window) >= size or character_count >= window_scale * MAX_WINDOW_CHARACTERS:
                    yield window
                    window, size, character_count = [], min(2 * size, max_window_size), 0
        except Exception as error:
            errors.append(error)
        if window:
            yield window

    pool = ThreadPoolExecutor(thread_count)
    try:
        for results in pool.map(function, iterate_windows(), buffersize=thread_count + 1):
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)
    if errors:
        raise errors[0]
