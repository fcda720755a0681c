"""The interface between words and a network's token ids."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gistmill.arrays import Bools, Ints
from gistmill.preprocessing.features import EncoderInputs
from gistmill.text.detokenizer import CandidateSummary
from gistmill.text.words import Passage


class EncodedSource(NamedTuple):
    """The part of a document that the encoder reads."""

    passage: Passage
    word_positions: Sequence[int]
    """For each token, the position of its word in `passage`."""
    token_ids: Sequence[int] = ()
    """Set by a tokenizer whose ids do not depend on the document."""
    word_token_ids: Sequence[int] = ()
    """Likewise, the token that represents each word: its longest."""
    tokens: Sequence[str] = ()
    """Set by a tokenizer whose ids depend on the document."""

    @property
    def token_count(self) -> int:
        return len(self.word_positions)


class Tokenizer(Protocol):
    """`extra_tokens` are the strings of one document's extended ids past the shortlist."""

    def count_fitting_words(self, text: str, max_tokens: int) -> int | None:
        """Estimate how many words of `text` fit in `max_tokens`. None means all of them."""

    def encode(self, passage: Passage, max_tokens: int, is_verbatim: bool = False) -> EncodedSource:
        """Encode as many words of `passage` as fit in `max_tokens`.

        If `is_verbatim`, encode its text from the start, with white space and markers intact.
        """

    def build_encoder_inputs(
        self, sources: Sequence[EncodedSource], width: int
    ) -> tuple[EncoderInputs, list[list[str]]]:
        """Return the inputs for `sources`, padded to `width`, and each one's `extra_tokens`."""

    def find_banned_ids(self, sources: Sequence[EncodedSource]) -> Ints | None:
        """Return the ids [D, any] that a summary of each of `sources` must not contain."""

    def decode(
        self, ids: Sequence[int], extra_tokens: Sequence[str], is_finished: bool
    ) -> CandidateSummary:
        """Convert the extended `ids` of a hypothesis to sentences."""

    def encode_candidate(
        self, candidate: CandidateSummary, extra_tokens: Sequence[str]
    ) -> tuple[Sequence[int], list[int]]:
        """Return the extended ids of `candidate`, and the index of each word's first token."""

    def encode_reference(
        self, text: str, words: Sequence[str], extra_tokens: Sequence[str]
    ) -> list[int]:
        """Return the extended ids of a training summary, given as both `text` and `words`."""

    def decode_words(self, ids: Sequence[int], extra_tokens: Sequence[str]) -> list[str]:
        """Convert the extended `ids` to words, with a break token between sentences."""

    def find_known_words(self, source: EncodedSource, positions: Sequence[int]) -> Bools:
        """Return whether the vocabulary covers the word at each of `positions` in `source`."""

    def find_first_token_ids(self, words: Sequence[str]) -> Ints:
        """Return the vocabulary id that begins each of `words`."""
