"""The learning rate schedule and the stopping rule."""

import math

from gistmill.config.settings import Settings
from gistmill.storage.format_v1 import Budget, TrainingProgress

_MIN_IMPROVEMENT = 0.002


def record_validation(
    progress: TrainingProgress, loss: float, patience: int, tolerance: float = 0
) -> bool:
    """Update `progress` with a validation `loss`, and return whether to keep its weights.

    Later weights are kept within a fraction `tolerance` of the lowest loss, unless that is the
    starting model's, or is not a likelihood.
    """
    best_loss = math.inf if progress.best_loss is None else progress.best_loss
    has_improved = loss < best_loss - _MIN_IMPROVEMENT
    progress.stale_validation_count = 0 if has_improved else progress.stale_validation_count + 1
    if progress.stale_validation_count >= patience and progress.plateau_step is None:
        progress.plateau_step = progress.step
    is_tolerated = progress.best_step > 0 and best_loss < loss < (1 + tolerance) * best_loss
    if is_kept := loss < best_loss or is_tolerated:
        progress.best_loss, progress.best_step = min(loss, best_loss), progress.step
    return is_kept


class Schedule:
    """Warmup, a constant rate, and a linear cooldown at the end of `budget` or on a plateau."""

    def __init__(self, settings: Settings, budget: Budget, validation_interval: int) -> None:
        self._settings, self.budget, self.validation_interval = (
            settings,
            budget,
            validation_interval,
        )
        self._plateau_steps = math.ceil(settings.cooldown * settings.patience * validation_interval)

    def compute_used_fraction(self, progress: TrainingProgress) -> float | None:
        """Return the fraction of the budget that `progress` has used, or None without one."""
        steps, seconds = self.budget
        if steps is not None:
            return progress.step / steps
        if seconds is not None:
            return progress.seconds / seconds if seconds > 0 else 1.0
        return None

    def estimate_remaining_seconds(self, progress: TrainingProgress) -> float | None:
        """Return the time until the budget ends at the speed of `progress`, or None."""
        steps, seconds = self.budget
        if steps is not None:
            return progress.step_seconds * (steps / max(1, progress.step) - 1)
        return None if seconds is None else max(0.0, seconds - progress.seconds)

    def get_stop_reason(self, progress: TrainingProgress) -> str | None:
        """Return why the run ends at `progress`, or None if it continues."""
        if (self.compute_used_fraction(progress) or 0) >= 1:
            return "the budget was spent"
        plateau_step = progress.plateau_step
        if plateau_step is not None and progress.step >= plateau_step + self._plateau_steps:
            return "validation stopped improving"
        return None

    def compute_learning_rate(self, progress: TrainingProgress) -> float:
        """Return the learning rate of the next step of `progress`."""
        settings, used = self._settings, self.compute_used_fraction(progress)
        factors = [1.0, (progress.step + 1) / (settings.warmup_steps + 1)]
        if settings.cooldown and used is not None:
            factors.append((1 - used) / settings.cooldown)
        if settings.cooldown and progress.plateau_step is not None:
            factors.append(1 - (progress.step - progress.plateau_step) / self._plateau_steps)
        return settings.learning_rate * min(factors)
