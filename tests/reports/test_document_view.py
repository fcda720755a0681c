from dataclasses import replace

import pytest
from lxml import html

from gistmill.document.document import Document
from gistmill.inference.summary import Sentence, Source, Summary, Word
from gistmill.reports.document_view import (
    CONTEXT_CHARACTERS,
    MAX_UNABRIDGED_CHARACTERS,
    split_document,
)
from support.commands import invoke_cli


def cite_start(text, word_spans):
    """Return a summary that read all of `text`, and cites its first nine characters."""
    words = [Word("", {"copy": 1}, span) for span in word_spans]
    sentences = [Sentence(text[:9], [Source(0, 9)])]
    return Summary("", "model", 1, False, [(0, len(text))], sentences, _explain=lambda: words)


def test_overlapping_word_spans_repeat_no_text():
    """An added full stop has the span of its block's last character."""
    summary = cite_start("Rain fell", [(0, 4), (5, 9), (8, 9)])
    segments = split_document(Document("Rain fell", []), summary)
    assert [(s.text, s.word_start) for s in segments] == [("Rain", 0), (" ", None), ("fell", 5)]


@pytest.mark.parametrize(
    ("length", "was_read", "is_elided"),
    [(10_000, True, False), (10_000, False, True), (MAX_UNABRIDGED_CHARACTERS + 1, True, True)],
)
def test_unread_or_very_long_text_is_elided(length, was_read, is_elided):
    text, context = "x" * length, "x" * CONTEXT_CHARACTERS
    summary = cite_start(text, []) if was_read else replace(cite_start(text, []), passages=[])
    actual = "".join(segment.text for segment in split_document(Document(text, []), summary))
    assert actual == (f"{text[:9]}{context} […] {context}" if is_elided else text)


def test_command_marks_the_evidence_of_combined_files(tmp_path):
    texts = {tmp_path / "a.txt": "Rain closed the port.", tmp_path / "b.txt": "The mayor left."}
    for path, text in texts.items():
        path.write_text(text)
    options = "--model", "article-fast", "--combine", "--sentences", 2
    invoke_cli("summarize", *texts, *options, "--html", tmp_path / "page.html")
    page = html.parse(tmp_path / "page.html")
    evidence = ["".join(page.xpath(f"//*[@data-citation={n}]/text()")) for n in (1, 2)]
    assert evidence == list(texts.values())
    assert page.xpath("//@data-label") == list(map(str, texts))
