"""Convert pairs to the arrays of a `Batch`, with vocabulary ids as table rows."""

from typing import Any, Protocol

import numpy as np
from numpy.random import Generator

from gistmill.arrays import Bools, Ints
from gistmill.preprocessing.features import (
    PADDING,
    build_empty_concepts,
    compute_countdown,
    gather_recent_ids,
    pad_rows,
)
from gistmill.storage.model_config import ModelConfig
from gistmill.text.vocabulary import END, SPECIALS, UNK
from gistmill.training.dataset import Dataset, Split
from gistmill.training.examples import PairEncoder
from gistmill.training.knowledge import FoldedConcepts

_NO_COUNTDOWN_PROBABILITY = 0.15
_COUNTDOWN_NOISE = 0.12
_HASH_BUCKETS = 4096

type Fields = dict[str, Any]


class Collator(Protocol):
    def collate(self, pairs: Split, rng: Generator | None) -> Fields:
        """Return the fields of a `Batch` for `pairs`. `rng` adds the noise of training."""


class IndexedCollator:
    """Collates word-level pairs straight from their indices, which is faster than a tokenizer."""

    def __init__(
        self, dataset: Dataset, config: ModelConfig, concepts: FoldedConcepts | None
    ) -> None:
        self._ids, self._config, self._concepts = dataset.ids, config, concepts
        rate = config.settings.word_dropout
        self._dropout_rates = np.append(rate / (rate + np.maximum(dataset.word_counts, 1)), 0)
        self._dropout_rates[: len(SPECIALS)] = 0
        if config.topics is not None:
            self._topic_rows = np.array([*config.topics.get_rows(dataset.words), -1])

    def collate(self, pairs: Split, rng: Generator | None) -> Fields:
        settings, topics, count = self._config.settings, self._config.topics, len(pairs)
        source, targets = (
            pairs.pad_documents(settings),
            pairs.pad_summaries(settings.summary_words + 1),
        )
        lengths = (targets >= 0).sum(1)
        targets = np.pad(targets, ((0, 0), (0, 1)), constant_values=PADDING)
        targets[np.arange(count), lengths] = END
        targets = targets[:, : settings.summary_words + 1]  # a truncated summary has no end token
        concepts = build_empty_concepts(count)
        if self._concepts is not None:
            concepts = self._concepts.find_candidates(pairs, source, is_training=rng is not None)
        # An out-of-vocabulary target counts as UNK, unless a pointer can always produce it.
        is_reachable = is_copyable = _is_among(targets, source) & settings.copy
        if settings.concepts.enabled and settings.concepts.selection == "sum":
            is_reachable = is_copyable | _is_among(targets, concepts[2].reshape(count, -1))
        fields = _build_concept_fields(self._config, concepts, rng)

        source_rows, target_rows = self._ids[source], self._ids[targets]
        if rng is not None and settings.copy:
            # Word dropout masks a rare word throughout its pair, so the model must copy it.
            samples, salt = rng.random(_HASH_BUCKETS), rng.integers(_HASH_BUCKETS, size=(count, 1))
            in_source, in_target = (
                samples[(words + salt) % _HASH_BUCKETS] < self._dropout_rates[words]
                for words in (source, targets)
            )
            source_rows[in_source] = target_rows[in_target & is_copyable] = UNK
        has_no_row = (targets < 0) | (is_reachable & (target_rows == UNK))
        return (
            fields
            | _build_decoder_fields(targets, target_rows, lengths, rng)
            | {
                "source_rows": source_rows,
                "source_ids": source,
                "target_rows": np.where(has_no_row, -1, target_rows),
                "theta": topics.infer(self._topic_rows[source])
                if topics
                else np.zeros((count, 0), np.float32),
            }
        )


class TokenizerCollator:
    """Collates through the model's tokenizer, all of whose tokens must be in the shortlist."""

    def __init__(
        self, dataset: Dataset, config: ModelConfig, concepts: FoldedConcepts | None
    ) -> None:
        self._config, self._encoder = config, PairEncoder(dataset, config, concepts)

    def collate(self, pairs: Split, rng: Generator | None) -> Fields:
        inputs, encoded_pairs = self._encoder.encode(pairs, is_training=rng is not None)
        lengths = np.array([len(pair.target_ids) for pair in encoded_pairs])
        targets = pad_rows([pair.target_ids for pair in encoded_pairs], int(lengths.max()), PADDING)
        fields = _build_decoder_fields(targets, targets.clip(UNK), lengths - 1, rng)
        concepts = (
            inputs.instances,
            inputs.concept_ids,
            inputs.concept_extended_ids,
            inputs.concept_weights,
        )
        return (
            fields
            | _build_concept_fields(self._config, concepts, rng)
            | {
                "source_rows": inputs.ids,
                "source_ids": inputs.extended_ids,
                "target_rows": targets,
                "theta": inputs.theta,
            }
        )


def _build_concept_fields(
    config: ModelConfig, concepts: tuple[Any, ...], rng: Generator | None
) -> Fields:
    names = "instances", "concept_rows", "concept_ids", "concept_weights"
    shape = concepts[0].shape
    if rng is not None and config.settings.concepts.selection == "random":
        samples = rng.random(shape, np.float32)
    else:
        samples = np.zeros((shape[0], 0), np.float32)
    return dict(zip(names, concepts, strict=True), uniform_samples=samples)


def _build_decoder_fields(
    targets: Ints, rows: Ints, lengths: Ints, rng: Generator | None
) -> Fields:
    count, steps = len(targets), np.arange(targets.shape[1])
    # With a noisy countdown, the model learns to end its phrase near 0 and not at 0.
    noise = (rng or np.random.default_rng(0)).normal(0, _COUNTDOWN_NOISE, count)
    countdown = compute_countdown(np.rint(lengths * np.exp(noise)).astype(int)[:, None], steps)
    if rng is not None:
        countdown[rng.random(count) < _NO_COUNTDOWN_PROBABILITY] = 0
    return {
        "target_ids": targets,
        "input_rows": np.pad(rows[:, :-1], ((0, 0), (1, 0)), constant_values=END),
        "recent_ids": gather_recent_ids(np.where(targets < 0, END, targets), steps),
        "countdown": countdown,
    }


def _is_among(targets: Ints, words: Ints) -> Bools:
    """Return whether each of `targets` [D, Q] is a non-special word in its row of `words`."""
    matches = words.astype(np.int32)[:, None] == targets.astype(np.int32)[..., None]
    is_among: Bools = matches.any(-1) & (targets >= len(SPECIALS))
    return is_among
