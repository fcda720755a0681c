"""Static sentence embeddings from the student's token table. They need no encoder pass."""

from collections.abc import Sequence
from functools import cache
from itertools import batched

import numpy as np
from scipy import sparse

from gistmill.arrays import Floats
from gistmill.storage.model_config import StoredModel
from gistmill.storage.model_directory import find_model_directory, read_model
from gistmill.storage.weights import SCALE, dequantize_weights
from gistmill.text.lexicon import is_content_word
from gistmill.text.wordpiece import WordPieceSplitter

_TABLE = "tables.embedding"
_BLOCK_WORDS = 4096


class StaticEmbedder:
    """Sums the centred, normalized rows of the token table of the student `model`."""

    def __init__(self, model: StoredModel) -> None:
        names = model.weights.keys() & {_TABLE, _TABLE + SCALE}
        table = dequantize_weights({name: model.weights[name] for name in names})[_TABLE]
        self._table = _normalize_rows(table - table.mean(0))
        self._ids = model.config.vocabulary.ids
        self._splitter = WordPieceSplitter(self._ids)

    def embed_sentences(self, sentences: Sequence[Sequence[str]]) -> Floats:
        """Return a unit vector per sentence of words, or zeros if it has no known content word."""
        ids, ends = [], [0]
        for words in sentences:
            pieces = self._splitter.split_words(filter(is_content_word, words))
            ids += [self._ids[piece] for piece in pieces if piece in self._ids]
            ends.append(len(ids))
        shape = len(sentences), len(self._table)
        counts = sparse.csr_array((np.ones(len(ids), np.float32), ids, ends), shape)
        return _normalize_rows(counts @ self._table)

    def compare_words(self, first: Sequence[str], second: Sequence[str]) -> Floats:
        """Return the cosine of each word of `first` with each of `second`."""
        rows = self.embed_sentences([[word] for word in first])
        blocks = batched(([word] for word in second), _BLOCK_WORDS, strict=False)
        return np.concatenate([rows @ self.embed_sentences(block).T for block in blocks], 1)


def _normalize_rows(rows: Floats) -> Floats:
    normalized: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
    return normalized


@cache
def load_default_embedder() -> StaticEmbedder:
    """Return the embedder of the bundled student."""
    return StaticEmbedder(read_model(find_model_directory("article")))
