import errno
import os
import shutil
import subprocess
import time

import pytest

import gistmill
from gistmill import GistmillError
from gistmill.storage.model_directory import read_model
from gistmill.training.run_directory import RunDirectory
from support.commands import build_command
from support.networks import are_weights_equal, read_metrics
from support.synthetic import CONCEPTS_AND_TOPICS, TINY_SETTINGS, generate_topic_pairs, write_pairs
from support.training import (
    PAIRS,
    call_before_step,
    forbid_step,
    interrupt_at_step,
    read_files,
    read_weights,
    train_tiny,
)


@pytest.fixture(scope="module")
def finished_model(tmp_path_factory):
    return train_tiny(tmp_path_factory.mktemp("finished"))


@pytest.fixture(scope="module", params=[3, 37])
def interrupted_run(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("interrupted")
    with interrupt_at_step(request.param):
        train_tiny(directory)
    return directory, request.param


def read_losses(directory):
    return [row["valid_loss"] for row in read_metrics(directory)]


@pytest.mark.parametrize("seed", [0, 1])
def test_seed_determines_the_weights(finished_model, tmp_path, seed):
    weights = read_weights(train_tiny(tmp_path, seed=seed))
    assert are_weights_equal(weights, read_weights(finished_model)) == (seed == 0)


def test_interrupt_saves_a_model(interrupted_run):
    assert gistmill.load(interrupted_run[0]).summarize(PAIRS[0][0]).text


def test_resume_after_interrupt(interrupted_run, finished_model, tmp_path):
    directory, step = interrupted_run
    with forbid_step(step):
        model = train_tiny(shutil.copytree(directory, tmp_path / "model"))
    assert are_weights_equal(read_weights(model), read_weights(finished_model))
    assert read_losses(model.directory) == read_losses(finished_model.directory)


def test_resume_removes_partial_files(interrupted_run, tmp_path):
    directory = shutil.copytree(interrupted_run[0], tmp_path / "model")
    for name in ("weights.safetensors", "checkpoint.safetensors.0123456789abcdef"):
        (directory / f".{name}.partial").write_bytes(b"truncated")
    (directory / "notes.partial").write_text("not a temporary file")
    train_tiny(directory)
    assert [path.name for path in directory.glob("*.partial")] == ["notes.partial"]


def test_resume_with_knowledge_sources(tmp_path):
    pairs, settings = (
        generate_topic_pairs(100, seed=1),
        CONCEPTS_AND_TOPICS | {"concepts.selection": "random"},
    )
    with interrupt_at_step(9):
        train_tiny(tmp_path / "resumed", pairs, settings, steps=20)
    models = (train_tiny(tmp_path / name, pairs, settings, steps=20) for name in ("resumed", "new"))
    assert are_weights_equal(*map(read_weights, models))


def test_full_disk_preserves_the_checkpoint(finished_model, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with (
        call_before_step(40, lambda _: monkeypatch.setattr(os, "fsync", raise_disk_full)),
        pytest.raises(GistmillError, match=r"checkpoint\.safetensors: No space left"),
    ):
        train_tiny(tmp_path)
    monkeypatch.undo()
    assert not list(tmp_path.glob(".*"))
    assert gistmill.load(tmp_path).summarize(PAIRS[0][0]).text
    with forbid_step(24):
        assert are_weights_equal(read_weights(train_tiny(tmp_path)), read_weights(finished_model))


def test_resume_after_sigkill(finished_model, tmp_path):
    directory, settings = tmp_path / "model", TINY_SETTINGS | {"checkpoint_seconds": 0}
    command = build_command(
        "train", write_pairs(tmp_path / "p.jsonl", PAIRS), "--out", directory, "--steps", 60
    )
    command += [f"--set={key}={value}" for key, value in settings.items()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (directory / "model.json").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Resuming at step" in result.stderr
    assert are_weights_equal(read_model(directory).weights, read_weights(finished_model))


def test_finished_run_is_not_repeated(finished_model):
    directory, before = finished_model.directory, read_files(finished_model.directory)
    assert train_tiny(directory).directory == directory
    assert read_files(directory) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": PAIRS[1:]}, "differs in its data"),
        ({"settings": {"beam": 2}}, "differs in its settings"),
        ({"seed": 1}, "differs in its seed"),
        ({"steps": 61}, "finished model"),
    ],
)
def test_model_is_never_overwritten(finished_model, options, message):
    before = read_files(finished_model.directory)
    with pytest.raises(GistmillError, match=message):
        train_tiny(finished_model.directory, **options)
    assert read_files(finished_model.directory) == before


def test_nonempty_directory_is_rejected(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(GistmillError, match="holds other files"):
        train_tiny(tmp_path)


def test_lock_excludes_a_second_run(tmp_path):
    with RunDirectory(tmp_path).lock(), pytest.raises(GistmillError, match="Another run"):
        train_tiny(tmp_path)
