"""Tell a hyphen that typesetting added at a line's end from one that belongs to the word."""

import lzma
from collections.abc import Container
from functools import cache
from pathlib import Path

LEXICON_PATH = Path(__file__).parent / "data" / "lexicon.txt.xz"
"""Lower-case words, compounds, and their productive parts ("self-", "-based"), one a line."""
COORDINATORS = frozenset({"and", "or", "und", "oder"})
"""Words that follow a suspended hyphen, as in "short- and long-term"."""


@cache
def load_lexicon() -> frozenset[str]:
    """Return the entries of `LEXICON_PATH`."""
    return frozenset(lzma.decompress(LEXICON_PATH.read_bytes()).decode().split())


def is_line_break_hyphen(left: str, right: str, document_words: Container[str]) -> bool:
    """Return whether `left`, a hyphen, a line break and `right` spell one unhyphenated word.

    `left` and `right` are the word parts beside the break, without punctuation; they may contain
    other hyphens. `document_words` holds the document's lower-case words, with compounds whole
    ("long-term"). Its spelling takes precedence over the English lexicon's.
    """
    head, tail = left.rpartition("-")[2], right.partition("-")[0]
    if not (head[-1:].isalpha() and tail[:1].isalpha()) or len(tail) == 1:
        return False
    if (head[-1].isupper() or tail[0].isupper()) and not (head + tail).isupper():
        # "anti-American", "EU-wide", "EU-Kommission"
        return f"{head}{tail}".lower() in document_words
    is_capitalized = head.istitle()
    head, tail = head.lower(), tail.lower()
    lexicon = load_lexicon()
    for words in (document_words, lexicon):
        if f"{head}-{tail}" in words:
            return False
        if head + tail in words:
            return True
    if tail in COORDINATORS:
        return False
    is_head_word, is_tail_word = head in lexicon, tail in lexicon
    if (is_tail_word and f"{head}-" in lexicon) or (len(tail) > 3 and f"-{tail}" in lexicon):
        return False
    # An unknown capitalized word is more often a name ("Eastgate") than a compound.
    return is_capitalized or not (is_head_word and is_tail_word and min(len(head), len(tail)) > 2)
