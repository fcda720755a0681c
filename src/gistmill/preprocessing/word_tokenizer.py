"""The word-level tokenizer, with an extended vocabulary per document."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from gistmill.arrays import Bools, Floats, Ints
from gistmill.knowledge.concepts import LEARNED, ConceptTable
from gistmill.preprocessing.features import (
    PADDING,
    ConceptLookup,
    EncoderInputs,
    build_empty_concepts,
    infer_theta,
    pad_rows,
)
from gistmill.preprocessing.tokenizer import EncodedSource
from gistmill.storage.model_config import ModelConfig
from gistmill.text.detokenizer import CandidateSummary
from gistmill.text.stemmer import stem_word
from gistmill.text.vocabulary import BREAK, BREAK_WORD, UNK, join_sentences
from gistmill.text.words import Passage

SPARE_ID_COUNT = 32
"""Extended ids for concepts, beyond one per source position. The weakest concepts may get none."""


class WordTokenizer:
    """Implements `Tokenizer` for the word vocabulary of `config`."""

    def __init__(self, config: ModelConfig) -> None:
        self._vocabulary, self._shortlist_size = config.vocabulary, config.shortlist_size
        self._get_id = config.vocabulary.ids.get
        self._concept_table, self._topics = config.concepts, config.topics
        if (table := config.concepts) is not None:
            self._concept_ids = np.zeros(len(table.words), np.int64)
            used_rows = np.flatnonzero(np.bincount(table.concepts.ravel())).tolist()
            self._concept_ids[used_rows] = [self._get_id(table.words[r], UNK) for r in used_rows]
            # A concept must not be a name or a number. An unknown learned one may be either.
            ids = self._concept_ids[table.concepts]
            is_usable = np.where(
                ids == UNK, table.origins != LEARNED, ids < config.generatable_count
            )
            if config.has_word_pieces:  # pieces would otherwise misspell a copy-only inflection
                for row, column in np.argwhere(~is_usable & (table.weights > 0)).tolist():
                    word, concept = table.words[row], table.words[table.concepts[row, column]]
                    is_usable[row, column] = stem_word(word) == stem_word(concept)
            self._lookup = ConceptLookup(table.concepts * is_usable, table.weights * is_usable)

    def count_fitting_words(self, text: str, max_tokens: int) -> int:
        return max_tokens

    def encode(self, passage: Passage, max_tokens: int, is_verbatim: bool = False) -> EncodedSource:
        return EncodedSource(passage, range(len(passage.words)), tokens=passage.words)

    def build_encoder_inputs(
        self, sources: Sequence[EncodedSource], width: int
    ) -> tuple[EncoderInputs, list[list[str]]]:
        get_id, size, table = self._get_id, self._shortlist_size, self._concept_table
        documents = [source.tokens for source in sources]
        id_rows = [[get_id(word, -1) for word in words] for words in documents]
        extra_ids: list[dict[str, int]] = [{} for _ in sources]
        extended_rows = [
            [
                word_id if 0 <= word_id < size else extras.setdefault(word, size + len(extras))
                for word, word_id in zip(words, ids, strict=True)
            ]
            for words, ids, extras in zip(documents, id_rows, extra_ids, strict=True)
        ]
        extended_ids = pad_rows(extended_rows, width, PADDING)
        capacity, concepts = width, build_empty_concepts(len(sources))
        if table is not None:
            capacity += SPARE_ID_COUNT
            concepts = self._encode_concepts(table, documents, extended_ids, extra_ids, capacity)
        inputs = EncoderInputs(
            pad_rows(id_rows, width, UNK).clip(UNK),
            extended_ids,
            pad_rows([[get_id(w, UNK) for w in extras] for extras in extra_ids], capacity, UNK),
            *concepts,
            infer_theta(self._topics, documents),
        )
        return inputs, list(map(list, extra_ids))

    def _encode_concepts(
        self,
        table: ConceptTable,
        documents: Sequence[Sequence[str]],
        source_ids: Ints,
        extra_ids: list[dict[str, int]],
        capacity: int,
    ) -> tuple[Ints, Ints, Ints, Floats]:
        """Return the concept fields. Concepts past the shortlist join `extra_ids`, best first."""
        size, get_row = self._shortlist_size, table.rows.get
        rows = [[get_row(word, 0) for word in words] for words in documents]
        positions, _, concepts, weights = self._lookup.find_candidates(
            pad_rows(rows, source_ids.shape[1], 0)
        )
        ids = self._concept_ids[concepts]
        rare = np.flatnonzero(((ids >= size) | (ids == UNK)) & (weights > 0))
        rare = rare[np.argsort(-weights.flat[rare], kind="stable")]
        assigned_ids = []
        document_indices = (rare // weights[0].size).tolist()
        for index, concept in zip(document_indices, concepts.flat[rare].tolist(), strict=True):
            extras, word = extra_ids[index], table.words[concept]
            if len(extras) < capacity:
                extras.setdefault(word, size + len(extras))
            assigned_ids.append(extras.get(word, UNK))
        extended_ids = ids.copy()
        extended_ids.flat[rare] = assigned_ids
        weights[extended_ids == UNK] = 0
        return np.take_along_axis(source_ids, positions, 1), ids, extended_ids, weights

    def find_banned_ids(self, sources: Sequence[EncodedSource]) -> None:
        return None

    def decode(
        self, ids: Sequence[int], extra_tokens: Sequence[str], is_finished: bool
    ) -> CandidateSummary:
        groups = groupby(self.decode_words(ids, extra_tokens), BREAK_WORD.__eq__)
        return CandidateSummary(
            [[*words] for is_break, words in groups if not is_break], is_finished
        )

    def decode_words(self, ids: Sequence[int], extra_tokens: Sequence[str]) -> list[str]:
        words, size = self._vocabulary.words, self._shortlist_size
        return [words[i] if i < size else extra_tokens[i - size] for i in ids]

    def encode_candidate(
        self, candidate: CandidateSummary, extra_tokens: Sequence[str]
    ) -> tuple[list[int], list[int]]:
        ids = self.encode_reference("", join_sentences(candidate.sentences), extra_tokens)
        return ids, [index for index, token_id in enumerate(ids) if token_id != BREAK]

    def encode_reference(
        self, text: str, words: Sequence[str], extra_tokens: Sequence[str]
    ) -> list[int]:
        size = self._shortlist_size
        extra_ids = {word: size + index for index, word in enumerate(extra_tokens)}
        pairs = ((word, self._get_id(word, UNK)) for word in words)
        return [extra_ids.get(word, word_id if word_id < size else UNK) for word, word_id in pairs]

    def find_known_words(self, source: EncodedSource, positions: Sequence[int]) -> Bools:
        return self.find_first_token_ids([source.passage.words[p] for p in positions]) != UNK

    def find_first_token_ids(self, words: Sequence[str]) -> Ints:
        return np.array([self._get_id(word, UNK) for word in words], np.int64)
