"""Number the sources of a summary, and render it as Markdown."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from gistmill.inference.summary import DocumentSummary, Source, Summary, describe_source

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>&~|$]|^[#+=-]|#$")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def number_sources(summary: Summary, start: int = 1) -> dict[Source, int]:
    """Number the distinct sources of `summary` from `start`, in order of first use."""
    sources = dict.fromkeys(source for sentence in summary.sentences for source in sentence.sources)
    return {source: number for number, source in enumerate(sources, start)}


def _escape_markdown(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))
    return _LIST_NUMBER.sub(r"\1\\\2", escaped)


def render_markdown(summaries: Iterable[DocumentSummary], has_titles: bool) -> Iterator[str]:
    """Yield each of `summaries` with a footnote per source, under its name if `has_titles`."""
    next_number = 1
    for name, _, summary in summaries:
        numbers = number_sources(summary, next_number)
        next_number += len(numbers)
        title = name if isinstance(name, str) else f"Document {name}"
        paragraphs = [f"# {_escape_markdown(title)}"] * has_titles
        for heading, sentences in groupby(summary.sentences, lambda sentence: sentence.section):
            paragraphs += [] if heading is None else [f"## {_escape_markdown(heading)}"]
            lines = (
                _escape_markdown(s.text) + "".join(f"[^{numbers[source]}]" for source in s.sources)
                for s in sentences
            )
            paragraphs.append("\n".join(lines))
        notes = [f"[^{n}]: {_escape_markdown(describe_source(s))}" for s, n in numbers.items()]
        yield "".join(f"{text}\n\n" for text in [*paragraphs, "\n".join(notes)] if text)
