"""Render the attribution of each summary word, for the terminal and as HTML."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from gistmill.document.document import Document
from gistmill.inference.attribution import format_speaker_label
from gistmill.inference.model import Model
from gistmill.inference.summary import (
    EMPTY_REASONS,
    DocumentSummary,
    Summary,
    Word,
    describe_source,
)
from gistmill.reports.citations import number_sources
from gistmill.reports.document_view import split_document
from gistmill.reports.templates import render_template
from gistmill.text.words import count_words

LABELS = {
    "copy": "copied",
    "concept": "generalised to a concept",
    "topic": "drawn from a topic",
    "vocabulary": "generated",
}
_STYLES = {"copy": "blue", "concept": "bold magenta", "topic": "bold green", "vocabulary": "yellow"}
_TOPIC_WORD_COUNT = 5
_EMPTY_REASONS = EMPTY_REASONS | {"blank": "the document has no words"}


class Explanation(NamedTuple):
    """A summary with the parsed document that it was written from."""

    name: object
    document: Document
    summary: Summary


class _AnnotatedWord(NamedTuple):
    """A summary word, the text before it, and a description of its origin."""

    prefix: str
    word: Word
    note: str


class _AnnotatedSentence(NamedTuple):
    separator: str
    """The line breaks and any heading between the previous sentence and this one."""
    words: list[_AnnotatedWord]
    suffix: str
    citations: Sequence[int]
    """The numbers of its sources."""
    support: float | None


def _describe_origin(word: Word, document: str, model: Model) -> str:
    if word.origin == "concept" and word.source is not None:
        return f"{document[slice(*word.source)]} → {word.text}"
    if word.topic is not None and model.config.topics is not None:
        words = model.config.topics.top_words[word.topic][:_TOPIC_WORD_COUNT]
        return f"topic {word.topic}: {', '.join(words)}"
    return ""


def _annotate_sentences(summary: Summary, model: Model) -> Iterator[_AnnotatedSentence]:
    """Yield the sentences. Speaker labels and added quotation marks become affixes of words."""
    text, words, numbers = summary.text, deque(summary.words), number_sources(summary)
    position, section = 0, None
    for sentence in summary.sentences:
        cursor = position + len(sentence.section or "") * (sentence.section != section)
        cursor, section = text.index(sentence.text, cursor), sentence.section
        separator, position, end = text[position:cursor], cursor, cursor + len(sentence.text)
        label = format_speaker_label(sentence.sources[0].speaker if sentence.sources else None)
        cursor += len(label) * sentence.text.startswith(label)
        annotated = []
        while words and (start := text.find(words[0].text, cursor, end)) >= 0:
            word = words.popleft()
            note = _describe_origin(word, summary.document, model)
            annotated.append(_AnnotatedWord(text[position:start], word, note))
            position = cursor = start + len(word.text)
        citations = [numbers[source] for source in sentence.sources]
        yield _AnnotatedSentence(
            separator, annotated, text[position:end], citations, sentence.support
        )
        position = end


def render_explanation_text(explained: DocumentSummary, model: Model) -> Text:
    """Return the colored summary of `explained`, then each word's shares, span and origin."""
    text, words = Text(), list[_AnnotatedWord]()
    for sentence in _annotate_sentences(explained.summary, model):
        text.append(sentence.separator)
        for prefix, word, _ in sentence.words:
            text.append(prefix).append(word.text, _STYLES[word.origin])
        text.append(sentence.suffix)
        words += sentence.words
    if not words:
        return text
    width = max(Text(word.text).cell_len for _, word, _ in words) + 2
    text.append("\n\n" + " " * width)
    for name, style in _STYLES.items():
        text.append(f"{name}  ", style)
    text.append("source\n")
    for _, word, note in words:
        text.append(word.text, _STYLES[word.origin])
        text.append(" " * (width - Text(word.text).cell_len))
        for name, share in word.shares.items():
            text.append(f"{share:{len(name)}.0%}", "" if name == word.origin else "dim")
            text.append("  ")
        span = "" if word.source is None else "{}-{}".format(*word.source)
        text.append("  ".join(filter(None, [span, note])) or "-").append("\n")
    return text


def _build_section(explanation: Explanation, model: Model) -> dict[str, object]:
    name, document, summary = explanation
    return {
        "name": name if isinstance(name, str) else f"Document {name}",
        "sentences": list(_annotate_sentences(summary, model)),
        "word_count": count_words(summary.text),
        "segments": split_document(document, summary),
        "has_unread_text": summary.read < 1,
        "foreign": summary.foreign,
        "citations": list(map(describe_source, number_sources(summary))),
        "empty_reason": _EMPTY_REASONS.get(summary.ending),
    }


def render_explanation_section(explanation: Explanation, model: Model) -> str:
    """Return the HTML section for `explanation`, whose summary `model` wrote."""
    section = _build_section(explanation, model)
    return "".join(render_template("section.html", section=section, labels=LABELS))


def render_explanation_page(explanations: Iterable[Explanation], model: Model) -> Iterator[str]:
    """Stream a self-contained HTML page for `explanations`, whose summaries `model` wrote."""
    sections = (_build_section(explanation, model) for explanation in explanations)
    return render_template(
        "explanation.html", sections=sections, labels=LABELS, model=model.directory.name
    )
