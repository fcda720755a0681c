"""The subword tokenizer. Every token is in the shortlist, so extended ids are vocabulary ids.

Concepts and topics are defined on words. Attention on a word's longest token passes to the first
token of each of its concepts, and the decoder completes the word.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from gistmill.arrays import Bools, Ints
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
from gistmill.text.sentences import find_sentence_ends, split_sentences
from gistmill.text.subwords import SubwordVocabulary
from gistmill.text.vocabulary import BREAK, UNK, join_sentences
from gistmill.text.words import Passage, tokenize_words


class SubwordTokenizer:
    """Implements `Tokenizer` for `subwords`, with the concepts and topics of `config`."""

    def __init__(self, config: ModelConfig, subwords: SubwordVocabulary) -> None:
        self._subwords, self._concept_table, self._topics = subwords, config.concepts, config.topics
        self._textless_ids = [UNK, BREAK] if config.generation else [UNK]  # BREAK is padding here
        if (table := config.concepts) is not None:
            forms = [config.vocabulary.forms.get(word, word) for word in table.words]
            concepts = self.find_first_token_ids(forms)[table.concepts]
            self._lookup = ConceptLookup(concepts, table.weights * (concepts != UNK))

    def count_fitting_words(self, text: str, max_tokens: int) -> int | None:
        _, spans, is_complete = self._subwords.encode_document(text, max_tokens)
        end = max(0, spans[-1][1]) if spans else 0
        if is_complete or end == len(text):
            return None
        return max(1, len(tokenize_words(text[:end]).words))

    def encode(self, passage: Passage, max_tokens: int, is_verbatim: bool = False) -> EncodedSource:
        covered_spans = [(0, len(passage.text))] if is_verbatim else passage.covered_spans
        parts = [passage.text[start:end] for start, end in covered_spans]
        ids, spans, is_complete = self._subwords.encode_document(
            " ".join(parts), max_tokens, is_verbatim
        )
        part_starts = accumulate((len(part) + 1 for part in parts), initial=0)
        shifts = [new - old for new, (old, _) in zip(part_starts, covered_spans, strict=False)]
        word_starts = [
            start + shifts[bisect_right(passage.gap_positions, position)]
            for position, (start, _) in enumerate(passage.spans)
        ]
        positions = [max(0, bisect_left(word_starts, end) - 1) for _, end in spans] or [0]
        word_count = len(word_starts) if is_complete else positions[-1] + 1
        max_lengths, word_token_ids = [0] * word_count, [UNK] * word_count
        for token_id, position, (start, end) in zip(ids, positions, spans, strict=False):
            if (length := end - max(start, 0)) > max_lengths[position]:
                max_lengths[position], word_token_ids[position] = length, token_id
        passage = passage if is_complete else passage.truncate(word_count)
        return EncodedSource(passage, [*positions, word_count - 1][: len(ids)], ids, word_token_ids)

    def build_encoder_inputs(
        self, sources: Sequence[EncodedSource], width: int
    ) -> tuple[EncoderInputs, list[list[str]]]:
        ids = pad_rows([source.token_ids for source in sources], width, PADDING)
        documents = [source.passage.words for source in sources]
        concept_fields = build_empty_concepts(len(sources))
        if self._concept_table is not None:
            word_count, get_row = max(map(len, documents)), self._concept_table.rows.get
            rows = pad_rows([[get_row(w, 0) for w in words] for words in documents], word_count, 0)
            positions, _, concepts, weights = self._lookup.find_candidates(rows)
            word_ids = pad_rows([source.word_token_ids for source in sources], word_count, UNK)
            concept_fields = np.take_along_axis(word_ids, positions, 1), concepts, concepts, weights
        no_extras, theta = np.full((len(sources), 1), UNK), infer_theta(self._topics, documents)
        inputs = EncoderInputs(ids.clip(UNK), ids, no_extras, *concept_fields, theta)
        return inputs, [[] for _ in sources]

    def find_banned_ids(self, sources: Sequence[EncodedSource]) -> Ints:
        mask_ids = np.array(self._subwords.digit_mask_ids, np.int64)
        banned_ids = np.outer(["#" not in source.passage.text for source in sources], mask_ids)
        return np.hstack([banned_ids, np.tile(self._textless_ids, (len(sources), 1))])

    def decode(
        self, ids: Sequence[int], extra_tokens: Sequence[str], is_finished: bool
    ) -> CandidateSummary:
        passage = tokenize_words(self._subwords.decode(ids))
        edges = pairwise([0, *find_sentence_ends(passage.words)] if passage.words else [])
        return CandidateSummary([passage.words[a:b] for a, b in edges], is_finished, passage, ids)

    def encode_candidate(
        self, candidate: CandidateSummary, extra_tokens: Sequence[str]
    ) -> tuple[Sequence[int], list[int]]:
        ids, decode = candidate.token_ids, self._subwords.decode
        if candidate.verbatim is not None:
            starts = [start for start, _ in candidate.verbatim.spans]
        else:  # a repaired candidate has only words
            words = [word for sentence in candidate.sentences for word in sentence]
            ids = self._subwords.encode_summary(" ".join(words))
            starts = list(accumulate((len(word) + 1 for word in words[:-1]), initial=0))
        text_length = len(decode(ids))
        prefix_lengths = (min(len(decode(ids[: i + 1])), text_length) for i in range(len(ids)))
        ends = list(accumulate(prefix_lengths, max))
        return ids, [min(bisect_right(ends, start), len(ids) - 1) for start in starts]

    def encode_reference(
        self, text: str, words: Sequence[str], extra_tokens: Sequence[str]
    ) -> list[int]:
        return self._subwords.encode_summary(text)

    def decode_words(self, ids: Sequence[int], extra_tokens: Sequence[str]) -> list[str]:
        return join_sentences(split_sentences(tokenize_words(self._subwords.decode(ids)).words))

    def find_known_words(self, source: EncodedSource, positions: Sequence[int]) -> Bools:
        """A word of another language splits into single letters, or has an unknown token."""
        token_counts = Counter(source.word_positions[self._subwords.prompt_length : -1])
        pairs = zip(source.word_positions, source.token_ids, strict=True)
        unknown, words = {p for p, token_id in pairs if token_id == UNK}, source.passage.words
        return np.array(
            [p not in unknown and 2 * token_counts[p] <= len(words[p]) + 3 for p in positions], bool
        )

    def find_first_token_ids(self, words: Sequence[str]) -> Ints:
        return self._subwords.analyze_words(words)[1]
