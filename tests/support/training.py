"""Short training runs, and hooks into their steps."""

import signal
from contextlib import contextmanager

import pytest
import torch

import gistmill
from gistmill.storage.model_config import ModelConfig
from gistmill.storage.model_directory import read_model
from gistmill.training.distributed import DistributedContext
from gistmill.training.train_state import TrainState
from support.synthetic import TINY_SETTINGS, generate_copy_pairs

PAIRS = generate_copy_pairs(300)
CPU = DistributedContext(torch.device("cpu"))


def train_tiny(output_directory, pairs=PAIRS, settings=None, **options):
    options = {"steps": 60, "quiet": True, "settings": TINY_SETTINGS | (settings or {})} | options
    return gistmill.train(pairs, output_directory, **options)


def build_config(dataset, settings):
    return ModelConfig(settings=settings, lengths=dataset.lengths, vocabulary=dataset.vocabulary)


def read_weights(model):
    return read_model(model.directory).weights


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@contextmanager
def call_before_step(step_index, callback):
    """Call `callback` with the `TrainState` before the update of `step_index`."""
    update = TrainState.update

    def patched_update(state, step, learning_rate):
        if step == step_index:
            callback(state)
        return update(state, step, learning_rate)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TrainState, "update", patched_update)
        yield


@contextmanager
def interrupt_at_step(step):
    """Raise SIGINT at `step`, and expect the run to end with `KeyboardInterrupt`."""
    with (
        call_before_step(step, lambda _: signal.raise_signal(signal.SIGINT)),
        pytest.raises(KeyboardInterrupt),
    ):
        yield


def forbid_step(step):
    """Fail if a resumed run repeats `step`."""
    return call_before_step(step, lambda _: pytest.fail(f"the run repeated step {step}"))
