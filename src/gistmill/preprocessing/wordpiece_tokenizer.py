"""The student's tokenizer: the word tokenizer's extended vocabulary, over WordPiece pieces."""

from collections.abc import Sequence
from typing import override

import numpy as np

from gistmill.arrays import Bools
from gistmill.preprocessing.tokenizer import EncodedSource
from gistmill.preprocessing.word_tokenizer import WordTokenizer
from gistmill.storage.model_config import ModelConfig
from gistmill.text.detokenizer import CandidateSummary
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.vocabulary import BREAK_WORD, join_sentences
from gistmill.text.wordpiece import WordPieceSplitter, find_word_starts, join_pieces
from gistmill.text.words import Passage, tokenize_words

_MIN_CONTENT_WORD_LENGTH = 4
"""Most shorter strings are pieces, whatever their language."""


class WordPieceTokenizer(WordTokenizer):
    """Implements `Tokenizer` for the piece vocabulary of `config`."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.splitter = WordPieceSplitter(config.vocabulary.ids)

    @override
    def count_fitting_words(self, text: str, max_tokens: int) -> int:
        source = self.encode(tokenize_words(text, max_tokens), max_tokens)
        return max_tokens if source.passage.is_complete else len(source.passage.words)

    @override
    def encode(self, passage: Passage, max_tokens: int, is_verbatim: bool = False) -> EncodedSource:
        pieces: list[str] = []
        positions: list[int] = []
        for position, word_pieces in enumerate(map(self.splitter.split_word, passage.words)):
            if pieces and len(pieces) + len(word_pieces) > max_tokens:
                passage = passage.truncate(position)
                break
            pieces += word_pieces
            positions += [position] * len(word_pieces)
        return EncodedSource(passage, positions[:max_tokens], tokens=pieces[:max_tokens])

    @override
    def decode_words(self, ids: Sequence[int], extra_tokens: Sequence[str]) -> list[str]:
        return join_pieces(super().decode_words(ids, extra_tokens))

    @override
    def encode_candidate(
        self, candidate: CandidateSummary, extra_tokens: Sequence[str]
    ) -> tuple[list[int], list[int]]:
        words = join_sentences(candidate.sentences)
        pieces = self.splitter.split_words(words)
        starts = [index for index in find_word_starts(pieces) if pieces[index] != BREAK_WORD]
        return self.encode_reference("", words, extra_tokens), starts

    @override
    def encode_reference(
        self, text: str, words: Sequence[str], extra_tokens: Sequence[str]
    ) -> list[int]:
        return super().encode_reference(text, self.splitter.split_words(words), extra_tokens)

    @override
    def find_known_words(self, source: EncodedSource, positions: Sequence[int]) -> Bools:
        """An English word is a function word, or splits into pieces of 4 letters on average."""

        def is_known(word: str) -> bool:
            pieces = self.splitter.split_word(word)
            is_covered = all(piece in self._vocabulary.ids for piece in pieces)
            has_long_pieces = len(word) >= _MIN_CONTENT_WORD_LENGTH * len(pieces)
            return word in FUNCTION_WORDS or (is_covered and has_long_pieces)

        return np.array([is_known(source.passage.words[p]) for p in positions], bool)
