"""The concept table: the top candidate concepts of each word, with their priors."""

import lzma
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmill.arrays import Ints
from gistmill.errors import GistmillError
from gistmill.knowledge.packing import pack_arrays, unpack_arrays
from gistmill.text.words import UNKNOWN, tokenize_words

ORIGINS = ("wordnet", "learned", "file")
WORDNET, LEARNED, FILE = range(len(ORIGINS))
WORDNET_TABLE = Path(__file__).parent / "data/wordnet.safetensors.xz"


class Concept(NamedTuple):
    """A candidate concept of a word."""

    word: str
    prior: float
    """p(c|x). A word's priors sum to 1."""
    origin: str
    """`wordnet`, `learned` or `file`."""


class Links(NamedTuple):
    """Weighted word-to-concept edges as parallel arrays. Both ends index one word list."""

    words: Ints
    concepts: Ints
    weights: NDArray[np.floating]
    origins: Ints

    @classmethod
    def concatenate(cls, parts: Sequence[Links]) -> Links:
        """Concatenate `parts`, which may be empty."""
        empty = np.zeros(0, np.int64)
        no_links = cls(empty, empty, np.zeros(0), empty)
        return cls(*map(np.concatenate, zip(no_links, *parts, strict=True)))

    def select(self, index: Ints | NDArray[np.bool_]) -> Links:
        """Return the links selected by `index`."""
        words, concepts, weights, origins = self
        return Links(words[index], concepts[index], weights[index], origins[index])

    def compute_ranks(self) -> Ints:
        """Return each link's rank among those of its word. The links must be sorted by word."""
        return np.arange(len(self.words)) - np.searchsorted(self.words, self.words)

    def keep_top(self, count: int) -> Links:
        """Return each word's `count` heaviest links, sorted, without duplicate pairs."""
        links = self.select(np.lexsort((self.concepts, -self.weights, self.words)))
        pairs = links.words.astype(np.int64) << 32 | links.concepts
        links = links.select(np.sort(np.unique(pairs, return_index=True)[1]))
        return links.select(links.compute_ranks() < count)


class ConceptTable:
    """Row i of each [words, k] array describes `words[i]`. Row 0 is for unlisted words.

    `concepts` index `words` too, and a weight of 0 is padding. A row's weights are its priors times
    its strength, which estimates how often a summary replaces that word with a concept.
    """

    def __init__(
        self, words: list[str], concepts: Ints, weights: NDArray[np.floating], origins: Ints
    ) -> None:
        self.words, self.concepts, self.weights, self.origins = words, concepts, weights, origins

    @classmethod
    def from_links(cls, words: Sequence[str], links: Links, count: int) -> ConceptTable:
        """Build a table of each word's `count` heaviest `links`. `words[0]` must be UNKNOWN."""
        links = links.keep_top(count)
        used = np.unique(np.concatenate([[0], links.words, links.concepts]))
        cells = np.searchsorted(used, links.words), links.compute_ranks()
        shape = len(used), count
        concepts, origins = np.zeros(shape, np.int32), np.zeros(shape, np.uint8)
        weights = np.zeros(shape, np.float16)
        concepts[cells], origins[cells] = np.searchsorted(used, links.concepts), links.origins
        weights[cells] = links.weights
        return cls([words[word_id] for word_id in used.tolist()], concepts, weights, origins)

    @classmethod
    def from_counts(
        cls, counts: Mapping[str, Mapping[str, float]], origin: int, count: int
    ) -> ConceptTable:
        """Build a table of each word's `count` most frequent concepts in `counts`."""
        word_ids = {UNKNOWN: 0}
        words, concepts, weights = [], [], []
        for word, concept_counts in counts.items():
            total = sum(concept_counts.values())
            ranking = sorted(concept_counts, key=lambda name: (-concept_counts[name], name))
            for concept in ranking[:count]:
                words.append(word_ids.setdefault(word, len(word_ids)))
                concepts.append(word_ids.setdefault(concept, len(word_ids)))
                weights.append(concept_counts[concept] / total)
        pairs = np.array([words, concepts], np.int64)
        links = Links(pairs[0], pairs[1], np.array(weights), np.full(len(words), origin))
        return cls.from_links(list(word_ids), links, count)

    @classmethod
    def from_bytes(cls, data: bytes) -> ConceptTable:
        words, arrays = unpack_arrays(data)
        return cls(words, arrays["concepts"], arrays["weights"], arrays["origins"])

    def to_bytes(self) -> bytes:
        return pack_arrays(
            self.words, concepts=self.concepts, weights=self.weights, origins=self.origins
        )

    @cached_property
    def rows(self) -> dict[str, int]:
        return dict(zip(self.words, range(len(self.words)), strict=True))

    def to_links(self, word_ids: dict[str, int]) -> Links:
        """Return this table's links as ids of `word_ids`, to which missing words are added."""
        new_ids = np.array([word_ids.setdefault(word, len(word_ids)) for word in self.words])
        cells = self.weights.nonzero()
        weights = self.weights[cells].astype(np.float64)
        return Links(new_ids[cells[0]], new_ids[self.concepts[cells]], weights, self.origins[cells])

    def get_learned_pairs(self) -> set[tuple[str, str]]:
        """Return the (word, concept) pairs that were learned from training data."""
        cells = np.nonzero((self.origins == LEARNED) & (self.weights > 0))
        pairs = zip(cells[0].tolist(), self.concepts[cells].tolist(), strict=True)
        return {(self.words[word], self.words[concept]) for word, concept in pairs}

    def list_links(self, words: Sequence[str]) -> list[tuple[str, str]]:
        """Return each of `words` with each of its concepts."""
        rows = [self.rows.get(word, 0) for word in words]
        cells = np.argwhere(self.weights[rows] > 0).tolist()
        return [(words[i], self.words[self.concepts[rows[i], rank]]) for i, rank in cells]

    def get_candidates(self, text: str) -> list[Concept]:
        """Return the concepts of `text`. Raise `GistmillError` unless it is a single word."""
        words = tokenize_words(text, 2).words
        if len(words) != 1:
            raise GistmillError(f"Only single words have concepts; got {text[:80]!r}.")
        row = self.rows.get(words[0], 0)
        weights = self.weights[row].tolist()
        return [
            Concept(self.words[concept], weight / sum(weights), ORIGINS[origin])
            for concept, weight, origin in zip(
                self.concepts[row], weights, self.origins[row], strict=True
            )
            if weight
        ]


def load_wordnet() -> ConceptTable:
    """Load the bundled table of WordNet's hypernym links."""
    return ConceptTable.from_bytes(lzma.decompress(WORDNET_TABLE.read_bytes()))
