"""Reduce a long training document to the sentences that summarizing would select from it."""

from gistmill.document.content import Content
from gistmill.preprocessing.selection import select_salient
from gistmill.preprocessing.tokenizer import Tokenizer

_MIN_LENGTH_RATIO = 1.25
"""Below this multiple of the window, selection keeps nearly the same words as truncation."""


def select_training_text(content: Content, max_tokens: int, tokenizer: Tokenizer | None) -> str:
    """Return the text of `content` for a window of `max_tokens`: words, without a `tokenizer`."""
    text = content.text
    if len(text.split(maxsplit=2 * max_tokens)) <= _MIN_LENGTH_RATIO * max_tokens:
        return text
    max_words = max_tokens if tokenizer is None else tokenizer.count_fitting_words(text, max_tokens)
    passage = select_salient(content, max_words or max_tokens)
    return (
        " ".join(text[start:end] for start, end in passage.covered_spans) if passage.words else text
    )
