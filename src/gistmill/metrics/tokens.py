"""Tokenize texts for ROUGE, into flat arrays of token ids."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import regex

from gistmill.arrays import Ints
from gistmill.metrics.protocols import RougeProtocol
from gistmill.metrics.splitting import SPACE, split_words
from gistmill.text.sentences import ensure_sentence_lines
from gistmill.text.stemmer import load_stop_words, stem_word
from gistmill.text.words import UNSPACED

_LINE_END, _TEXT_END = b"\n", b"\xff"
"""Sentence and text terminators. The byte 0xff never occurs in UTF-8."""
_LINE_MARK, _TEXT_MARK = 1, 2


def _build_translation(is_unicode: bool) -> bytes:
    """Return a table that lowercases letters, marks the terminators, and blanks other bytes."""
    marks = {ord(_LINE_END): _LINE_MARK, ord(_TEXT_END): _TEXT_MARK}
    return bytes(
        marks.get(c, c if bytes([c]).isalnum() or (is_unicode and c > 127) else SPACE)
        for c in range(256)
    ).lower()


_ASCII_TABLE, _UNICODE_TABLE = _build_translation(False), _build_translation(True)
_TOKEN = regex.compile(
    rf"[{UNSPACED}&&\p{{L}}]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}&&\p{{L}}]]+|\n",
    regex.VERSION1,
)
_INVISIBLE = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}]+")
_SPACES = re.compile(rb"\s+")


class Tokens(NamedTuple):
    """The concatenated tokens of several texts."""

    ids: Ints
    texts: Ints
    """The text index of each token."""
    sentences: Ints
    """The sentence index of each token, counted across all texts."""


def _truncate_words(text: bytes, limit: int) -> bytes:
    """Keep `limit` words of `text`. As in Perl, a line's leading space counts as a word."""
    kept = []
    for line in text.split(_LINE_END):
        words = _SPACES.split(line.rstrip())[:limit] if line.strip() else []
        kept.append(b" ".join(words))
        limit -= len(words)
    return _LINE_END.join(kept)


def _truncate_bytes(text: bytes, limit: int, per_line_limit: bool) -> bytes:
    """Keep `limit` bytes of `text`, excluding line breaks. Perl's ROUGE-L limits each line."""
    kept = []
    for line in text.split(_LINE_END):
        kept.append(line[:limit])
        if len(line) >= limit:
            break
        limit -= 0 if per_line_limit else len(line)
    return _LINE_END.join(kept)


def _tokenize_unicode(text: bytes) -> bytes:
    if text.isascii():
        return text
    folded = unicodedata.normalize("NFKC", text.decode(errors="ignore")).casefold()
    # Turkish pairs İ with i and I with ı, so all four must fold to one letter.
    folded = unicodedata.normalize("NFKC", folded.replace("ı", "i").replace("i\u0307", "i"))
    return " ".join(_TOKEN.findall(folded)).encode()


class RougeTokenizer:
    """Assigns ids to tokens. Ids are comparable only within one instance."""

    def __init__(self, protocol: RougeProtocol) -> None:
        self.protocol = protocol
        self._ids_by_stem: dict[str, int] = defaultdict(count().__next__)

    def __call__(self, texts: Sequence[str], per_line_limit: bool = False) -> Tokens:
        protocol = self.protocol
        is_unicode = not protocol.is_perl_compatible
        if is_unicode:
            texts = [
                ensure_sentence_lines(text if text.isascii() else _INVISIBLE.sub("", text))
                for text in texts
            ]
        encoded = [text.encode(errors="replace") for text in texts]
        if protocol.max_words:
            encoded = [_truncate_words(text, protocol.max_words) for text in encoded]
        if max_bytes := protocol.max_bytes:
            encoded = [_truncate_bytes(text, max_bytes, per_line_limit) for text in encoded]
        if is_unicode:
            encoded = list(map(_tokenize_unicode, encoded))
        return self._split(
            _TEXT_END.join(encoded).translate(_UNICODE_TABLE if is_unicode else _ASCII_TABLE)
        )

    def _split(self, joined: bytes) -> Tokens:
        starts, word_indexes, words = split_words(joined)
        if not self.protocol.stop_words:
            is_stop_word = np.fromiter(map(load_stop_words().__contains__, words), bool, len(words))
            is_kept = ~is_stop_word[word_indexes]
            starts, word_indexes = starts[is_kept], word_indexes[is_kept]
        stems = map(stem_word, words) if self.protocol.stem else words
        ids = np.fromiter(map(self._ids_by_stem.__getitem__, stems), np.int64, len(words))
        codes = np.frombuffer(joined, np.uint8)
        marks = np.flatnonzero(codes < SPACE)
        lengths = np.diff(starts.searchsorted(marks), prepend=0, append=len(starts))
        texts = np.cumulative_sum(codes[marks] == _TEXT_MARK, include_initial=True)
        sentences = np.repeat(np.arange(len(lengths)), lengths)
        return Tokens(ids[word_indexes], texts[sentences], sentences)
