from contextlib import contextmanager

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from gistmill.training.initialization import fork_rng, initialize_network
from gistmill.training.objectives.base import TrainingContext, create_dropout
from gistmill.training.objectives.likelihood import create_likelihood_objective
from gistmill.training.train_state import TrainState
from gistmill.training.workers import WorkerPool
from support.networks import build_tiny_settings, prepare_dataset
from support.training import CPU, PAIRS, build_config

OPTIMIZERS = ["adamw", "adagrad"]


@contextmanager
def create_state(thread_count=1, **overrides):
    settings = build_tiny_settings(min_count=1, negatives=20, dropout=0, **overrides)
    dataset = prepare_dataset(PAIRS, settings)
    config = build_config(dataset, settings)
    with fork_rng(0):
        network = initialize_network(config, dataset, None)
    with WorkerPool(CPU, thread_count, 16) as workers:
        context = TrainingContext(dataset, None, config, {}, network, workers, 0)
        yield TrainState(network, create_likelihood_objective(context), workers, {})


def flatten_weights(network):
    return parameters_to_vector(network.parameters()).detach()


def compute_update(learning_rate=0.01, **options):
    """Return the initial weights, and their change in the first step."""
    with create_state(**options) as state:
        initial = flatten_weights(state.network)
        state.update(0, learning_rate)
    return initial, flatten_weights(state.network) - initial


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_update_is_sparse(optimizer):
    with create_state(optimizer=optimizer) as state:
        table = state.network.tables["embedding"]
        initial = table.clone()
        state.update(0, 0.01)
    changed_rows = (table != initial).any(1).nonzero().flatten().tolist()
    assert set(changed_rows) <= set(state.objective.build_step(0).rows.tolist())
    assert 20 < len(changed_rows) < len(table) / 3


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_update_is_independent_of_thread_count(optimizer):
    tables = []
    for thread_count in (1, 3):
        with create_state(thread_count, optimizer=optimizer) as state:
            state.update(0, 0.01)
        tables.append(state.network.tables["embedding"])
    torch.testing.assert_close(*tables, atol=1e-4, rtol=0)


def test_first_adamw_step_equals_the_learning_rate():
    update = compute_update(0.003, weight_decay=0)[1]
    assert float(update.abs().max()) == pytest.approx(0.003, rel=1e-3)


def test_clip_norm():
    """For a small gradient, Adagrad divides by the root of its initial accumulator, 0.1."""
    update = compute_update(1.0, optimizer="adagrad", clip_norm=0.001, weight_decay=0)[1]
    assert float(update.norm()) == pytest.approx(0.001 / 0.1**0.5, rel=0.01)


def test_weight_decay():
    initial, update = compute_update(weight_decay=0)
    decay, is_updated = compute_update(weight_decay=2)[1] - update, update != 0
    torch.testing.assert_close(decay[is_updated], -0.01 * 2 * initial[is_updated])


def test_averaging():
    """Steps 9 to 16 are 2/3 of the last 75% of 16 steps."""
    with create_state(averaging=0.75) as state:
        for step in range(15):
            state.update(step, 0.01)
        previous = flatten_weights(state.averaged)
        state.update(15, 0.01)
    expected = previous.lerp(flatten_weights(state.network), 2 / 3)
    torch.testing.assert_close(flatten_weights(state.averaged), expected)


def test_coverage_weight():
    def compute_penalty(weight):
        with create_state(coverage=True, coverage_weight=weight) as state, torch.no_grad():
            step = state.objective.build_step(0)
            tables = {name: table[step.rows] for name, table in state.network.tables.items()}
            losses = step.shards[0](state.network, tables)
        return float(losses.total - losses.negative_log_likelihood)

    assert 0 < compute_penalty(5) == pytest.approx(5 * compute_penalty(1), rel=1e-4)


def test_dropout_probability():
    values = create_dropout(0.3, 0, CPU.device)(torch.ones(200, 1, 100))
    assert float((values == 0).float().mean()) == pytest.approx(0.3, abs=0.02)
