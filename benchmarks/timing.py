"""Measure the time, memory and throughput of calls, commands and training runs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gistmill

GISTMILL_COMMAND = [sys.executable, "-m", "gistmill"]


class CommandResult(NamedTuple):
    seconds: float
    peak_megabytes: float
    lines: list[str]


def measure_seconds(function: Callable[..., object], *arguments: object) -> float:
    """Return the wall-clock time of `function(*arguments)`."""
    start_time = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start_time


def run_command(command: Iterable[object], environment: Mapping[str, str] | None = None) -> str:
    """Return the stdout of `command` under additional `environment` variables. Exits on failure."""
    variables = {**os.environ, **(environment or {})}
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, env=variables)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def measure_command(command: Iterable[object]) -> CommandResult:
    """Run `command` under GNU time, since `getrusage` would include this process's memory."""
    with tempfile.NamedTemporaryFile("r") as peak_file:
        start_time = time.perf_counter()
        output = run_command(
            ["/usr/bin/time", "-f", "%M", "-o", peak_file.name, *command],
            {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"},  # for OpenNMT-py's checkpoints
        )
        seconds = time.perf_counter() - start_time
        return CommandResult(seconds, int(peak_file.read()) * 1024 / 1e6, output.splitlines())


def write_documents(path: Path, texts: Iterable[str]) -> Path:
    """Write `texts` to `path` as the JSON Lines input of a timed command, and return `path`."""
    path.write_text("".join(json.dumps({"document": text}) + "\n" for text in texts))
    return path


def measure_documents_per_second(model: gistmill.Model, documents: list[str]) -> float:
    """Return the throughput of the loaded `model` on `documents`."""
    return len(documents) / measure_seconds(lambda: list(model.summarize_many(documents)))


def read_validations(model_directory: Path) -> list[dict[str, Any]]:
    """Return the validation rows of the metrics log in `model_directory`."""
    rows = map(json.loads, (model_directory / "metrics.jsonl").read_text().splitlines())
    return [row for row in rows if row["event"] == "validation"]


def read_pairs_per_second(model_directory: Path) -> float:
    """Return the throughput of the training steps of the run in `model_directory`."""
    last = read_validations(model_directory)[-1]
    return float(last["pairs"] / last["step_seconds"])
