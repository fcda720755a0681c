"""The output directory of `distill`: the model, and one subdirectory with the run's own files."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from gistmill.distillation.budget import TextPairs, TrainingRate
from gistmill.distillation.labelling import LabelStatistics
from gistmill.errors import GistmillError
from gistmill.storage.atomic import write_bytes, write_json
from gistmill.storage.format_v1 import MANIFEST_FILE, METRICS_FILE
from gistmill.storage.locking import hold_lock
from gistmill.storage.model_card import copy_model_card
from gistmill.storage.model_directory import read_model, report_corruption, write_model
from gistmill.training.run_directory import RunDirectory


class RunState(msgspec.Struct):
    """What a repeated command needs to resume. The field names are stored."""

    identity: dict[str, str] = {}
    """A hash of each argument that decides the model, by name."""
    stage: Literal["labelling", "training", "reporting", "finished"] = "labelling"
    budget: tuple[float | None, int | None] = (None, None)
    """The minutes and the steps."""
    max_records: int | None = None
    """How much of the input was read, if the budget cut the reading short."""
    labelling_seconds: float = 0.0
    """Summed over every command of the run, including reading and loading."""
    report_seconds: float = 0.0
    training_rate: TrainingRate | None = None
    teacher: str = ""
    prompt: str = ""
    statistics: LabelStatistics = msgspec.field(default_factory=LabelStatistics)


def write_pairs(path: Path, pairs: TextPairs) -> None:
    """Write `pairs` atomically, as JSON Lines that `train` reads."""
    rows = [{"document": document, "summary": summary} for document, summary in pairs]
    write_bytes(path, msgspec.json.Encoder().encode_lines(rows))


class DistillationDirectory:
    """The files of a run into `path`. The label cache is in `cache`, if that is given."""

    def __init__(self, path: Path, cache: Path | None) -> None:
        self.path, self.work = path, path / "distillation"
        self.cache, self.training = cache or self.work / "cache", self.work / "training"
        self.pairs, self.held_out = self.work / "pairs.jsonl", self.work / "held-out.jsonl"
        self._state_path = self.work / "state.json"

    def build_overwrite_error(self, contents: str) -> GistmillError:
        """Return the error for a directory that holds `contents`."""
        hint = f", with --cache {self.cache} to reuse the labels" * self.cache.exists()
        return GistmillError(
            f"{self.path} holds {contents}, which gistmill never overwrites. "
            f"Choose another output directory{hint}."
        )

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the directory. Raises `GistmillError` unless it is new, empty or an idle run's."""
        if self.path.is_dir() and not self._state_path.exists():
            own_paths = self.work.resolve(), self.cache.resolve()
            has_files = any(path.resolve() not in own_paths for path in self.path.iterdir())
            if has_files or self.pairs.exists() or self.training.exists():
                has_model = (self.path / MANIFEST_FILE).exists()
                raise self.build_overwrite_error("a model" if has_model else "other files")
        with hold_lock(self.work / ".lock"):
            yield

    def read_state(self) -> RunState:
        """Return the stored state. A run that has no weights yet may still label more."""
        if not self._state_path.exists():
            return RunState()
        with report_corruption(self._state_path) as path:
            state = msgspec.json.decode(path.read_bytes(), type=RunState)
        if state.stage == "training" and RunDirectory(self.training).read_started_run() is None:
            state.stage = "labelling"
        return state

    def write_state(self, state: RunState) -> None:
        """Replace the stored state atomically."""
        write_json(self._state_path, state)

    def publish_model(self, state: RunState, card_sections: Mapping[str, Sequence[str]]) -> None:
        """Move the trained model into `path` with `card_sections`, and finish `state`."""
        copy_model_card(self.training, self.path, card_sections)
        write_bytes(self.path / METRICS_FILE, (self.training / METRICS_FILE).read_bytes())
        write_model(self.path, read_model(self.training))
        state.stage = "finished"
        self.write_state(state)
        shutil.rmtree(self.training)
