"""A corpus as flat arrays of word indices, at four bytes per word."""

import hashlib
import heapq
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from gistmill.arrays import Ints
from gistmill.corpus.pairs import Pair
from gistmill.document.content import Content
from gistmill.document.document import Document
from gistmill.document.parsing import parse_text
from gistmill.text.casing import CaseCounter
from gistmill.text.identifiers import is_identifier
from gistmill.text.memo import Memo
from gistmill.text.sentences import find_sentence_ends
from gistmill.text.vocabulary import BREAK, SPECIALS, Vocabulary
from gistmill.text.wordpiece import WordPieceSplitter
from gistmill.text.words import split_chunk, split_chunk_treebank

PREPROCESSING_VERSION = 3
"""Version 1 ignores structure, hashes only a document's first words, and stores identifiers.
Before version 3, a long document is truncated, and its sentences are not selected."""
MAX_VALIDATION_PAIRS = 1000
"""This many pairs, those with the lowest hashes, keep their text."""

_INDEX_BYTES = 4
_BREAK = array("i", [BREAK]).tobytes()
_V1_HASHED_WORDS = 64
_NOT_HASHED = re.compile(r"-[lr][rsc]b-|&amp;|[^\w-]+|-")
_KEPT_CHARACTERS_PER_WORD = 10
_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class RaggedArray:
    """Rows of different lengths, concatenated."""

    values: Ints
    offsets: Ints

    @classmethod
    def from_bytes(cls, content: bytearray, ends: array[int]) -> RaggedArray:
        return cls(np.frombuffer(content, np.int32), np.array([0, *ends]) // _INDEX_BYTES)

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def concatenate(self, other: RaggedArray) -> RaggedArray:
        """Return these rows, and then those of `other`."""
        offsets = np.concatenate([self.offsets, self.offsets[-1] + other.offsets[1:]])
        return RaggedArray(np.concatenate([self.values, other.values]), offsets)

    def pad_rows(self, rows: Ints, max_length: int) -> Ints:
        """Return the first `max_length` values of `rows`, padded with -1."""
        starts = self.offsets[rows, None]
        lengths = self.offsets[rows + 1, None] - starts
        steps = np.arange(min(max_length, int(lengths.max())))
        values = self.values.take(starts + steps, mode="clip")
        return np.where(steps < lengths, values, -1).astype(np.int64)

    def take_rows(self, rows: Ints) -> RaggedArray:
        """Return the array of `rows`."""
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], lengths.cumsum()])
        indices = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return RaggedArray(self.values[indices], offsets)

    def count_values(self, rows: Ints, max_length: int, value_count: int) -> Ints:
        """Count each of `value_count` values among the first `max_length` of `rows`."""
        counts = np.zeros(value_count + 1, np.int64)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = self.pad_rows(rows[start : start + _BLOCK_ROWS], max_length)
            counts += np.bincount(block.ravel() + 1, minlength=value_count + 1)
        return counts[1:]


@dataclass(frozen=True)
class IndexedCorpus:
    documents: RaggedArray
    summaries: RaggedArray
    hashes: NDArray[np.uint64]
    """Of each document's letters and digits, so case and tokenization don't change it."""
    texts: dict[int, Pair]
    """The pairs whose text is kept, by row."""
    has_all_texts: bool
    skipped: list[str]
    """The location of each pair with a blank side."""
    selected_count: int = 0
    """The number of documents that were reduced to selected sentences."""

    def __len__(self) -> int:
        return len(self.hashes)

    def concatenate(self, other: IndexedCorpus) -> IndexedCorpus:
        """Return these pairs, and then those of `other`, which has the same indexer."""
        return IndexedCorpus(
            self.documents.concatenate(other.documents),
            self.summaries.concatenate(other.summaries),
            np.concatenate([self.hashes, other.hashes]),
            self.texts | {len(self) + row: pair for row, pair in other.texts.items()},
            self.has_all_texts and other.has_all_texts,
            self.skipped + other.skipped,
            self.selected_count + other.selected_count,
        )


class CorpusIndexer:
    """Gives each distinct word of one or more corpora an index, under a preprocessing `version`.

    With a WordPiece vocabulary as `pieces`, it indexes each word's pieces.
    """

    def __init__(
        self, version: int = PREPROCESSING_VERSION, pieces: Vocabulary | None = None
    ) -> None:
        self._version = version
        self._splitter = None if pieces is None else WordPieceSplitter(pieces.ids)
        self.words, self.case_counter = list(SPECIALS), CaseCounter()
        self._indices = {word: index for index, word in enumerate(SPECIALS)}
        self._chunks = Memo(self._index_chunk, capacity=1_500_000)

    def is_storable(self, word: str) -> bool:
        """Return whether a model directory may contain `word`."""
        return self._version == 1 or not is_identifier(word)

    def extract_text(self, document: Document) -> str:
        """Return the text of `document` that a model reads, which is what summarizing reads."""
        return document.text if self._version == 1 else Content(document).text

    def _hash_document(self, text: str, indexed: bytes) -> int:
        if self._version == 1:
            key = " ".join(self._to_words(indexed[: _V1_HASHED_WORDS * _INDEX_BYTES]))
        else:
            key = _NOT_HASHED.sub("", unicodedata.normalize("NFC", text).lower())
        return int.from_bytes(hashlib.blake2b(key.encode(errors="replace"), digest_size=8).digest())

    def _index_chunk(self, chunk: str) -> bytes:
        indices = array("i")
        split = split_chunk_treebank if self._version == 1 else split_chunk
        words = [word for word, _, _ in split(chunk)]
        for word in words if self._splitter is None else self._splitter.split_words(words):
            indices.append(self._indices.setdefault(word, len(self.words)))
            if indices[-1] == len(self.words):
                self.words.append(word)
        return indices.tobytes()

    def _index_text(self, text: str, max_words: int) -> bytes:
        chunks = text.split(maxsplit=max_words)[:max_words]
        return b"".join(map(self._chunks.__getitem__, chunks))[: max_words * _INDEX_BYTES]

    def _to_words(self, indexed: bytes) -> list[str]:
        return list(map(self.words.__getitem__, memoryview(indexed).cast("i")))

    def _index_summary(self, text: str, max_words: int) -> bytes:
        sentences = []
        for line in text.splitlines():
            indexed = self._index_text(line, max_words)
            ends = [_INDEX_BYTES * end for end in find_sentence_ends(self._to_words(indexed))]
            sentences += [indexed[start:end] for start, end in pairwise([0, *ends])]
        return _BREAK.join(sentences)[: max_words * _INDEX_BYTES]

    def index_documents(self, documents: Iterable[Document], max_words: int) -> RaggedArray:
        """Index the first `max_words` of each of `documents` that is not blank."""
        values, ends = bytearray(), array("q")
        for text in map(self.extract_text, documents):
            if document := self._index_text(text, max_words):
                values += document
                ends.append(len(values))
        return RaggedArray.from_bytes(values, ends)

    def index_pairs(
        self,
        pairs: Iterable[Pair],
        max_document_words: int,
        max_summary_words: int,
        keep_texts: bool = False,
        select_text: Callable[[Content], str] | None = None,
    ) -> IndexedCorpus:
        """Index the start of each side of `pairs`. With `keep_texts`, keep that text too.

        From version 3, `select_text` first chooses the text of each document.
        """
        texts: dict[int, Pair] = {}
        documents, summaries, skipped = bytearray(), bytearray(), []
        document_ends, summary_ends, hashes = array("q"), array("q"), array("Q")
        lowest_hashes: list[tuple[int, int, Pair]] = []
        selected_count = 0
        for pair in pairs:
            whole_text = pair.document
            if self._version > 1:
                content = Content(parse_text(pair.document, location=pair.location))
                whole_text = content.text
                text = select_text(content) if select_text and self._version > 2 else whole_text
                pair = pair._replace(document=text)
            document = self._index_text(pair.document, max(max_document_words, _V1_HASHED_WORDS))
            summary = self._index_summary(pair.summary, max_summary_words)
            if not document or not summary:
                skipped.append(pair.location)
                continue
            row = len(hashes)
            selected_count += pair.document != whole_text
            hashes.append(self._hash_document(whole_text, document))
            push = heapq.heappush if row < MAX_VALIDATION_PAIRS else heapq.heappushpop
            push(lowest_hashes, (-hashes[-1], -row, pair))
            if keep_texts:
                max_characters = _KEPT_CHARACTERS_PER_WORD * max_document_words
                texts[row] = pair._replace(document=pair.document[:max_characters])
            documents += document
            summaries += summary
            document_ends.append(len(documents))
            summary_ends.append(len(summaries))
            if row < 5000 or row % 16 == 0:
                self.case_counter.add_text(pair.document)
                self.case_counter.add_text(pair.summary)
        return IndexedCorpus(
            RaggedArray.from_bytes(documents, document_ends),
            RaggedArray.from_bytes(summaries, summary_ends),
            np.array(hashes, np.uint64),
            texts | {-row: pair for _, row, pair in lowest_hashes},
            keep_texts,
            skipped,
            selected_count,
        )
