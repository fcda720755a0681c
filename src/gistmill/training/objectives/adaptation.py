"""Distant supervision (concept paper, Eq. 11): weight each pair by closeness to a target domain."""

import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy import sparse, special

from gistmill.arrays import Floats, Ints
from gistmill.config.settings import AdaptSettings
from gistmill.corpus.documents import Texts, read_parsed_documents
from gistmill.corpus.files import get_display_name
from gistmill.corpus.pairs import Pair
from gistmill.corpus.reader import Input
from gistmill.document.content import Content
from gistmill.document.document import Document
from gistmill.errors import GistmillError
from gistmill.inference.model import load
from gistmill.preprocessing.factory import create_tokenizer
from gistmill.storage.model_config import ModelConfig
from gistmill.text.vocabulary import SPECIALS
from gistmill.text.wordpiece import join_pieces
from gistmill.training.batching import PairWeights
from gistmill.training.dataset import Dataset, Split
from gistmill.training.indexed_corpus import CorpusIndexer, RaggedArray
from gistmill.training.objectives.base import Objective, ObjectiveFactory, TrainingContext
from gistmill.training.objectives.likelihood import create_likelihood_objective
from gistmill.training.objectives.pseudo_labels import COMPARED_PAIRS, create_pseudo_labels
from gistmill.training.request import TrainingRequest

_MAX_TARGET_WORDS = 100_000
_BLOCK_ROWS = 16_384
_EXAMPLE_COUNT, _EXAMPLE_WORDS = 3, 20

type DistanceFunction = Callable[[Split], Floats]


def _sum_vectors(texts: RaggedArray, rows: Ints, vectors: Floats) -> Iterator[Floats]:
    """Yield, in blocks of `rows`, the sum of the `vectors` of each text's words."""
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = texts.take_rows(rows[start : start + _BLOCK_ROWS])
        ones, shape = np.ones(len(block.values), np.float32), (len(block.lengths), len(vectors))
        yield sparse.csr_array((ones, block.values, block.offsets), shape) @ vectors


def create_embedding_distance(targets: RaggedArray, vectors: Floats) -> DistanceFunction:
    """Return the mean KL from a summary's softmaxed mean `vectors` to those of `targets`."""
    vectors = np.column_stack([vectors, np.ones(len(vectors), np.float32)])

    def compute_logs(texts: RaggedArray, rows: Ints) -> Iterator[Floats]:
        return (
            special.log_softmax(s[:, :-1] / s[:, -1:], 1)
            for s in _sum_vectors(texts, rows, vectors)
        )

    count = len(targets.lengths)
    mean = (
        sum(block.sum(0, np.float64) for block in compute_logs(targets, np.arange(count))) / count
    )

    def compute_distances(pairs: Split) -> Floats:
        blocks = compute_logs(pairs.corpus.summaries, pairs.rows)
        return np.concatenate([(np.exp(logs) * (logs - mean)).sum(1) for logs in blocks])

    return compute_distances


def create_unigram_distance(targets: RaggedArray, word_counts: Ints) -> DistanceFunction:
    """Return the KL from a pair's words to `targets`, minus that to the corpus's `word_counts`.

    The target distribution is interpolated equally with the corpus's, to smooth missing words.
    """
    corpus = (word_counts + 0.5) / (word_counts + 0.5).sum()
    target = np.bincount(targets.values, minlength=len(corpus)) / len(targets.values)
    table = np.column_stack([-np.log(0.5 + 0.5 * target / corpus), np.ones(len(corpus))]).astype(
        np.float32
    )
    table[: len(SPECIALS), 0] = 0

    def compute_distances(pairs: Split) -> Floats:
        sides = pairs.corpus.documents, pairs.corpus.summaries
        documents, summaries = (
            np.concatenate([*_sum_vectors(s, pairs.rows, table)]) for s in sides
        )
        sums: Floats = documents.astype(np.float64) + summaries
        return sums[:, 0] / sums[:, 1]

    return compute_distances


def compute_pair_weights(train: Floats, valid: Floats, settings: AdaptSettings) -> PairWeights:
    """Return max(0, π - distance), normalized, for the distances of `train` and `valid` pairs.

    Raises `GistmillError` if every training weight is 0.
    """
    pi = np.quantile(train, settings.quantile) if settings.pi is None else settings.pi
    weights = np.maximum(0, pi - train)
    if not weights.any():
        if settings.pi is None:
            raise GistmillError("No pair is closer to these documents than the others are.")
        raise GistmillError(
            f"No pair is within adapt.pi={pi:g} of these documents. The distances run from "
            f"{train.min():.3g} to {train.max():.3g}."
        )
    # If no validation pair is within π, the nearest one represents the domain.
    valid_weights = np.maximum(0, pi - valid) if valid.min() < pi else 1.0 * (valid == valid.min())
    return PairWeights(weights / weights.mean(), valid_weights / weights.mean())


def _describe_weights(weights: Floats) -> str:
    used = weights[weights > 0]
    low, median, high, maximum = np.percentile(used, [10, 50, 90, 100])
    return (
        f"Weights: {len(used):,} pairs ({len(used) / len(weights):.0%}) have one above 0. Their "
        f"median is {median:.2f}, the middle 80% run from {low:.2f} to {high:.2f}, and the largest "
        f"is {maximum:.2f}. They are worth {used.sum() ** 2 / (used**2).sum():,.0f} equal pairs."
    )


def _format_extremes(dataset: Dataset, distances: Floats, weights: Floats) -> Iterator[str]:
    order = np.argsort(distances, kind="stable")
    for title, indices in (
        ("Most", order[:_EXAMPLE_COUNT]),
        ("Least", order[::-1][:_EXAMPLE_COUNT]),
    ):
        yield f"{title} relevant:"
        summaries = dataset.train.select(indices).pad_summaries(_EXAMPLE_WORDS).tolist()
        for weight, summary in zip(weights[indices], summaries, strict=True):
            words = join_pieces([dataset.words[index] for index in summary if index >= 0])
            yield f"  {weight:5.2f}  {' '.join(filter(str.isprintable, words))}"


def _list_file_names(documents: Texts) -> list[str]:
    data = documents.data if isinstance(documents, Input) else documents
    items = [Path(data)] if isinstance(data, str | os.PathLike) else data
    paths = (
        [Path(p) for p in items if isinstance(p, os.PathLike)] if isinstance(items, list) else []
    )
    return [get_display_name(Path(*path.parts[-2:])).lstrip("/") for path in paths]


class AdaptationFactory(ObjectiveFactory):
    """Adapts to the domain of `documents`."""

    def __init__(self, documents: Texts) -> None:
        self._documents = documents
        self._texts_to_label: list[str] = []
        self._facts: list[str] = []

    def read_inputs(self, indexer: CorpusIndexer, request: TrainingRequest) -> None:
        is_lstm = request.parent is not None and request.parent.config.transformer is None
        label_count = request.resolve_settings()[0].adapt.labels * is_lstm
        self._indexer = indexer

        def iterate_documents() -> Iterator[Document]:
            for document in read_parsed_documents(self._documents):
                self.has_extracted_inputs |= document.is_extracted
                if len(self._texts_to_label) < label_count:
                    self._texts_to_label.append(Content(document).text)
                yield document

        self._targets = indexer.index_documents(iterate_documents(), _MAX_TARGET_WORDS)
        if not (count := len(self._targets.lengths)):
            raise GistmillError("There are no documents to adapt to.")
        names, indices = _list_file_names(self._documents), self._targets.values[:_MAX_TARGET_WORDS]
        words = "\0".join(map(indexer.words.__getitem__, indices.tolist()))
        self._name = f"{count:,} document{'s' * (count > 1)}"
        self._name += f" of {', '.join(names[:3])}{' and others' * (len(names) > 3)}" * bool(names)
        self._name += f" (checksum {zlib.crc32(words.encode(errors='replace')):08x})"

    def create_extra_pairs(
        self, request: TrainingRequest, train: Split, valid: Split
    ) -> list[Pair]:
        if not self._texts_to_label or request.parent_name is None:
            return []
        max_length, size = request.resolve_settings()[0].source_words, len(self._indexer.words)
        word_counts = train.corpus.documents.count_values(train.rows, max_length, size)
        distances = create_unigram_distance(self._targets, word_counts)(valid)
        rows = valid.rows[np.argsort(distances, kind="stable")[:COMPARED_PAIRS]].tolist()
        pairs, description = create_pseudo_labels(
            load(request.parent_name), self._texts_to_label, [valid.corpus.texts[r] for r in rows]
        )
        self._facts.append(description)
        return pairs

    def describe_run(self, request: TrainingRequest) -> str:
        return f"Adapted to {self._name}"

    def configure_model(self, config: ModelConfig, request: TrainingRequest) -> ModelConfig:
        adapted_to = tuple(dict.fromkeys([*config.adapted_to, self._name]))
        return replace(config, lengths=request.inherit_lengths(config), adapted_to=adapted_to)

    def create_objective(self, context: TrainingContext) -> Objective:
        dataset, network, settings = context.dataset, context.network, context.config.settings.adapt
        if settings.distance == "embeddings":
            ids = create_tokenizer(context.config).find_first_token_ids(dataset.vocabulary.words)
            vectors = network.embed(dict(network.tables), torch.from_numpy(ids)).detach().numpy()
            compute_distances = create_embedding_distance(self._targets, vectors[dataset.ids[:-1]])
        else:
            compute_distances = create_unigram_distance(self._targets, dataset.word_counts)
        distances = compute_distances(dataset.train)
        weights = compute_pair_weights(distances, compute_distances(dataset.valid), settings)
        return replace(
            create_likelihood_objective(context, weights),
            rate_factor=settings.rate,
            facts=[*self._facts, _describe_weights(weights.train)],
            examples=list(_format_extremes(dataset, distances, weights.train)),
        )
