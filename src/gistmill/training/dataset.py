"""The validation split, the vocabulary and the length statistics of a run."""

import hashlib
from dataclasses import dataclass

import numpy as np

from gistmill.arrays import Bools, Ints
from gistmill.config.settings import Settings
from gistmill.corpus.pairs import Pair
from gistmill.errors import GistmillError
from gistmill.storage.format_v1 import LengthStatistics
from gistmill.text.subwords import SubwordVocabulary
from gistmill.text.vocabulary import END, UNK, Vocabulary
from gistmill.text.words import tokenize_words
from gistmill.training.indexed_corpus import MAX_VALIDATION_PAIRS, CorpusIndexer, IndexedCorpus

_VALIDATION_FRACTION = 0.05
_MIN_VALIDATION_PAIRS, _MAX_VALIDATION_FRACTION = 50, 0.15
_LENGTH_BINS = 8
_LENGTH_SAMPLE_PAIRS = 2000


@dataclass(frozen=True)
class Split:
    """Some `rows` of `corpus`."""

    corpus: IndexedCorpus
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def select(self, indices: Ints | Bools | slice) -> Split:
        """Return the split of the rows at `indices`."""
        return Split(self.corpus, self.rows[indices])

    def compute_lengths(self, settings: Settings) -> tuple[Ints, Ints]:
        """Return the lengths in words of the documents and summaries, as `settings` cut them."""
        documents, summaries = (
            side.lengths[self.rows] for side in (self.corpus.documents, self.corpus.summaries)
        )
        return np.minimum(documents, settings.source_words), np.minimum(
            summaries, settings.summary_words
        )

    def pad_documents(self, settings: Settings) -> Ints:
        """Return the word indices [rows, source_words or fewer], padded with -1."""
        return self.corpus.documents.pad_rows(self.rows, settings.source_words)

    def pad_summaries(self, max_length: int) -> Ints:
        """Return the word indices [rows, `max_length` or fewer], padded with -1."""
        return self.corpus.summaries.pad_rows(self.rows, max_length)

    def take_texts(self, settings: Settings, word_count: int) -> list[Pair]:
        """Return the first validation pairs whose documents total about `word_count` words."""
        count = 1 + np.searchsorted(self.compute_lengths(settings)[0].cumsum(), word_count)
        return [self.corpus.texts[row] for row in self.rows[:count].tolist()]


@dataclass(frozen=True)
class Dataset:
    train: Split
    valid: Split
    vocabulary: Vocabulary
    lengths: LengthStatistics
    token_counts: tuple[Ints, Ints]
    """The approximate length in tokens of each training document, and of each summary."""
    summary_counts: Ints
    """How often each vocabulary id is a target."""
    # The rest are by the corpus's word index.
    words: list[str]
    ids: Ints
    """The vocabulary id. An additional last entry serves padding (-1)."""
    word_counts: Ints
    is_storable: Bools

    def compute_fingerprint(self) -> str:
        """Return a hash of the vocabulary and both corpora."""
        digest = hashlib.sha256("\0".join(self.vocabulary.words).encode())
        for split in (self.train, self.valid):
            for side in (split.corpus.documents, split.corpus.summaries):
                digest.update(side.values.data)
                digest.update(side.offsets.data)
        return digest.hexdigest()


def split_corpus(
    corpus: IndexedCorpus, valid: IndexedCorpus | None, holds_out_more: bool = False
) -> tuple[Split, Split]:
    """Return the training split, and the lowest hashes of `valid` or `corpus` for validation.

    If `holds_out_more`, a small corpus gives enough validation pairs to stop on.
    No validation document is trained on. Raises `GistmillError` if either split is empty.
    """
    source = corpus if valid is None else valid
    if not len(corpus) or not len(source):
        kind = "validation" if len(corpus) else "training"
        raise GistmillError(f"There are no {kind} pairs with both a document and a summary.")
    valid_rows = np.argsort(source.hashes, kind="stable")[:MAX_VALIDATION_PAIRS]
    if valid is None:
        count = int((corpus.hashes[valid_rows] < _VALIDATION_FRACTION * 2.0**64).sum())
        if holds_out_more:
            count = max(
                count, min(_MIN_VALIDATION_PAIRS, int(_MAX_VALIDATION_FRACTION * len(corpus)))
            )
        valid_rows = valid_rows[: max(1, count)]
    valid_hashes = corpus.hashes[valid_rows] if valid is None else valid.hashes
    rows = np.flatnonzero(~np.isin(corpus.hashes, valid_hashes))
    if not len(rows):
        raise GistmillError(
            "Every training document is needed for validation. Give more, different documents."
        )
    return Split(corpus, rows), Split(source, valid_rows)


def build_dataset(
    indexer: CorpusIndexer,
    train: Split,
    valid: Split,
    settings: Settings,
    inherited: Vocabulary | None = None,
    extend_vocabulary: bool = True,
    subwords: SubwordVocabulary | None = None,
) -> Dataset:
    """Choose the vocabulary of `train`, which includes every `inherited` word, and measure it."""
    size, corpus = len(indexer.words), train.corpus
    in_summaries = corpus.summaries.count_values(train.rows, settings.summary_words, size)
    counts = in_summaries + corpus.documents.count_values(train.rows, settings.source_words, size)
    is_storable = np.array(list(map(indexer.is_storable, indexer.words)))
    ranked = np.argsort(-(counts + 3 * in_summaries), kind="stable")
    ranked = ranked[(is_storable & (counts >= settings.min_count))[ranked]][: settings.vocabulary]
    ranked = ranked[np.argsort(-in_summaries[ranked], kind="stable")]
    words = [indexer.words[index] for index in ranked.tolist()]
    forms = indexer.case_counter.compute_usual_forms()
    if inherited is not None:
        # The shortlist is a prefix, so the words of the new summaries precede the inherited ones.
        count = int(np.count_nonzero(in_summaries[ranked] > 1))
        words, forms = [*words[:count], *inherited.words, *words[count:]], inherited.forms | forms
    vocabulary = Vocabulary.build(words, forms, settings.invent_names)
    vocabulary = vocabulary if extend_vocabulary or inherited is None else inherited
    ids = np.array([*(vocabulary.ids.get(word, UNK) for word in indexer.words), UNK])
    summary_counts = np.bincount(ids[:-1], in_summaries, len(vocabulary)).astype(np.int64)
    summary_counts[END] = len(train)
    if subwords is None:
        token_counts = sample = train.compute_lengths(settings)
    else:
        token_counts = _estimate_subword_counts(
            train, settings, subwords.analyze_words(indexer.words)[0]
        )
        sample = _sample_subword_counts(train, settings, subwords)
    lengths = _compute_length_statistics(*sample)
    return Dataset(
        train,
        valid,
        vocabulary,
        lengths,
        token_counts,
        summary_counts,
        indexer.words,
        ids,
        counts,
        is_storable,
    )


def _estimate_subword_counts(train: Split, settings: Settings, per_word: Ints) -> tuple[Ints, Ints]:
    documents, summaries = (
        np.add.reduceat(per_word[side.values], side.offsets[:-1])[train.rows]
        for side in (train.corpus.documents, train.corpus.summaries)
    )
    return documents.clip(1, settings.source_words), summaries.clip(1, settings.summary_words)


def _sample_subword_counts(
    train: Split, settings: Settings, subwords: SubwordVocabulary
) -> tuple[Ints, Ints]:
    """Count exactly, with the prompt and each word's case and spacing."""
    documents, summaries, max_tokens = [], [], settings.source_words
    for row in train.rows[:: 1 + len(train) // _LENGTH_SAMPLE_PAIRS].tolist():
        pair = train.corpus.texts[row]
        [(start, end)] = tokenize_words(pair.document, max_tokens).covered_spans
        documents.append(len(subwords.encode_document(pair.document[start:end], max_tokens)[0]))
        summaries.append(len(subwords.encode_summary(pair.summary)))
    return np.array(documents), np.minimum(summaries, settings.summary_words)


def _compute_length_statistics(documents: Ints, summaries: Ints) -> LengthStatistics:
    edges = np.unique(np.quantile(documents, np.arange(1, _LENGTH_BINS) / _LENGTH_BINS))
    bins = np.searchsorted(edges, documents, side="right")
    masks = [bins == index for index in np.unique(bins)]
    means = (
        [round(float(side[mask].mean()), 1) for mask in masks] for side in (documents, summaries)
    )
    return LengthStatistics(int(np.quantile(summaries, 0.05)), *means)
