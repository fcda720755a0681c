"""The files that the stages exchange. Every text is lower-cased words, joined by spaces."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec

from gistmill.config.settings import Style
from gistmill.text.lexicon import is_content_word
from gistmill.text.words import tokenize_words

_SPACE_BEFORE_MARK = re.compile(r" (?=[,.;:!?%)](?: |$)|n't|'(?:s|re|ve|ll|d|m)\b)|(?<=[($]) ")


class Article(msgspec.Struct):
    """A document, cut to the encoder's window."""

    id: str
    sentences: list[str]
    reference: str
    """Labels the sentences for a summary. It is empty if the corpus has only titles."""
    point: str
    """Labels the sentence that states the main point."""


class Statement(msgspec.Struct, omit_defaults=True):
    """A `text` that may be supported by its `premise`."""

    premise: str
    text: str
    origin: Literal["reference", "teacher", "chat", "parser", "judge"]
    style: Style | None = None
    """The style in which the decoder learns it, if it is supported."""
    article: str = ""
    """The id of the article whose summary it is part of."""
    support: float | None = None


def normalize_text(text: str) -> str:
    return " ".join(tokenize_words(text).words)


def to_prose(text: str) -> str:
    """Return `text` with the ordinary spacing and first capital that pretrained models expect."""
    text = _SPACE_BEFORE_MARK.sub("", text).replace("# ", "£")
    return text[:1].upper() + text[1:]


def extract_roots(text: str) -> set[str]:
    return {word[:4] for word in text.split() if is_content_word(word)}


def append_records(path: Path, records: Iterable[msgspec.Struct]) -> None:
    with path.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(list(records)))


def read_records[T](directory: Path, pattern: str, schema: type[T]) -> Iterator[T]:
    """Yield the records of every file in `directory` that matches `pattern`."""
    for path in sorted(directory.glob(pattern)):
        yield from msgspec.json.Decoder(schema).decode_lines(path.read_bytes())
