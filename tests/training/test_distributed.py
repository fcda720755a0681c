"""Training under `torchrun`, with two CPU processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from gistmill.storage.model_directory import read_model
from gistmill.storage.weights import dequantize_weights
from support.networks import are_weights_equal, read_metrics
from support.synthetic import CONCEPTS_AND_TOPICS, TINY_SETTINGS, generate_copy_pairs, write_pairs

SETTINGS = (
    TINY_SETTINGS | CONCEPTS_AND_TOPICS | {"negatives": 20, "min_count": 1, "checkpoint_seconds": 0}
)
TRAINING_SCRIPT = """
import json, sys, gistmill
pairs, out, settings = sys.argv[1:]
options = {"settings": json.loads(settings), "quiet": True}
model = gistmill.train(pairs, f"{out}/train", steps=20, **options)
gistmill.reinforce(model, pairs, f"{out}/reinforce", steps=3, **options)
gistmill.adapt(model, pairs, f"{out}/adapt", to=["It was mild in Lima."], steps=3, **options)
"""


def build_torchrun_command(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    return [*map(str, [*launcher, "--master-addr", "127.0.0.1", "--master-port", port, *arguments])]


def build_cpu_environment(threads):
    overrides = {"OMP_NUM_THREADS": str(threads), "CUDA_VISIBLE_DEVICES": ""}
    return os.environ | overrides | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """With 305 pairs to train on, an epoch's last batch has one, so a process has none."""
    directory = tmp_path_factory.mktemp("distributed")
    pairs, script = (
        write_pairs(directory / "pairs.jsonl", generate_copy_pairs(329)),
        directory / "script.py",
    )
    script.write_text(TRAINING_SCRIPT)
    settings = json.dumps(SETTINGS)
    subprocess.run(
        build_torchrun_command(script, pairs, directory / "two", settings),
        env=build_cpu_environment(1),
        check=True,
    )
    subprocess.run(
        [sys.executable, script, pairs, directory / "one", settings],
        env=build_cpu_environment(2),
        check=True,
    )
    assert "- 305 training pairs" in (directory / "two/train/README.md").read_text()
    return directory


@pytest.mark.parametrize("objective", ["train", "reinforce", "adapt"])
def test_two_processes_match_two_threads(runs, objective):
    one, two = (runs / name / objective for name in ("one", "two"))
    assert read_metrics(two)[-1]["train_loss"] == pytest.approx(
        read_metrics(one)[-1]["train_loss"], rel=1e-4
    )
    assert read_metrics(two)[-1]["pairs"] == read_metrics(one)[-1]["pairs"]
    expected = dequantize_weights(read_model(one).weights)
    for name, value in dequantize_weights(read_model(two).weights).items():
        np.testing.assert_allclose(value, expected[name], atol=0.01 * np.abs(value).max() + 1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers through /proc")
def test_resume_after_killed_worker(runs):
    out, assignments = runs / "killed", (f"--set={key}={value}" for key, value in SETTINGS.items())
    arguments = (
        "-m",
        "gistmill",
        "train",
        runs / "pairs.jsonl",
        "--out",
        out,
        "--steps",
        20,
        *assignments,
    )
    with subprocess.Popen(
        build_torchrun_command(*arguments), env=build_cpu_environment(1), stderr=subprocess.DEVNULL
    ) as launcher:
        while not (out / "checkpoint.safetensors").exists():
            assert launcher.poll() is None
            time.sleep(0.002)
        workers = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
        os.kill(int(workers[-1]), signal.SIGKILL)
        assert launcher.wait(60)
    result = subprocess.run(
        build_torchrun_command(*arguments),
        env=build_cpu_environment(1),
        capture_output=True,
        text=True,
    )
    assert result.stderr.count("Resuming at step") == 1, result.stderr
    assert are_weights_equal(read_model(out).weights, read_model(runs / "two/train").weights)
