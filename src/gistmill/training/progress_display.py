"""A run's progress bars and log messages."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.status import Status

from gistmill.storage.format_v1 import TrainingProgress
from gistmill.training.schedule import Schedule

_LOG_INTERVAL_SECONDS = 30
_logger = logging.getLogger(__name__)


def format_duration(seconds: float) -> str:
    """Return `seconds` as H:MM:SS."""
    return str(timedelta(seconds=round(seconds)))


def format_progress(
    progress: TrainingProgress, loss: float | None, remaining_seconds: float | None
) -> str:
    """Return a status line with the step, `loss`, the speed and `remaining_seconds`."""
    speed = progress.pair_count / max(progress.step_seconds, 1e-9)
    remaining = "until validation stops improving"
    if remaining_seconds is not None:
        remaining = f"{format_duration(remaining_seconds)} left"
    loss_text = "-" if loss is None else f"{loss:.3f}"
    return f"step {progress.step:,}  loss {loss_text}  {speed:,.0f} pairs/s  {remaining}"


class ProgressDisplay:
    """Draws on a terminal's stderr and logs, unless `quiet` is set."""

    def __init__(self, quiet: bool) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False
        )

    def log(self, *lines: str, level: int = logging.INFO) -> None:
        """Log each of `lines` at `level`."""
        for line in () if self._console.quiet else lines:
            _logger.log(level, "%s", line)

    def show_spinner(self, text: str) -> Status:
        """Return a context manager that shows `text` beside a spinner."""
        return self._console.status(text)

    @contextmanager
    def show_bar(
        self, schedule: Schedule
    ) -> Iterator[Callable[[TrainingProgress, float | None], None]]:
        """Yield a per-step callback that draws a bar or, without a terminal, logs periodically."""
        is_terminal = self._console.is_terminal
        columns = BarColumn(bar_width=20), TextColumn("{task.description}")
        bar = Progress(
            *columns,
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not is_terminal,
        )
        task, last_log_time = bar.add_task("", total=None), time.monotonic()

        def update_bar(progress: TrainingProgress, loss: float | None) -> None:
            nonlocal last_log_time
            used = schedule.compute_used_fraction(progress)
            line = format_progress(progress, loss, schedule.estimate_remaining_seconds(progress))
            if is_terminal:
                bar.update(
                    task, description=line, completed=used, total=None if used is None else 1
                )
            elif time.monotonic() - last_log_time >= _LOG_INTERVAL_SECONDS:
                last_log_time = time.monotonic()
                self.log(line)

        with bar:
            yield update_bar
