"""A subword vocabulary from `tokenizers`, renumbered so that its special tokens come first."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gistmill.arrays import Ints
from gistmill.text.vocabulary import UNK

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_UNKNOWN_MARKER = re.compile(r"<unk>|\bUNK\b")
_MIN_PREFIX_LENGTH = 3
"""A shorter first subword does not identify its word."""
_MAX_CHARACTERS_PER_TOKEN = 16


def _blank_unknown_markers(text: str) -> str:
    """Replace a corpus's unknown-word markers by spaces, which preserves character offsets."""
    encodable = text.encode(errors="replace").decode()
    return _UNKNOWN_MARKER.sub(lambda match: " " * len(match[0]), encodable)


def order_special_ids_first(special_ids: Sequence[int], size: int) -> list[int]:
    """Return the `size` original ids in gistmill's order, which begins with `special_ids`."""
    return [*special_ids, *(i for i in range(size) if i not in special_ids)]


class SubwordVocabulary:
    """`serialized` is a `tokenizer.json` with `size` tokens, and `prompt` precedes each document.

    `special_ids` are its ids of the unknown, end and padding tokens, which become ids 0 to 2.
    """

    def __init__(
        self, serialized: bytes, special_ids: Sequence[int], size: int, prompt: str
    ) -> None:
        self.serialized, self.special_ids = serialized, special_ids
        self.size, self.prompt = size, prompt
        self.original_ids = order_special_ids_first(special_ids, size)
        self._ids: list[int] = np.argsort(self.original_ids).tolist()

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_buffer(self.serialized)
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "</s>" in a document is ordinary text
        return tokenizer

    @cached_property
    def prompt_length(self) -> int:
        """The number of tokens before a document's first."""
        return len(self._tokenizer.encode(self.prompt.strip()).ids) - 1

    @cached_property
    def digit_mask_ids(self) -> list[int]:
        """The tokens that contain `#`, which some corpora substitute for digits."""
        tokens = self._tokenizer.get_vocab().items()
        return sorted(self._ids[original_id] for token, original_id in tokens if "#" in token)

    def encode_document(
        self, text: str, max_tokens: int, is_verbatim: bool = False
    ) -> tuple[list[int], list[tuple[int, int]], bool]:
        """Encode the prompt, `text` and the end token in at most `max_tokens` tokens.

        Unknown-word markers are removed unless `is_verbatim`.
        Returns the ids, the spans in `text` of all but the last, and whether all of `text` fits.
        """
        prefix = text[: _MAX_CHARACTERS_PER_TOKEN * max_tokens].encode(errors="replace").decode()
        prefix = prefix if is_verbatim else _blank_unknown_markers(prefix)
        encoding, shift = self._tokenizer.encode(self.prompt + prefix), len(self.prompt)
        ids, is_complete = encoding.ids, len(encoding) <= max_tokens and len(prefix) == len(text)
        offsets = encoding.offsets[: min(max_tokens, len(ids)) - 1]
        spans = [(start - shift, end - shift) for start, end in offsets]
        return [self._ids[i] for i in (*ids[: len(spans)], ids[-1])], spans, is_complete

    def encode_summary(self, text: str) -> list[int]:
        """Return the ids of `text`, without special tokens."""
        line = " ".join(_blank_unknown_markers(text).split())
        return [self._ids[i] for i in self._tokenizer.encode(line, add_special_tokens=False).ids]

    def decode(self, ids: Iterable[int]) -> str:
        """Return the text of `ids`."""
        return str(self._tokenizer.decode([self.original_ids[i] for i in ids]))

    def analyze_words(self, words: Sequence[str]) -> tuple[Ints, Ints]:
        """Return each word's token count, and its first token's id (UNK if that is too short)."""
        spaced_words = [" " + _blank_unknown_markers(word) for word in words]
        encodings = self._tokenizer.encode_batch(spaced_words, add_special_tokens=False)
        first_ids = [
            self._ids[encoding.ids[0]]
            if len(encoding) and encoding.offsets[0][1] > min(_MIN_PREFIX_LENGTH, len(word))
            else UNK
            for word, encoding in zip(words, encodings, strict=True)
        ]
        return np.array(list(map(len, encodings)), np.int32), np.array(first_ids, np.int64)
