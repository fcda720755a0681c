import math
import time

import numpy as np
import pytest

from gistmill.network.summarizer import create_network
from gistmill.training.objectives.likelihood import Likelihood
from gistmill.training.request import TrainingOptions
from gistmill.training.run_directory import RunDirectory
from gistmill.training.train_state import TrainState
from gistmill.training.workers import WorkerPool
from support.networks import are_weights_equal, build_batch_loader, prepare_dataset, read_metrics
from support.training import (
    CPU,
    PAIRS,
    call_before_step,
    interrupt_at_step,
    read_weights,
    train_tiny,
)

NO_LEARNING = {"learning_rate": 1e-9, "cooldown": 0}


def test_non_finite_gradient_is_skipped(tmp_path):
    def inject_nan(state):
        register_hook = state.network.backbone.output.register_forward_hook
        hook = register_hook(lambda _, __, output: (hook.remove(), output * math.nan)[1])

    with call_before_step(10, inject_nan):
        model = train_tiny(tmp_path)
    assert [row["step"] for row in read_metrics(tmp_path) if row["event"] == "skipped"] == [11]
    assert all(np.isfinite(value).all() for value in read_weights(model).values())


@pytest.fixture(scope="module")
def overfitted_run(tmp_path_factory):
    """A model trained on random summaries, its pairs, and each validated network by its loss."""
    rng, networks, validate = np.random.default_rng(0), {}, Likelihood.validate
    pairs = [(d, " ".join(rng.choice(list("jklmnopqrstuvwxyz"), 6))) for d, _ in PAIRS[:80]]

    def record_validation(likelihood, network):
        result = validate(likelihood, network)
        networks[result.loss] = network.clone_trainable_weights()
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Likelihood, "validate", record_validation)
        return train_tiny(tmp_path_factory.mktemp("overfitted"), pairs, steps=None), pairs, networks


def test_early_stopping(overfitted_run):
    directory = overfitted_run[0].directory
    losses = [row["valid_loss"] for row in read_metrics(directory)]
    assert min(losses) < losses[-1] - 0.01
    assert "validation stopped improving" in (directory / "README.md").read_text()


def test_best_weights_are_saved(overfitted_run):
    model, _, networks = overfitted_run
    best_loss = min(row["valid_loss"] for row in read_metrics(model.directory))
    assert are_weights_equal(read_weights(model), networks[best_loss].export_weights())


def test_only_quantization_changes_the_saved_loss(overfitted_run):
    model, pairs, networks = overfitted_run
    best_loss, network = min(networks), create_network(model.config, read_weights(model))
    loader = build_batch_loader(prepare_dataset(pairs, model.settings), model.settings)
    with WorkerPool(CPU, 1, 16) as workers:
        validate = Likelihood(loader, workers, 0).validate
        assert validate(network).loss == pytest.approx(best_loss, abs=0.01)
        network.tables["embedding"] = networks[best_loss].tables["embedding"]  # undo int8
        assert validate(network).loss == pytest.approx(best_loss, abs=0.002)


def test_minutes_include_earlier_commands(tmp_path, monkeypatch):
    seconds, update = 0.0, TrainState.update

    def update_in_one_second(*arguments):
        nonlocal seconds
        seconds += 1
        return update(*arguments)

    def set_start_time(options):  # its default holds the real `time.monotonic`
        object.__setattr__(options, "start_time", seconds)

    monkeypatch.setattr(time, "monotonic", lambda: seconds)
    monkeypatch.setattr(TrainingOptions, "__post_init__", set_start_time)
    monkeypatch.setattr(TrainState, "update", update_in_one_second)
    with interrupt_at_step(20):
        train_tiny(tmp_path, steps=None, minutes=1)
    train_tiny(tmp_path, steps=None, minutes=1)
    assert 50 < seconds <= 60


@pytest.mark.parametrize(("overrides", "last_step"), [({}, 100), ({"patience": 1}, 50)])
def test_patience(tmp_path, overrides, last_step):
    train_tiny(tmp_path, settings=NO_LEARNING | overrides, steps=None)
    assert read_metrics(tmp_path)[-1]["step"] == last_step


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [({}, range(1, 6)), ({"checkpoint_seconds": 0, "patience": 1}, range(51, 54))],
)
def test_checkpoint_seconds(tmp_path, monkeypatch, overrides, expected):
    calls = []
    monkeypatch.setattr(RunDirectory, "save_checkpoint", lambda *arguments: calls.append(arguments))
    train_tiny(tmp_path, settings=NO_LEARNING | overrides, steps=None)
    assert len(calls) in expected
