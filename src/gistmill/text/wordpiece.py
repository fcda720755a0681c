"""Reversible WordPiece over the words of `text.words`.

A piece is a substring of its word. `JOINER` marks each side that touches another piece, so the
pieces of "u.s.-led" or "-3.5" give the word back exactly.
"""

import re
import unicodedata
from collections.abc import Container, Iterable

from gistmill.text.memo import Memo

JOINER = "\x01"
"""A control character, which no word contains."""

_MAX_PIECE_LENGTH = 20
_MAX_WORD_LENGTH = 60
"""A longer word is one out-of-vocabulary piece."""
_RUN_OR_MARK = re.compile(r"[^\W_]+|.", re.DOTALL)


def _strip_accents(run: str) -> str:
    """Return `run` without accents, at the same length."""
    return run if run.isascii() else "".join(unicodedata.normalize("NFD", c)[0] for c in run)


class WordPieceSplitter:
    """Splits words into the pieces in `vocabulary`. Other text becomes out-of-vocabulary pieces."""

    def __init__(self, vocabulary: Container[str]) -> None:
        self._vocabulary = vocabulary
        self.split_word = Memo(self._split_word, capacity=200_000).__getitem__

    def _split_run(self, run: str) -> list[str]:
        """Split letters and digits by greedy longest match, ignoring accents."""
        pieces, start, plain = [], 0, _strip_accents(run)
        while start < len(run):
            prefix, ends = JOINER * (start > 0), range(start + _MAX_PIECE_LENGTH, start, -1)
            end = next((e for e in ends if prefix + plain[start:e] in self._vocabulary), None)
            if end is None or not plain[start].isascii():
                return [run]
            pieces.append(prefix + run[start:end])
            start = end
        return pieces

    def _split_word(self, word: str) -> tuple[str, ...]:
        if word in self._vocabulary or len(word) > _MAX_WORD_LENGTH:
            return (word,)
        pieces: list[str] = []
        for match in _RUN_OR_MARK.finditer(word):
            if match[0].isalnum():
                pieces += self._split_run(match[0])
            else:
                left, right = match.start() > 0, match.end() < len(word)
                pieces.append(JOINER * left + match[0] + JOINER * right)
        return tuple(pieces)

    def split_words(self, words: Iterable[str]) -> list[str]:
        """Return the pieces of `words`."""
        return [piece for word in words for piece in self.split_word(word)]


def find_word_starts(pieces: list[str]) -> list[int]:
    """Return the index of each of `pieces` that begins a word. White space joins nothing."""
    return [
        index
        for index, (previous, piece) in enumerate(zip([" ", *pieces], pieces, strict=False))
        if previous.isspace() or piece.isspace() or JOINER not in (previous[-1], piece[0])
    ]


def join_pieces(pieces: list[str]) -> list[str]:
    """Return the words of `pieces`. Whole words pass through unchanged."""
    starts = find_word_starts(pieces)
    edges = zip(starts, [*starts[1:], len(pieces)], strict=False)
    return ["".join(pieces[start:end]).replace(JOINER, "") for start, end in edges]
