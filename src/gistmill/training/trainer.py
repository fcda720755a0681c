"""The training loop: update, validate, keep the best weights, checkpoint and stop."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gistmill.errors import GistmillError
from gistmill.storage.weights import Weights
from gistmill.training.progress_display import ProgressDisplay, format_duration
from gistmill.training.run_directory import RunDirectory
from gistmill.training.schedule import Schedule, record_validation
from gistmill.training.train_state import TrainState

_MAX_CONSECUTIVE_SKIPS = 50
_STOP, _INTERRUPT = -1, -2
"""Rank 0 broadcasts one of these in place of a step number."""


@contextmanager
def _defer_interrupt() -> Iterator[threading.Event]:
    """Yield an event that SIGINT or SIGTERM sets. A second signal has its usual effect."""
    event = threading.Event()
    is_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM) if is_main_thread}

    def restore_handlers() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def handle_signal(*_: object) -> None:
        event.set()
        restore_handlers()

    for number in handlers:
        signal.signal(number, handle_signal)
    try:
        yield event
    finally:
        restore_handlers()


def run_follower(state: TrainState) -> None:
    """Apply each update that rank 0 broadcasts to `state`. Rank 0 handles interrupts."""
    state.distributed.broadcast_tensors(state.get_tensors().values())
    with _defer_interrupt():
        while (message := state.distributed.broadcast_values(0, 0))[0] >= 0:
            state.update(int(message[0]), message[1])
    if message[0] == _INTERRUPT:
        raise KeyboardInterrupt


class Trainer:
    """Runs on rank 0. `save_model` stores weights, and `start_time` is the command's."""

    def __init__(
        self,
        state: TrainState,
        schedule: Schedule,
        directory: RunDirectory,
        save_model: Callable[[Weights], None],
        display: ProgressDisplay,
        start_time: float,
    ) -> None:
        self._state, self._schedule, self._directory = state, schedule, directory
        self._save_model, self._display = save_model, display
        self._best = state.averaged.clone_trainable_weights()
        best_tensors = {f"best/{k}": v for k, v in self._best.get_trainable_weights().items()}
        self._tensors = state.get_tensors() | best_tensors
        self.progress = directory.restore_checkpoint(self._tensors)
        self._start_time = start_time - self.progress.seconds
        self._smoothed_loss: float | None = None
        self._skip_count = 0

    def run(self, validate_first: bool) -> str:
        """Train to the end, and return why it ended. If `validate_first`, step 0 can be the best.

        An interrupt saves the run and raises `KeyboardInterrupt`. Raises `GistmillError` if the
        budget expires during setup or the run diverges.
        """
        progress, schedule, state = self.progress, self._schedule, self._state
        state.distributed.broadcast_tensors(state.get_tensors().values())
        with _defer_interrupt() as interrupt, self._display.show_bar(schedule) as update_bar:
            if progress.step:
                self._display.log(f"Resuming at step {progress.step:,}.")
            elif validate_first:
                self._validate()
            checkpoint_time = self._update_clock()
            while not (reason := schedule.get_stop_reason(progress)):
                if interrupt.is_set():
                    state.distributed.broadcast_values(_INTERRUPT, 0)
                    self._save_interrupted()
                    raise KeyboardInterrupt
                self._run_step()
                if progress.step % schedule.validation_interval == 0 and self._validate():
                    self._save_best()
                    checkpoint_time = self._update_clock()
                if self._update_clock() - checkpoint_time >= state.settings.checkpoint_seconds:
                    self._save_checkpoint()
                    if progress.best_loss is None:
                        self._save_model(state.averaged.export_weights())
                    checkpoint_time = self._update_clock()
                update_bar(progress, self._smoothed_loss)
            state.distributed.broadcast_values(_STOP, 0)
            self._finish()
        return reason

    def _finish(self) -> None:
        progress = self.progress
        if not progress.step:
            raise GistmillError(
                f"The time budget expired during setup ({progress.seconds:.0f} s), before step 1. "
                "Increase minutes."
            )
        if progress.step % self._schedule.validation_interval:
            self._validate()
        if progress.best_loss is None:
            raise GistmillError("The validation loss is not finite. Lower learning_rate.")
        self._save_best()

    def _update_clock(self) -> float:
        self.progress.seconds = time.monotonic() - self._start_time
        return self.progress.seconds

    def _run_step(self) -> None:
        progress, start_time = self.progress, time.monotonic()
        learning_rate = self._schedule.compute_learning_rate(progress)
        self._state.distributed.broadcast_values(progress.step, learning_rate)
        loss, pair_count = self._state.update(progress.step, learning_rate)
        progress.step += 1
        progress.pair_count += pair_count
        progress.step_seconds += time.monotonic() - start_time
        if math.isfinite(loss):
            previous = loss if self._smoothed_loss is None else self._smoothed_loss
            self._smoothed_loss = previous + max(0.02, 1 / progress.step) * (loss - previous)
            self._skip_count = 0
            return
        self._skip_count += 1
        self._directory.log_metrics(
            "skipped", step=progress.step, why="the gradient was not finite"
        )
        if self._skip_count >= _MAX_CONSECUTIVE_SKIPS:
            raise GistmillError(
                f"{self._skip_count} gradients in a row were not finite. Lower learning_rate."
            )

    def _validate(self) -> bool:
        """Log a validation, and return whether its weights are the new best."""
        progress, state = self.progress, self._state
        loss, metrics = state.objective.validator.validate(state.averaged)
        patience, tolerance = state.settings.patience, state.settings.loss_tolerance
        if is_best := record_validation(progress, loss, patience, tolerance):
            latest = state.averaged.get_trainable_weights()
            for name, value in self._best.get_trainable_weights().items():
                value.copy_(latest[name])
        self._directory.log_metrics(
            "validation",
            step=progress.step,
            pairs=progress.pair_count,
            seconds=round(self._update_clock(), 2),
            step_seconds=round(progress.step_seconds, 3),
            train_loss=self._smoothed_loss,
            **metrics,
            best=is_best,
        )
        result = state.objective.validator.describe_loss(loss) + "  (best)" * is_best
        self._display.log(f"{format_duration(progress.seconds)}  step {progress.step:,}  {result}")
        return is_best

    def _save_checkpoint(self) -> None:
        self._update_clock()
        self._directory.save_checkpoint(self._tensors, self.progress)

    def _save_best(self) -> None:
        self._save_checkpoint()
        self._save_model(self._best.export_weights())

    def _save_interrupted(self) -> None:
        """Save the best available model, without changing how the run continues when resumed."""
        self._save_checkpoint()
        best_loss, latest = self.progress.best_loss, self._state.averaged
        is_best = (
            best_loss is None or self._state.objective.validator.validate(latest).loss < best_loss
        )
        self._save_model((latest if is_best else self._best).export_weights())
        self._display.log(
            f"Stopped at step {self.progress.step:,}. The model in {self._directory.path} is "
            "usable, and the same command resumes training."
        )
