"""Score how well a document supports each sentence of a summary."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched, groupby
from statistics import fmean
from typing import NamedTuple

from gistmill.document.document import Document
from gistmill.document.segmentation import find_sentences
from gistmill.faithfulness.entailment import EntailmentScorer
from gistmill.faithfulness.evidence import Evidence, EvidenceIndex
from gistmill.faithfulness.numerals import extract_numbers, find_missing_numbers
from gistmill.faithfulness.premises import build_premise
from gistmill.text.words import tokenize_words

SUPPORT_THRESHOLD = 0.5
_NEUTRAL_WEIGHT = 0.25
"""The support of a sentence that its evidence neither entails nor contradicts."""
_MISSING_NUMBER_FACTOR = 0.1
_WINDOW_SIZE = 16
_LINE_BOUNDARY = re.compile(r"(?<=[^\w,])\n|\n(?![ \t]*[a-z])")
"""A line break inside a sentence follows a word or a comma, and precedes lower case."""
_LIST_MARKER = re.compile(r"\s*(?:[-*•–]|\d{1,2}[.)])\s+")


class CheckedSentence(NamedTuple):
    text: str
    support: float
    """From 0 to 1. A sentence is supported from `SUPPORT_THRESHOLD`."""
    evidence: list[Evidence]
    missing_numbers: list[str]
    """The numerals of `text` that the document does not state."""

    @property
    def is_supported(self) -> bool:
        return self.support >= SUPPORT_THRESHOLD

    def as_dict(self) -> dict[str, object]:
        """Return this sentence as JSON values, without the fields that its evidence lacks."""
        evidence = [{k: v for k, v in e._asdict().items() if v is not None} for e in self.evidence]
        return self._asdict() | {"evidence": evidence}


@dataclass(frozen=True)
class CheckedSummary:
    sentences: list[CheckedSentence]
    document: str = field(repr=False)
    """The text that the evidence spans index: the input itself, unless it has markup."""

    @property
    def support(self) -> float | None:
        """The lowest support of `sentences`, or None for an empty summary."""
        return min((sentence.support for sentence in self.sentences), default=None)

    @property
    def mean_support(self) -> float | None:
        """The mean support of `sentences`, or None for an empty summary."""
        return round(fmean(s.support for s in self.sentences), 6) if self.sentences else None

    def as_dict(self) -> dict[str, object]:
        """Return the row of `check --jsonl` without its id."""
        sentences = [sentence.as_dict() for sentence in self.sentences]
        return {"support": self.support, "mean_support": self.mean_support, "sentences": sentences}


def split_summary(summary: str) -> list[str]:
    """Return the sentences of `summary`, without list markers."""
    sentences = []
    for line in _LINE_BOUNDARY.split(summary):
        marker = _LIST_MARKER.match(line)
        line = " ".join(line[marker.end() if marker else 0 :].split())
        sentences += [line[start:end] for start, end in find_sentences(line)]
    return [sentence for sentence in sentences if any(map(str.isalnum, sentence))]


def _is_verbatim(text: str, evidence: list[Evidence]) -> bool:
    words = tokenize_words(text.rstrip(". ")).words
    return any(words == tokenize_words(sentence.text.rstrip(". ")).words for sentence in evidence)


def _retrieve_evidence(pairs: Iterable[tuple[Document, str]]) -> Iterator[CheckedSummary]:
    """Yield each summary with its evidence. A sentence has support 1 if it is verbatim, else 0."""
    for document, group in groupby(pairs, lambda pair: pair[0]):
        index, numbers = EvidenceIndex(document), extract_numbers(document.text)
        for _, summary in group:
            sentences = []
            for text in split_summary(summary):
                evidence = index.retrieve_evidence(text)
                is_verbatim = _is_verbatim(text, evidence)
                missing_numbers = [] if is_verbatim else find_missing_numbers(text, numbers)
                sentences.append(
                    CheckedSentence(text, float(is_verbatim), evidence, missing_numbers)
                )
            yield CheckedSummary(sentences, document.text)


def check_summaries(
    scorer: EntailmentScorer, pairs: Iterable[tuple[Document, str]]
) -> Iterator[CheckedSummary]:
    """Yield the result of each (document, summary) in `pairs`, with one premise per sentence.

    Consecutive pairs with the same document share its index.
    """
    for window in batched(_retrieve_evidence(pairs), _WINDOW_SIZE, strict=False):
        pending = [
            (summary.sentences, index, sentence)
            for summary in window
            for index, sentence in enumerate(summary.sentences)
            if sentence.evidence and not sentence.support
        ]
        rows = scorer.classify_pairs([(build_premise(s.evidence), s.text) for *_, s in pending])
        for (sentences, index, sentence), row in zip(pending, rows.tolist(), strict=True):
            support = row[0] + _NEUTRAL_WEIGHT * row[1]
            support *= _MISSING_NUMBER_FACTOR if sentence.missing_numbers else 1
            sentences[index] = sentence._replace(support=round(support, 6))
        yield from window


def compute_supported_share(summaries: Iterable[CheckedSummary]) -> float | None:
    """Return the percentage of the sentences of `summaries` that are supported, if any exist."""
    flags = [sentence.is_supported for summary in summaries for sentence in summary.sentences]
    return 100 * fmean(flags) if flags else None
