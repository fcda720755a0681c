"""Statistics of summaries: novel n-grams, unknown tokens, repetition, unsupported entities."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from gistmill.text.sentences import find_sentence_ends
from gistmill.text.vocabulary import is_copy_only
from gistmill.text.words import UNKNOWN, count_words, tokenize_words

_REMOVE_PUNCTUATION = str.maketrans("", "", ".,")


class TextStatistics(NamedTuple):
    """Percentages pooled over a system's summaries. None means that the denominator is 0."""

    novel_1grams: float | None
    novel_2grams: float | None
    novel_3grams: float | None
    unknown: float | None
    repeated_3grams: float | None
    unsupported: float | None
    """Names and numbers that are absent from the document."""
    words: float
    """The mean length in words."""


def _is_word(token: str) -> bool:
    return token.isalnum() or "#" in token or any(map(str.isalnum, token))


class DocumentIndex:
    """A document's words, indexed for phrase lookup."""

    def __init__(self, text: str) -> None:
        words = list(filter(_is_word, tokenize_words(text).words))
        self._text = f" {' '.join(words)} "

    def contains(self, phrase: str) -> bool:
        """Return whether the document has `phrase`: lowercase words separated by spaces."""
        return f" {phrase} " in self._text

    def supports(self, word: str) -> bool:
        """Return whether the name or number `word` occurs, ignoring punctuation and compounding."""
        if self.contains(word):
            return True
        normalized = self._text.translate(_REMOVE_PUNCTUATION).replace("-", " ")
        parts = word.translate(_REMOVE_PUNCTUATION).split("-")
        required = list(filter(is_copy_only, parts)) or parts[:1]
        return all(f" {part} " in normalized for part in required)


def _find_names_and_numbers(line: str) -> Iterator[str]:
    """Yield the numbers in `line` and, unless it is in title case, its capitalized inner words."""
    passage = tokenize_words(line)
    sentence_starts = {0, *find_sentence_ends(passage.words)}
    inner_words = []
    for position, word in enumerate(passage.words):
        if not _is_word(word):
            if position in sentence_starts or word in ':"':
                sentence_starts.add(position + 1)
        elif is_copy_only(word):
            if word != "#":
                yield word
        elif position not in sentence_starts and word not in (UNKNOWN, "i"):
            inner_words.append((word, passage.get_surface(position)[0].isupper()))
    if any(not is_capitalized and len(word) > 4 for word, is_capitalized in inner_words):
        yield from (word for word, is_capitalized in inner_words if is_capitalized)


class StatisticsAccumulator:
    """Accumulates `TextStatistics` over one system's summaries."""

    def __init__(self) -> None:
        self._hits: Counter[str] = Counter()
        self._totals: Counter[str] = Counter()
        self._lengths: list[int] = []

    def _add_counts(self, name: str, hits: int, total: int) -> None:
        self._hits[name] += hits
        self._totals[name] += total

    def add(self, summary: str, source: DocumentIndex) -> None:
        """Count the n-grams and entities of `summary` against its document `source`."""
        self._lengths.append(count_words(summary))
        lines = [
            list(filter(_is_word, tokenize_words(line).words)) for line in summary.splitlines()
        ]
        for order in (1, 2, 3):
            ngrams = [
                " ".join(words[start : start + order])
                for words in lines
                for start in range(len(words) - order + 1)
            ]
            novel_count = len(ngrams) - sum(map(source.contains, ngrams))
            self._add_counts(f"novel_{order}grams", novel_count, len(ngrams))
        self._add_counts("repeated_3grams", len(ngrams) - len(set(ngrams)), len(ngrams))
        words = list(chain(*lines))
        self._add_counts("unknown", words.count(UNKNOWN), len(words))
        entities = chain(*map(_find_names_and_numbers, summary.splitlines()))
        is_supported = list(map(source.supports, entities))
        self._add_counts("unsupported", is_supported.count(False), len(is_supported))

    def compute(self) -> TextStatistics:
        """Return the statistics of the summaries added so far."""
        percentages = {
            name: 100 * self._hits[name] / total if total else None
            for name, total in self._totals.items()
        }
        return TextStatistics(**percentages, words=sum(self._lengths) / len(self._lengths))
