"""Split a document into the segments that a page highlights, dims, labels or elides."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from gistmill.document.combination import CombinedDocument
from gistmill.document.document import Document, Span
from gistmill.document.inline_marks import merge_spans
from gistmill.inference.summary import Summary
from gistmill.reports.citations import number_sources

CONTEXT_CHARACTERS = 3000
"""This much text is kept on each side of an elision."""
MAX_UNABRIDGED_CHARACTERS = 200_000
"""A longer document is shown only around its cited sentences and words."""


class Segment(NamedTuple):
    text: str
    label: str = ""
    """The name of the file or the number of the page that starts here."""
    was_read: bool = False
    citation: int | None = None
    """The number of the cited sentence that contains it."""
    word_start: int | None = None
    """The start of the summary word's source span that contains it."""


class _SpanIndex:
    """Finds the span that contains an offset. Of overlapping spans, the first is kept."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.spans: list[Span] = []
        for start, end in sorted(spans):
            if not self.spans or start >= self.spans[-1][1]:
                self.spans.append((start, end))

    def find_span(self, offset: int) -> Span | None:
        index = bisect_right(self.spans, offset, key=lambda span: span[0]) - 1
        return self.spans[index] if index >= 0 and offset < self.spans[index][1] else None


def _get_parts(document: Document) -> Iterable[tuple[str, int]]:
    return document.parts if isinstance(document, CombinedDocument) else ()


def _number_cited_spans(document: Document, summary: Summary) -> dict[Span, int]:
    """Return the citation numbers by span of `document`. A combined source indexes its own part."""
    offsets: dict[str | None, int] = dict(_get_parts(document))
    numbers = {}
    for source, number in number_sources(summary).items():
        offset = offsets.get(source.document, 0)
        numbers[source.start + offset, source.end + offset] = number
    return numbers


def _find_labels(document: Document) -> dict[int, str]:
    """Return, by offset, the name of each combined file and the number of each page."""
    labels, page = {start: name for name, start in _get_parts(document)}, None
    for block in document.blocks:
        if block.page is not None and (block.page != page or block.start in labels):
            parts = [labels.get(block.start), f"page {block.page}"]
            labels[block.start] = ", ".join(filter(None, parts))
        page = block.page
    return labels


def _find_elisions(shown_spans: Iterable[Span], length: int) -> Iterator[Span]:
    """Yield the middle of each long gap between `shown_spans`, in a text of `length` characters."""
    for (_, start), (end, _) in pairwise([(0, 0), *merge_spans(shown_spans), (length, length)]):
        if end - start > 2 * CONTEXT_CHARACTERS:
            yield start + CONTEXT_CHARACTERS, end - CONTEXT_CHARACTERS


def split_document(document: Document, summary: Summary) -> Iterator[Segment]:
    """Yield the text of `document` in order, split wherever its role in `summary` changes."""
    text, labels = document.text, _find_labels(document)
    numbers = _number_cited_spans(document, summary)
    passages, sentences = _SpanIndex(merge_spans(summary.passages)), _SpanIndex(numbers)
    words = _SpanIndex(word.source for word in summary.words if word.source)
    shown_spans = [*sentences.spans, *words.spans]
    shown_spans += passages.spans if len(text) <= MAX_UNABRIDGED_CHARACTERS else []
    elisions = _SpanIndex(_find_elisions(shown_spans, len(text)))
    spans = chain(passages.spans, sentences.spans, words.spans, elisions.spans)
    for start, end in pairwise(sorted({0, len(text), *labels, *chain.from_iterable(spans)})):
        if elision := elisions.find_span(start):
            yield from [Segment(" […] ")] * (start == elision[0])
            continue
        sentence, word = sentences.find_span(start), words.find_span(start)
        yield Segment(
            text[start:end],
            labels.get(start, ""),
            passages.find_span(start) is not None,
            None if sentence is None else numbers[sentence],
            None if word is None else word[0],
        )
