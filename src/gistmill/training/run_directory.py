"""The output directory of a run: its lock, identity, checkpoint, metrics log and model."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import msgspec
import safetensors
import safetensors.torch

from gistmill.errors import GistmillError
from gistmill.knowledge.topics import TopicModel
from gistmill.network.backbones.base import Tensors
from gistmill.storage import format_v1 as v1
from gistmill.storage.atomic import PARTIAL_SUFFIX, write_bytes, write_json
from gistmill.storage.format_v1 import Budget, RunIdentity, RunRecord, TrainingProgress
from gistmill.storage.locking import hold_lock
from gistmill.storage.model_config import Graph, ModelConfig, StoredModel
from gistmill.storage.model_directory import (
    read_versioned_json,
    report_corruption,
    write_model,
    write_weights,
)
from gistmill.storage.weights import Weights
from gistmill.training.indexed_corpus import PREPROCESSING_VERSION

_LOCK_FILE = ".lock"


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._record_path, self._metrics_path = path / v1.RUN_FILE, path / v1.METRICS_FILE
        self._checkpoint_path, self._manifest_path = (
            path / v1.CHECKPOINT_FILE,
            path / v1.MANIFEST_FILE,
        )

    def _build_overwrite_error(self, contents: str) -> GistmillError:
        return GistmillError(
            f"{self.path} holds {contents}, which gistmill never overwrites. "
            "Choose another output directory."
        )

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the directory. Raises `GistmillError` unless it is new, empty or an idle run's."""
        path, is_new = self.path, not self.path.exists()
        try:
            names = [p.name for p in path.iterdir()] if path.is_dir() else []
        except OSError as error:
            raise GistmillError(f"Can't read {path}: {error.strerror}.") from None
        has_files = any(not name.endswith((_LOCK_FILE, PARTIAL_SUFFIX)) for name in names)
        if has_files and not self._has_record():
            raise self._build_overwrite_error(
                "a model" if self._manifest_path.exists() else "other files"
            )
        with ExitStack() as cleanup, hold_lock(path / _LOCK_FILE):
            cleanup.callback(self._remove_lock_file, is_new)
            for stale_path in path.glob(f".*{PARTIAL_SUFFIX}") if has_files else ():
                stale_path.unlink()  # left by a killed write
            yield

    def _remove_lock_file(self, is_new: bool) -> None:
        """Also remove the directory, if it `is_new` and empty."""
        (self.path / _LOCK_FILE).unlink(missing_ok=True)
        if is_new and not any(self.path.iterdir()):
            self.path.rmdir()

    def _has_record(self) -> bool:
        try:
            read_versioned_json(self._record_path, RunRecord)
        except GistmillError:
            if self._has_weights() and self._record_path.exists():
                raise
            return False
        return True

    def _has_weights(self) -> bool:
        return self._checkpoint_path.exists() or self._manifest_path.exists()

    def read_started_run(self) -> RunRecord | None:
        """Return the record of the run here, or None if no run has saved weights yet."""
        return read_versioned_json(self._record_path, RunRecord) if self._has_weights() else None

    def begin(self, identity: RunIdentity, budget: Budget) -> bool:
        """Start or resume the run `identity`. Returns False if it has finished within `budget`.

        Raises `GistmillError` if the directory holds a different run.
        """
        if (record := self.read_started_run()) is None:
            write_json(
                self._record_path,
                RunRecord(v1.FORMAT_VERSION, identity, None, PREPROCESSING_VERSION),
            )
            return True
        for name in identity.__struct_fields__:
            if getattr(record.identity, name) != getattr(identity, name):
                raise self._build_overwrite_error(
                    f"a model whose run differs in its {name.replace('_', ' ')}"
                )
        if record.finished_within is None and not self._checkpoint_path.exists():
            raise self._build_overwrite_error("a model with no checkpoint to resume from")
        if record.finished_within not in (None, budget):
            raise self._build_overwrite_error("a finished model (to train it further, use --from)")
        return record.finished_within is None

    def load_topics(self, fit: Callable[[], TopicModel] | None) -> TopicModel:
        """Return the run's topics, calling `fit` only once: a timed fit is not repeatable."""
        if fit is not None and not self._has_weights():
            write_bytes(self.path / v1.TOPICS_FILE, fit().to_bytes())
        with report_corruption(self.path / v1.TOPICS_FILE) as path:
            return TopicModel.from_bytes(path.read_bytes())

    def finish(self, budget: Budget) -> None:
        """Record that the run finished within `budget`, and delete its checkpoint."""
        record = read_versioned_json(self._record_path, RunRecord)
        write_json(self._record_path, msgspec.structs.replace(record, finished_within=budget))
        self._checkpoint_path.unlink(missing_ok=True)

    def save_checkpoint(self, tensors: Tensors, progress: TrainingProgress) -> None:
        """Atomically replace the checkpoint with `tensors` and `progress`."""
        progress.log_bytes = self._metrics_path.stat().st_size if self._metrics_path.exists() else 0
        metadata = {"progress": msgspec.json.encode(progress).decode()}
        cpu_tensors = {name: tensor.cpu() for name, tensor in tensors.items()}
        write_bytes(self._checkpoint_path, safetensors.torch.save(cpu_tensors, metadata))

    def restore_checkpoint(self, tensors: Tensors) -> TrainingProgress:
        """Fill `tensors` from any checkpoint, drop later metrics, and return its progress."""
        progress = TrainingProgress()
        if self._checkpoint_path.exists():
            with (
                report_corruption(self._checkpoint_path) as path,
                safetensors.safe_open(path, "pt") as file,
            ):
                progress = msgspec.json.decode(file.metadata()["progress"], type=TrainingProgress)
                for name, tensor in tensors.items():
                    tensor.copy_(file.get_tensor(name))
        with self._metrics_path.open("ab") as log:
            log.truncate(min(progress.log_bytes, log.tell()))
        return progress

    def log_metrics(self, event: str, **values: object) -> None:
        """Append a row of `event` and `values` to the metrics log."""
        try:
            with self._metrics_path.open("ab") as log:
                log.write(msgspec.json.encode({"event": event, **values}) + b"\n")
        except OSError as error:
            raise GistmillError(f"Can't write {self._metrics_path}: {error.strerror}.") from None

    def save_model(self, config: ModelConfig, graphs: dict[str, Graph], weights: Weights) -> None:
        """Write `weights`, and on the first call `config` and `graphs` too."""
        if self._manifest_path.exists():
            write_weights(self.path, weights)
        else:
            write_model(self.path, StoredModel(config, graphs, weights))
