"""The preparation that every rank performs: read the pairs, build concepts and identify the run."""

import math
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from gistmill.corpus.pairs import Pair, read_pairs
from gistmill.corpus.reader import Input
from gistmill.document.content import Content
from gistmill.errors import GistmillError
from gistmill.preprocessing.factory import create_tokenizer
from gistmill.storage.format_v1 import RunIdentity, RunRecord
from gistmill.storage.model_config import ModelConfig
from gistmill.storage.model_directory import read_model
from gistmill.storage.weights import compute_checksum
from gistmill.text.words import tokenize_words
from gistmill.training.dataset import Dataset, build_dataset, split_corpus
from gistmill.training.indexed_corpus import PREPROCESSING_VERSION, CorpusIndexer
from gistmill.training.knowledge import FoldedConcepts
from gistmill.training.long_documents import select_training_text
from gistmill.training.objectives.base import ObjectiveFactory
from gistmill.training.progress_display import ProgressDisplay
from gistmill.training.request import TrainingRequest

_WINDOW_SAMPLE_PAIRS = 200


class PreparedRun(NamedTuple):
    dataset: Dataset
    concepts: FoldedConcepts | None
    config: ModelConfig
    """Without topics, unless they are inherited."""
    identity: RunIdentity
    settings_origin: str


def _read_pairs_until(
    pairs: Iterator[Pair], deadline: float, display: ProgressDisplay
) -> Iterator[Pair]:
    with display.show_spinner("Reading pairs") as spinner:
        for count, pair in enumerate(pairs, 1):
            if time.monotonic() > deadline:
                raise GistmillError(
                    f"The time budget expired while reading pair {count:,}. Increase minutes."
                )
            if count % 1000 == 0:
                spinner.update(f"Reading pairs: {count:,}")
            yield pair


def _create_text_selector(request: TrainingRequest, sample: list[Pair]) -> Callable[[Content], str]:
    """Select for the window of the settings that the summaries of `sample` imply."""
    lengths = [len(tokenize_words(pair.summary).words) for pair in sample]
    max_tokens = request.resolve_settings(lengths or [0])[0].source_words
    tokenizer = create_tokenizer(request.parent.config) if request.parent else None
    return partial(select_training_text, max_tokens=max_tokens, tokenizer=tokenizer)


def _read_dataset(
    request: TrainingRequest,
    factory: ObjectiveFactory,
    version: int,
    deadline: float,
    display: ProgressDisplay,
) -> tuple[Dataset, ModelConfig, str]:
    parent, valid_pairs = request.parent and request.parent.config, request.options.valid
    subwords = parent.subwords if parent else None
    # Until the lengths pick a preset, keep what the longest needs, plus one word to detect a cut.
    longest = request.resolve_settings([math.inf])[0]
    limits = longest.source_words + 1, longest.summary_words + 1, subwords is not None
    has_pieces = parent is not None and parent.has_word_pieces
    indexer = CorpusIndexer(version, parent.vocabulary if parent and has_pieces else None)
    factory.read_inputs(indexer, request)
    sample = list(islice(request.rows, _WINDOW_SAMPLE_PAIRS))
    index_pairs = partial(indexer.index_pairs, select_text=_create_text_selector(request, sample))
    corpus = index_pairs(_read_pairs_until(chain(sample, request.rows), deadline, display), *limits)
    valid = None
    if valid_pairs is not None:
        valid = index_pairs(_read_pairs_until(read_pairs(valid_pairs), deadline, display), *limits)
    splits = split_corpus(corpus, valid, holds_out_more=has_pieces)
    settings, origin = request.resolve_settings(corpus.summaries.lengths)
    if version > 1 and (extra_pairs := factory.create_extra_pairs(request, *splits)):
        corpus = corpus.concatenate(index_pairs(extra_pairs, *limits))
        splits = split_corpus(corpus, valid, holds_out_more=has_pieces)
    inherited = parent.vocabulary if parent else None
    extend = factory.extends_vocabulary
    if version == 1 and factory.has_extracted_inputs:  # that text decides the order of ties
        inherited, extend = read_model(request.output_directory).config.vocabulary, False
    dataset = build_dataset(indexer, *splits, settings, inherited, extend, subwords)
    config = replace(
        parent or ModelConfig(settings=settings, lengths=dataset.lengths),
        settings=settings,
        lengths=dataset.lengths,
        vocabulary=dataset.vocabulary,
        topics=parent.topics if parent and settings.topics.enabled else None,
    )
    return dataset, config, origin


def prepare_training(
    request: TrainingRequest,
    factory: ObjectiveFactory,
    started_run: RunRecord | None,
    display: ProgressDisplay,
) -> PreparedRun:
    """Read the data of `request`. A `started_run` keeps the preprocessing that it began with."""
    options, parent = request.options, request.parent
    version, deadline = (
        PREPROCESSING_VERSION,
        options.start_time + (options.budget.seconds or math.inf),
    )
    if started_run is not None:
        version, deadline = started_run.preprocessing_version, math.inf
        if version == 1:  # such a run may have lowered its parent's guard
            overrides = {"guard": started_run.identity.settings.guard, **request.overrides}
            request = replace(request, overrides=overrides)
    dataset, config, origin = _read_dataset(request, factory, version, deadline, display)
    concepts = None
    if config.settings.concepts.enabled:
        concept_file = None if options.concepts is None else Path(options.concepts)
        encoding = request.pairs.encoding if isinstance(request.pairs, Input) else None
        with display.show_spinner("Finding concepts"):
            concepts = FoldedConcepts(
                dataset, config.settings, concept_file, config.concepts, encoding
            )
    identity = RunIdentity(
        dataset.compute_fingerprint(),
        config.settings,
        options.seed,
        None if parent is None else compute_checksum(parent.weights),
        None if concepts is None else zlib.crc32(concepts.table.to_bytes()),
        factory.describe_run(request),
    )
    if started_run is not None and version == 1 and factory.has_extracted_inputs:
        # Version 1 extracted other text from markup, so its checksums can't be reproduced.
        stored = started_run.identity
        identity = structs.replace(
            identity, data=stored.data, concepts=stored.concepts, purpose=stored.purpose
        )
    config = factory.configure_model(
        replace(config, concepts=concepts.table if concepts else None), request
    )
    return PreparedRun(dataset, concepts, config, identity, origin)
