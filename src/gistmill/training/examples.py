"""Encode training pairs through the model's tokenizer, as decoding does."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gistmill.arrays import Ints
from gistmill.preprocessing.factory import create_tokenizer
from gistmill.preprocessing.features import EncoderInputs, concatenate_inputs
from gistmill.preprocessing.tokenizer import Tokenizer
from gistmill.storage.model_config import ModelConfig
from gistmill.text.vocabulary import END
from gistmill.text.wordpiece import join_pieces
from gistmill.text.words import Passage, tokenize_words
from gistmill.training.dataset import Dataset, Split
from gistmill.training.knowledge import FoldedConcepts, assign_folds


class EncodedPair(NamedTuple):
    document: list[str]
    reference: list[str]
    source_length: int
    target_ids: list[int]
    """The reference's extended ids, with an end token unless it was truncated."""
    extra_tokens: list[str]


class PairEncoder:
    """Encodes pairs of `dataset` for the model `config`, with the fold tables of `concepts`."""

    def __init__(
        self, dataset: Dataset, config: ModelConfig, concepts: FoldedConcepts | None
    ) -> None:
        self._words, self._config = dataset.words, config
        if concepts is None or config.concepts is None:
            self._fold_tokenizers = [self.tokenizer]
        else:
            tables = concepts.choose_training_tables(config.concepts)
            self._fold_tokenizers = [create_tokenizer(replace(config, concepts=t)) for t in tables]

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return create_tokenizer(self._config)

    def encode(
        self, pairs: Split, is_training: bool = True
    ) -> tuple[EncoderInputs, list[EncodedPair]]:
        """Encode `pairs`, grouped by fold if `is_training`."""
        tokenizers = self._fold_tokenizers if is_training else [self.tokenizer]
        folds = assign_folds(pairs) % len(tokenizers)
        groups = [
            self._encode_group(pairs.select(folds == f), tokenizers[f]) for f in np.unique(folds)
        ]
        return concatenate_inputs([g[0] for g in groups]), [pair for g in groups for pair in g[1]]

    def _to_words(self, indices: Ints) -> list[list[str]]:
        rows = ([self._words[index] for index in row if index >= 0] for row in indices.tolist())
        return list(map(join_pieces, rows) if self._config.has_word_pieces else rows)

    def _encode_group(
        self, pairs: Split, tokenizer: Tokenizer
    ) -> tuple[EncoderInputs, list[EncodedPair]]:
        settings, corpus = self._config.settings, pairs.corpus
        max_tokens, max_length = settings.source_words, settings.summary_words + 1
        documents = self._to_words(pairs.pad_documents(settings))
        references = self._to_words(pairs.pad_summaries(max_length))
        if corpus.has_all_texts:
            raw_pairs = [corpus.texts[row] for row in pairs.rows.tolist()]
            passages = [tokenize_words(pair.document, max_tokens) for pair in raw_pairs]
            texts = [pair.summary for pair in raw_pairs]
        else:
            passages, texts = (
                [Passage("", words, [], True) for words in documents],
                [""] * len(pairs),
            )
        sources = [tokenizer.encode(passage, max_tokens) for passage in passages]
        lengths = [source.token_count for source in sources]
        inputs, extra_tokens = tokenizer.build_encoder_inputs(sources, max(lengths))
        targets = map(tokenizer.encode_reference, texts, references, extra_tokens, strict=True)
        target_ids = ([*ids, END][:max_length] for ids in targets)
        return inputs, list(
            map(EncodedPair, documents, references, lengths, target_ids, extra_tokens, strict=True)
        )
