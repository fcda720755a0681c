import pytest

from gistmill.storage.format_v1 import Budget, TrainingProgress
from gistmill.training.schedule import Schedule, record_validation
from support.networks import build_tiny_settings


@pytest.mark.parametrize(
    ("budget", "expected"), [(Budget(steps=40), 60), (Budget(seconds=200), 70), (Budget(), None)]
)
def test_remaining_time_excludes_setup(budget, expected):
    progress = TrainingProgress(step=10, seconds=130, step_seconds=20)
    assert (
        Schedule(build_tiny_settings(), budget, 25).estimate_remaining_seconds(progress) == expected
    )


@pytest.mark.parametrize(("step", "expected"), [(0, 0.1), (9, 1), (80, 1), (90, 0.5)])
def test_learning_rate(step, expected):
    settings = build_tiny_settings(learning_rate=1, warmup_steps=9, cooldown=0.2)
    rate = Schedule(settings, Budget(100), 25).compute_learning_rate(TrainingProgress(step=step))
    assert rate == pytest.approx(expected)


@pytest.mark.parametrize(
    ("losses", "tolerance", "expected_step"),
    [
        ([5, 3, 3.05, 3.1], 0, 1),
        ([5, 3, 3.05, 3.1], 0.03, 2),
        ([3, 3.05], 0.03, 0),
        ([-20, -30, -29.9], 0.03, 1),
    ],
)
def test_tolerance_keeps_later_weights(losses, tolerance, expected_step):
    progress = TrainingProgress()
    for progress.step, loss in enumerate(losses):
        record_validation(progress, loss, 3, tolerance)
    assert (progress.best_step, progress.best_loss) == (expected_step, min(losses))
