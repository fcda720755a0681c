"""A summary between the stages of the pipeline."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from gistmill.document.combination import CombinedDocument
from gistmill.document.document import Document, Span
from gistmill.inference.length import Ending
from gistmill.inference.summary import Sentence, Source, Summary, Word, join_sentence_lines


class DraftSentence(NamedTuple):
    sentence: Sentence
    explain: Callable[[], list[Word]]


class Draft(NamedTuple):
    """Its fields are those of `Summary`, and its sources index the whole document."""

    sentences: Sequence[DraftSentence]
    ending: Ending
    read: float = 1.0
    foreign: bool = False
    passages: Sequence[Span] = ()

    def to_summary(self, document: Document) -> Summary:
        sentences = [sentence for sentence, _ in self.sentences]
        offsets: dict[str | None, int] = {}
        if isinstance(document, CombinedDocument):
            offsets = {part.name: part.start for part in document.parts}
            relocate = partial(_relocate_source, document)
            sentences = [s._replace(sources=list(map(relocate, s.sources))) for s in sentences]
        return Summary(
            join_sentence_lines(sentences),
            self.ending,
            self.read,
            self.foreign,
            list(self.passages),
            sentences,
            document.text,
            document.is_extracted,
            partial(_collect_words, self.sentences),
            offsets,
        )


def _collect_words(sentences: Sequence[DraftSentence]) -> list[Word]:
    return [word for sentence in sentences for word in sentence.explain()]


def _relocate_source(document: CombinedDocument, source: Source) -> Source:
    """Return `source` as a span of the part of `document` that contains it."""
    name, offset = document.get_part(source.start)
    return source._replace(start=source.start - offset, end=source.end - offset, document=name)
