"""Retrieve the sentences of a document that a summary sentence is most likely based on."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gistmill.document.content import Content
from gistmill.document.document import Document
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.stemmer import stem_word
from gistmill.text.words import tokenize_words

_MAX_COVER_SIZE = 3
_BIGRAM_WEIGHT = 0.35
_MIN_GAIN = 0.08
"""A further sentence must add this fraction of the weight of the query's terms."""
_MIN_COVERAGE = 0.5
"""A query is a paraphrase if its evidence has a smaller fraction of its content words."""
_MAX_CONTEXT_CHARACTERS = 700

type Term = str | tuple[str, str]


class Evidence(NamedTuple):
    """A sentence of the document. `start` and `end` index the document's text."""

    text: str
    start: int
    end: int
    page: int | None = None
    speaker: str | None = None
    time: float | None = None


def extract_words(text: str) -> list[str]:
    """Return the lower-cased words of `text`, without punctuation and split at hyphens."""
    words = tokenize_words(text.replace("-", " ")).words
    return [word for word in words if any(map(str.isalnum, word))]


def extract_terms(words: list[str]) -> list[Term]:
    """Return the distinct stems of the content words in `words`, and their bigrams of stems."""
    stems = list(map(stem_word, words))
    content = (s for s, word in zip(stems, words, strict=True) if word not in FUNCTION_WORDS)
    return list(dict.fromkeys([*content, *pairwise(stems)]))


def split_evidence(document: Document) -> list[Evidence]:
    """Return the sentences of every block of `document`, since a title or byline is evidence."""
    blocks = [block._replace(kind="paragraph") for block in document.blocks]
    content, sentences = Content(Document(document.text, blocks)), []
    for start, end in content.sentence_spans:
        block, text = content.get_block(start), " ".join(content.text[start:end].split())
        span = content.to_document_span(start, end)
        sentences.append(Evidence(text, *span, block.page, block.speaker, block.time))
    return sentences


class EvidenceIndex:
    """An inverted index of the sentences of `document`, built in linear time."""

    def __init__(self, document: Document) -> None:
        self.sentences = split_evidence(document)
        postings: defaultdict[Term, list[int]] = defaultdict(list)
        for index, sentence in enumerate(self.sentences):
            words = extract_words(f"{sentence.speaker or ''} {sentence.text}")
            for term in extract_terms(words):
                postings[term].append(index)
        self._postings = dict(postings)
        self._lengths = np.array([len(sentence.text) for sentence in self.sentences])
        self._is_dialogue = len({sentence.speaker for sentence in self.sentences} - {None}) > 1

    def _compute_weight(self, term: Term) -> float:
        rarity = math.log(1 + len(self.sentences) / len(self._postings[term]))
        return rarity if isinstance(term, str) else _BIGRAM_WEIGHT * rarity

    def _cover_terms(self, terms: list[Term]) -> list[int]:
        """Return the indices of the sentences that cover `terms`, best first.

        The cover is greedy: each sentence counts only the terms that the earlier ones lack.
        """
        weights = {term: self._compute_weight(term) for term in terms if term in self._postings}
        min_gain = _MIN_GAIN * sum(weights.values())
        indices: list[int] = []
        while weights and len(indices) < _MAX_COVER_SIZE:
            gains = -1e-6 * self._lengths  # a tie goes to the shorter sentence
            for term, weight in weights.items():
                gains[self._postings[term]] += weight
            if indices:  # or to a neighbour
                gains *= 1 + 0.3 / np.maximum(1, abs(np.arange(len(gains)) - indices[0]))
            best = int(gains.argmax())
            if indices and gains[best] < min_gain:
                break
            indices.append(best)
            weights = {t: w for t, w in weights.items() if best not in self._postings[t]}
        return indices

    def retrieve_evidence(self, query: str) -> list[Evidence]:
        """Return the evidence for `query`, in document order.

        Adjacent sentences are added in a dialogue, where a turn depends on its neighbours, and
        for a paraphrase, whose source the terms locate only roughly.
        """
        if not self.sentences:
            return []
        terms = extract_terms(extract_words(query))
        indices = self._cover_terms(terms) or [0]
        stems = [self._postings.get(term, ()) for term in terms if isinstance(term, str)]
        covered_count = sum(any(i in postings for i in indices) for postings in stems)
        is_paraphrase = covered_count < _MIN_COVERAGE * len(stems)
        centers = indices if self._is_dialogue else indices[: int(is_paraphrase)]
        for index in (center + offset for center in centers for offset in (1, -1)):
            if index not in indices and 0 <= index < len(self.sentences):
                if self._lengths[[*indices, index]].sum() > _MAX_CONTEXT_CHARACTERS:
                    continue
                indices = [*indices, index]
        return [self.sentences[index] for index in sorted(indices)]
