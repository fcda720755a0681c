import numpy as np

from support.networks import read_metrics
from support.synthetic import count_exact_matches, generate_copy_pairs
from support.training import train_tiny

UNSEEN_PAIRS = generate_copy_pairs(50, seed=9)


def test_copy_task_accuracy(copy_task_model):
    assert count_exact_matches(copy_task_model, UNSEEN_PAIRS) >= 48


def test_copy_task_requires_the_pointer(tmp_path):
    model = train_tiny(tmp_path, generate_copy_pairs(1500), {"copy": False}, steps=150)
    assert count_exact_matches(model, UNSEEN_PAIRS) == 0


def generate_span_pairs(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        words = ["".join(rng.choice(list("bcdfghjk"), 9)) for _ in range(30)]
        start = rng.integers(15)
        yield " ".join([*words[:start], "take", *words[start:]]), " ".join(words[start:][:12])


def test_trail_learns_to_copy_unknown_spans(tmp_path):
    losses = {}
    for trail in (True, False):
        model = train_tiny(
            tmp_path / str(trail), generate_span_pairs(600), {"trail": trail}, steps=100
        )
        losses[trail] = read_metrics(model.directory)[-1]["valid_loss"]
    assert losses[True] < 0.3 < 0.5 < losses[False]
