"""Batches that depend only on the seed and the step, so a resumed run needs no random state."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from gistmill.arrays import Floats, Ints
from gistmill.config.settings import Settings
from gistmill.network.summarizer import Batch
from gistmill.storage.model_config import ModelConfig
from gistmill.training.collation import Collator, Fields, IndexedCollator, TokenizerCollator
from gistmill.training.dataset import Dataset, Split
from gistmill.training.knowledge import FoldedConcepts

MIN_VALIDATION_INTERVAL = 25
_BATCHES_PER_SORT_POOL = 64
_TRAINING_PAIRS_PER_VALIDATION_PAIR = 80
_VALIDATION_BATCH_WORDS = 200


class PairWeights(NamedTuple):
    """A weight per row of each split. Those of `train` have a mean of 1."""

    train: Floats
    valid: Floats


class SampledBatch(NamedTuple):
    """A batch over some `rows` of the token tables: the softmax's candidates, then the rest."""

    batch: Batch
    rows: torch.Tensor
    log_weights: torch.Tensor


def compute_inclusion_probabilities(counts: Ints, expected_count: int) -> Floats:
    """Return each token's probability of joining a sampled softmax of `expected_count`, or all."""
    if not 0 < expected_count < len(counts):
        return np.ones(len(counts))
    weights = (counts + 0.5) ** 0.75
    scale = expected_count / weights.sum()
    for _ in range(20):
        scale *= expected_count / np.minimum(1, scale * weights).sum()
    probabilities: Floats = np.minimum(1, scale * weights)
    return probabilities


class BatchSampler:
    """Chooses each step's pairs. Sampling by `weights` equals a weighted loss in expectation."""

    def __init__(
        self, dataset: Dataset, settings: Settings, seed: int, weights: Floats | None = None
    ) -> None:
        self._dataset, self._batch_size, self._seed, self._weights = (
            dataset,
            settings.batch_size,
            seed,
            weights,
        )
        self._pair_count = len(dataset.train) if weights is None else int(np.count_nonzero(weights))
        self.steps_per_epoch = math.ceil(self._pair_count / settings.batch_size)
        self._cached_epoch: tuple[int, list[Ints]] = (-1, [])

    def _shuffle_epoch(self, epoch: int) -> list[Ints]:
        """Return batches of pairs of similar lengths, in random order."""
        size, rng = self._batch_size, np.random.default_rng([self._seed, 0, epoch])
        order = rng.permutation(self._pair_count)
        if self._weights is not None:
            ends = self._weights.cumsum()
            order = np.searchsorted(ends, (order + 1 - rng.random()) / self._pair_count * ends[-1])
        pools = np.arange(len(order)) // (size * _BATCHES_PER_SORT_POOL)
        documents, summaries = (counts[order] for counts in self._dataset.token_counts)
        order = order[np.lexsort((summaries, (6 * np.log(documents)).astype(int), pools))]
        batches = np.split(order, range(size, len(order), size))
        return [batches[index] for index in rng.permutation(len(batches))]

    def sample_pairs(self, step: int) -> Split:
        """Return the pairs of `step`."""
        epoch, index = divmod(step, self.steps_per_epoch)
        if self._cached_epoch[0] != epoch:
            self._cached_epoch = epoch, self._shuffle_epoch(epoch)
        return self._dataset.train.select(self._cached_epoch[1][index])


class BatchLoader:
    """The training and validation batches of `dataset` for the model `config`."""

    def __init__(
        self,
        dataset: Dataset,
        config: ModelConfig,
        concepts: FoldedConcepts | None,
        seed: int,
        weights: PairWeights | None = None,
    ) -> None:
        settings, self._valid, self._seed = config.settings, dataset.valid, seed
        self.is_weighted = weights is not None
        self.sampler = BatchSampler(dataset, settings, seed, weights and weights.train)
        if config.subwords is None:
            self._collator: Collator = IndexedCollator(dataset, config, concepts)
            self._probabilities = compute_inclusion_probabilities(
                dataset.summary_counts, settings.negatives
            )
        else:
            self._collator = TokenizerCollator(dataset, config, concepts)
            self._probabilities = np.ones(config.token_count)
        self._valid_weights = np.ones(len(dataset.valid)) if weights is None else weights.valid
        indices = np.flatnonzero(self._valid_weights)
        lengths = dataset.valid.compute_lengths(settings)[1][indices] + 1
        word_count = 3_000 if config.transformer else 12_000
        count = max(1, int(np.searchsorted(lengths.cumsum(), word_count)))
        size = max(1, int(_VALIDATION_BATCH_WORDS / lengths[:count].mean()))
        indices = indices[np.argsort(lengths[:count], kind="stable")]
        self._validation_indices = np.split(indices, range(size, count, size))
        max_interval = _TRAINING_PAIRS_PER_VALIDATION_PAIR * count // settings.batch_size
        self.validation_interval = max(
            MIN_VALIDATION_INTERVAL, min(self.sampler.steps_per_epoch, max_interval)
        )

    def build_training_batch(self, step: int) -> SampledBatch:
        """Return the batch of `step`, with a sampled softmax."""
        rng, probabilities = np.random.default_rng([self._seed, 1, step]), self._probabilities
        fields = self._collator.collate(self.sampler.sample_pairs(step), rng)
        # Horvitz-Thompson: a sampled token stands for 1/probability tokens, and a target for one.
        input_only, sampled, target = 1, 2, 3
        roles = np.zeros(len(probabilities) + 1, np.int8)
        for name in ("source_rows", "input_rows", "concept_rows"):
            roles[fields[name]] = input_only
        roles[:-1][rng.random(len(probabilities)) < probabilities] = sampled
        roles[fields["target_rows"]] = target
        candidates = np.flatnonzero(roles[:-1] >= sampled)
        rows = np.concatenate([candidates, np.flatnonzero(roles[:-1] == input_only)])
        log_weights = np.where(roles[candidates] == target, 0, -np.log(probabilities[candidates]))
        local_rows = np.full(len(roles), -1)
        local_rows[rows] = np.arange(len(rows))
        for name in ("source_rows", "input_rows", "target_rows", "concept_rows"):
            fields[name] = local_rows[fields[name]]
        return SampledBatch(
            _to_batch(fields), torch.from_numpy(rows), torch.from_numpy(log_weights).float()
        )

    def iterate_validation_batches(self) -> Iterator[tuple[Batch, torch.Tensor]]:
        """Yield batches over the whole token tables, with their pairs' weights."""
        for indices in self._validation_indices:
            fields = self._collator.collate(self._valid.select(indices), None)
            yield _to_batch(fields), torch.from_numpy(self._valid_weights[indices])


def _to_batch(fields: Fields) -> Batch:
    return Batch(**{name: torch.from_numpy(values) for name, values in fields.items()})
