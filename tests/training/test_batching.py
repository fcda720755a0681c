import numpy as np
import pytest
import torch

from gistmill.text.vocabulary import END, UNK
from gistmill.training.batching import BatchSampler
from support.networks import (
    build_batch_loader,
    build_tiny_settings,
    create_random_network,
    prepare_dataset,
)
from support.synthetic import generate_copy_pairs
from support.training import PAIRS


def build_epoch(**overrides):
    """Return a dataset, and the sampled batches of its first epoch."""
    settings = build_tiny_settings(**overrides)
    dataset = prepare_dataset(PAIRS, settings)
    loader = build_batch_loader(dataset, settings)
    return dataset, list(map(loader.build_training_batch, range(loader.sampler.steps_per_epoch)))


def test_sampled_softmax_estimates_the_full_softmax():
    settings = build_tiny_settings(
        min_count=1, negatives=150, word_dropout=0, copy=False, countdown=False
    )
    dataset = prepare_dataset(generate_copy_pairs(600), settings)
    size, loader = len(dataset.vocabulary), build_batch_loader(dataset, settings)
    network = create_random_network(settings, size, spread=0.15).requires_grad_(False)
    tables, errors = dict(network.tables), []
    for batch, rows, log_weights in map(loader.build_training_batch, range(20)):
        assert len(log_weights) < size / 3
        sampled = network(batch, {k: v[rows] for k, v in tables.items()}, log_weights)
        full_batch = batch._replace(
            source_rows=rows[batch.source_rows],
            input_rows=rows[batch.input_rows],
            target_rows=rows[batch.target_rows],
        )
        full = network(full_batch, tables, torch.zeros(size))
        errors.append((sampled.log_likelihood - full.log_likelihood).mean())
    assert abs(np.mean(errors)) < 0.04


def test_zero_negatives_is_the_full_softmax():
    dataset, batches = build_epoch(min_count=1, negatives=0)
    assert batches[0].log_weights.tolist() == [0] * len(dataset.vocabulary)


def test_epoch_has_each_pair_once():
    dataset, batches = build_epoch(summary_words=4)
    names = torch.cat([batch.target_ids[:, 0] for batch, *_ in batches]).tolist()
    assert len(set(names)) == len(names) == len(dataset.train)


def test_truncated_summary_has_no_end_token():
    targets = torch.cat([batch.target_ids for batch, *_ in build_epoch(summary_words=4)[1]])
    assert targets.shape[1] == 4 + 1
    assert END not in targets


def test_source_words():
    assert {batch.source_ids.shape[1] for batch, *_ in build_epoch(source_words=9)[1]} == {9}


def test_batch_size():
    sizes = sorted(len(batch.source_ids) for batch, *_ in build_epoch(batch_size=5)[1])
    assert set(sizes[1:]) == {5}


@pytest.mark.parametrize("strength", [0, 2, 6])
def test_word_dropout(strength):
    """Each name occurs twice, and is masked with probability strength / (strength + 2)."""
    batches = build_epoch(min_count=1, word_dropout=strength)[1]
    is_masked = torch.cat([rows[batch.input_rows[:, 1]] == UNK for batch, rows, _ in batches])
    assert float(is_masked.float().mean()) == pytest.approx(strength / (strength + 2), rel=0.15)


def test_sampling_is_proportional_to_weights():
    settings = build_tiny_settings()
    dataset = prepare_dataset(PAIRS[:64], settings)
    weights = np.arange(len(dataset.train)) % 4.0
    sampler = BatchSampler(dataset, settings, 0, weights)
    rows = np.concatenate(
        [sampler.sample_pairs(step).rows for step in range(400 * sampler.steps_per_epoch)]
    )
    frequencies = np.bincount(rows, minlength=64)[dataset.train.rows] / len(rows)
    assert frequencies == pytest.approx(weights / weights.sum(), rel=0.2)
