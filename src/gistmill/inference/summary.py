"""The result of summarizing one document."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from gistmill.inference.length import Ending

EMPTY_REASONS = {
    "no_fit": "no faithful sentence fits the length limit",
    "no_match": "the document says nothing about the focus",
}
"""By `ending`."""


class Word(NamedTuple):
    """A word or a punctuation mark of a summary, and where it came from."""

    text: str
    shares: dict[str, float]
    """The parts of its probability from `copy`, `concept`, `topic` and `vocabulary`."""
    source: tuple[int, int] | None
    """The character span that it was copied or generalised from, if that is its origin."""
    topic: int | None = None
    """The topic that generated it, if that is its origin."""

    @property
    def origin(self) -> str:
        """The source with the largest share."""
        return max(self.shares, key=self.shares.__getitem__)


class Source(NamedTuple):
    """A sentence of the document. `start` and `end` index `Summary.document`."""

    start: int
    end: int
    document: str | None = None
    """The name of the file. In a combined summary, spans index this document's own text."""
    page: int | None = None
    speaker: str | None = None
    time: float | None = None
    """Seconds from the start of the recording."""


class Sentence(NamedTuple):
    """A sentence of a summary, and the sentences of the document that it is made from."""

    text: str
    sources: list[Source]
    support: float | None = None
    """With `verify`, the probability that its sources entail it."""
    section: str | None = None
    """With `by_section`, the heading that it is under."""

    def as_dict(self) -> dict[str, object]:
        """Return this sentence as JSON values, without the fields that a source lacks."""
        sources = [{k: v for k, v in s._asdict().items() if v is not None} for s in self.sources]
        return {k: v for k, v in (self._asdict() | {"sources": sources}).items() if v is not None}


def format_time(seconds: float) -> str:
    """Return `seconds` as M:SS, or as H:MM:SS from one hour."""
    hours, minutes = divmod(int(seconds) // 60, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{int(seconds) % 60:02}"


def describe_source(source: Source) -> str:
    """Return the file, page, speaker and time that `source` has, and its span."""
    page = None if source.page is None else f"page {source.page}"
    time = None if source.time is None else format_time(source.time)
    is_numbered = source.document is not None and source.document.isdigit()
    name = f"document {source.document}" if is_numbered else source.document
    span = f"characters {source.start}–{source.end}"
    return ", ".join(filter(None, [name, page, source.speaker, time, span]))


def join_sentence_lines(sentences: Iterable[Sentence]) -> str:
    """Return `sentences` one per line, with a blank line and a heading before each section."""
    return "\n\n".join(
        "\n".join(filter(None, [heading, *(sentence.text for sentence in group)]))
        for heading, group in groupby(sentences, lambda sentence: sentence.section)
    )


@dataclass(frozen=True)
class Summary:
    text: str
    """One sentence a line."""
    ending: Ending
    """Why the summary ends where it does, or why it is empty."""
    read: float = 1.0
    """The share of the document's characters that the model considered."""
    foreign: bool = False
    """Whether most of the document's words are unknown to the model, as in another language."""
    passages: list[tuple[int, int]] = field(default_factory=list, repr=False, compare=False)
    """The character spans that the model considered."""
    sentences: list[Sentence] = field(default_factory=list, repr=False, compare=False)
    document: str = field(default="", repr=False, compare=False)
    """The text that every span indexes: the input itself, unless `is_extracted`."""
    is_extracted: bool = field(default=False, repr=False, compare=False)
    """Whether `document` was extracted from markup or layout."""
    _explain: Callable[[], list[Word]] = field(default=list, repr=False, compare=False)
    _offsets: dict[str | None, int] = field(default_factory=dict, repr=False, compare=False)
    """In a combined summary, where the text of each document starts in `document`."""

    @cached_property
    def words(self) -> list[Word]:
        """Each word and its origin. The first access runs the network over the summary."""
        return self._explain()

    def get_source_text(self, source: Source) -> str:
        """Return the text of `source`, which is a source of one of `sentences`."""
        offset = self._offsets.get(source.document, 0)
        return self.document[offset + source.start : offset + source.end]

    def to_dict(self, explain: bool = False) -> dict[str, object]:
        """Return the row of `summarize --jsonl` without its id; with `explain`, add `words`."""
        row: dict[str, object] = {"summary": self.text, "ending": self.ending}
        row |= {"read": float(f"{self.read:.3g}"), "foreign": self.foreign}
        row["sentences"] = [sentence.as_dict() for sentence in self.sentences]
        if explain:
            row["words"] = [word._asdict() for word in self.words]
        return row | ({"document": self.document} if explain and self.is_extracted else {})

    as_dict = to_dict

    def _repr_html_(self) -> str:
        """Render each sentence for Jupyter. It expands to show its sources."""
        import jinja2

        source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
        reason = EMPTY_REASONS.get(self.ending, "the document has no words")
        template: jinja2.Template = jinja2.Template(source, autoescape=True, trim_blocks=True)
        return template.render(summary=self, describe_source=describe_source, empty_reason=reason)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the computed words in place of the model."""
        return vars(self) | {"words": self.words, "_explain": list}

    def __str__(self) -> str:
        return self.text


class DocumentSummary(NamedTuple):
    """A summary with the text that its spans index."""

    name: object
    document: str
    summary: Summary
