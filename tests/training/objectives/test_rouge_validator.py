import math

import pytest

from gistmill.training.objectives.base import TrainingContext
from gistmill.training.objectives.rouge_validator import RougeValidator
from gistmill.training.workers import WorkerPool
from support.networks import build_tiny_settings, create_random_network, prepare_dataset
from support.training import CPU, PAIRS, build_config

BASELINE = {"rouge1": 30, "rouge2": 10, "rougeL": 25, "words": 7}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"rougeL": 26}, -22),
        ({"rougeL": 40, "rouge2": 9}, math.inf),
        ({"rougeL": 40, "words": 12}, math.inf),
    ],
    ids=["improvement", "rouge_regression", "length_drift"],
)
def test_validation_loss(monkeypatch, changes, expected):
    metrics, settings = iter([BASELINE, BASELINE | changes]), build_tiny_settings()
    monkeypatch.setattr(RougeValidator, "_compute_metrics", lambda *_: next(metrics))
    dataset = prepare_dataset(PAIRS, settings)
    initial, trained = (create_random_network(settings, 5) for _ in range(2))
    with WorkerPool(CPU, 1, 1) as workers:
        config = build_config(dataset, settings)
        context = TrainingContext(dataset, None, config, {}, initial, workers, 0)
        assert RougeValidator(context, None).validate(trained).loss == expected
