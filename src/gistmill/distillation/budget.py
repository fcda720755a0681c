"""Divide a time budget between labelling, training and the report, from measured rates."""

import math
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gistmill.storage.format_v1 import METRICS_FILE
from gistmill.training.api import train

TRIAL_PAIRS = 40
_TRIAL_STEPS = {"cpu": 3, "cuda": 50}
_PLANNED_EPOCHS = 4
_MIN_LABELLING_SHARE, _MAX_LABELLING_SHARE = 1 / 3, 0.85
_UNMEASURED_LABELLING_SHARE = 0.5
_MAX_ROUND_SECONDS, _ROUNDS_PER_BUDGET = 60, 40
_REPORT_SECONDS, _REPORT_SECONDS_PER_DOCUMENT = 5, 0.4

type TextPairs = Sequence[tuple[str, str]]


class TrainingRate(NamedTuple):
    setup_seconds: float
    """The time of a run outside its steps."""
    seconds_per_pair: float

    def estimate_seconds(self, pair_count: int) -> float:
        """Return the duration of a run whose steps cover `pair_count` pairs."""
        return self.setup_seconds + pair_count * self.seconds_per_pair


def measure_training_rate(
    pairs: TextPairs, arguments: Mapping[str, Any], device: str, parent_directory: Path
) -> TrainingRate:
    """Time a few steps of `train` with `arguments` on `pairs`, and discard the model."""
    trial = {"valid": None, "minutes": None, "steps": _TRIAL_STEPS[device], "quiet": True}
    start_time = time.monotonic()
    with tempfile.TemporaryDirectory(dir=parent_directory) as directory:
        train(pairs[:TRIAL_PAIRS], directory, **{**arguments, **trial})
        rows = msgspec.json.Decoder().decode_lines(Path(directory, METRICS_FILE).read_bytes())
    totals = [(row["step_seconds"], row["pairs"]) for row in rows if row["event"] == "validation"]
    # The last interval between validations leaves out a GPU's slow first steps.
    (first_seconds, first_count), (seconds, count) = [(0.0, 0), *totals][-2:]
    setup_seconds = time.monotonic() - start_time - seconds
    return TrainingRate(setup_seconds, (seconds - first_seconds) / (count - first_count))


def estimate_report_seconds(document_count: int, check_seconds: float) -> float:
    """Return the time for two models to summarize `document_count` documents, with the checks."""
    return _REPORT_SECONDS + document_count * (_REPORT_SECONDS_PER_DOCUMENT + 2 * check_seconds)


@dataclass
class TimeBudget:
    """`total_seconds` from `start_time`. `measure_rate` is called at most once."""

    total_seconds: float
    start_time: float
    measure_rate: Callable[[TextPairs], TrainingRate]
    rate: TrainingRate | None = None

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.start_time

    @property
    def round_seconds(self) -> float:
        """The target time between two calls of `allows_labelling`."""
        return min(_MAX_ROUND_SECONDS, self.total_seconds / _ROUNDS_PER_BUDGET)

    def allows_labelling(self, pairs: TextPairs, reserved_seconds: float) -> bool:
        """Return whether `pairs` could still be trained on after `reserved_seconds` more.

        Training gets time for `_PLANNED_EPOCHS`. While labelling has had less than its minimum
        share, one epoch is enough, since new pairs teach more than repeated ones.
        """
        if self.total_seconds == math.inf:
            return True
        if self.rate is None and len(pairs) >= TRIAL_PAIRS:
            self.rate = self.measure_rate(pairs)
        used_seconds = self.elapsed_seconds + reserved_seconds
        share = used_seconds / self.total_seconds
        if self.rate is None:
            return share < _UNMEASURED_LABELLING_SHARE
        epochs = 1 if share < _MIN_LABELLING_SHARE else _PLANNED_EPOCHS
        training_seconds = self.rate.estimate_seconds(epochs * len(pairs))
        return share < _MAX_LABELLING_SHARE and used_seconds + training_seconds < self.total_seconds
