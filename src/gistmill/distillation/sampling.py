"""The order in which documents are labelled, so that any prefix is a usable corpus."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain, islice

import numpy as np

from gistmill.arrays import Floats
from gistmill.inference.embedding import load_default_embedder
from gistmill.text.words import tokenize_words

_MIN_HELD_OUT, _MAX_HELD_OUT = 5, 100
_HELD_OUT_PERIOD = 10
_EMBEDDED_WORDS = 200
_BLOCK_ROWS = 256
_MIN_WEIGHT = 1e-9


def count_held_out(document_count: int) -> int:
    """Return how many of `document_count` documents are reserved for the report."""
    minimum = min(_MIN_HELD_OUT, document_count // 3)
    return min(max(minimum, document_count // _HELD_OUT_PERIOD), _MAX_HELD_OUT)


def _embed_texts(texts: Sequence[str]) -> Floats:
    embedder = load_default_embedder()
    words = (tokenize_words(text, _EMBEDDED_WORDS).words for text in texts)
    blocks = batched(words, _BLOCK_ROWS, strict=False)
    return np.concatenate([embedder.embed_sentences(block) for block in blocks])


def sample_varied(texts: Sequence[str], chosen: Sequence[int], seed: int) -> Iterator[int]:
    """Yield each index of `texts` outside `chosen`, preferring texts unlike those so far.

    This is the seeding of k-means++ (Arthur and Vassilvitskii 2007), on squared cosine distances.
    Near-duplicates come last, and outliers do not all come first as in a farthest-point order.
    """
    if len(chosen) == len(texts):
        return
    vectors, generator = _embed_texts(texts), np.random.default_rng(seed)
    weights, has_vector = np.full(len(texts), 4.0), vectors.any(1)

    def mark_chosen(indices: Sequence[int]) -> None:
        cosines = (vectors @ vectors[list(indices)].T).max(1)
        distances = (1 - cosines) * has_vector
        np.minimum(weights, distances**2 + _MIN_WEIGHT, out=weights)
        weights[list(indices)] = 0

    for block in batched(chosen, _BLOCK_ROWS, strict=False):
        mark_chosen(block)
    while weights.any():
        yield (index := int(generator.choice(len(texts), p=weights / weights.sum())))
        mark_chosen([index])


def order_documents(
    texts: Sequence[str], cached: Sequence[int], seed: int, is_limited: bool
) -> Iterator[tuple[str, bool]]:
    """Yield each of `texts`, which are in hash order, and whether it is held out.

    The held-out ones are the first of `texts`, a random sample, and are spread among the others.
    Of the others, the indices `cached` come first. If `is_limited`, varied ones follow.
    """
    count = count_held_out(len(texts))
    held_out, pool = ((text, True) for text in texts[:count]), texts[count:]
    chosen = [index - count for index in cached if index >= count]
    remaining = (
        sample_varied(pool, chosen, seed)
        if is_limited
        else sorted(set(range(len(pool))).difference(chosen))
    )
    for position, index in enumerate(chain(chosen, remaining), 1):
        yield pool[index], False
        is_initial = position < 2 * _MIN_HELD_OUT and position % 2
        is_periodic = position >= _MIN_HELD_OUT * _HELD_OUT_PERIOD and not position % (
            _HELD_OUT_PERIOD - 1
        )
        yield from islice(held_out, int(is_initial or is_periodic))
    yield from held_out
