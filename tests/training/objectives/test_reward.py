import pytest

from gistmill.training.objectives.reward import SampledSummary, compute_rewards
from support.networks import build_tiny_settings
from support.nli import save_constant_checker

REFERENCE = ["storm", "hits", "coast", "in", "<unk>", "peru"]


def compute_reward(text, is_finished=True, **overrides):
    sample = SampledSummary(text.split(), is_finished, 5, REFERENCE, [])
    return compute_rewards([sample], build_tiny_settings(no_repeat=2, **overrides))[0]


def test_reward_is_rouge_l():
    assert compute_reward("storm hits coast") == pytest.approx(0.75)


def test_unfinished_summary_has_no_reward():
    assert compute_reward("storm hits coast", is_finished=False) == 0


@pytest.mark.parametrize(
    ("metric", "f1"), [("rouge1", 3 / 4), ("rouge2", 1 / 3), ("rougeL", 1 / 2)]
)
def test_metric_weight(metric, f1):
    weights = {"rouge1": 1, "rouge2": 1, "rougeL": 1, metric: 5}
    expected = (3 / 4 + 1 / 3 + 1 / 2 + 4 * f1) / 7
    assert compute_reward("coast storm hits", reinforce=weights) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "storm hits coast in",
        "storm hits coast in .",
        "storm hits storm hits coast in peru",
        "storm hits coast in in peru",
        "storm hits coast <unk> <unk> <unk> peru",
        "storm hits coast a the to for and on at by in peru",
    ],
)
def test_degenerate_summary_is_penalized(text):
    assert compute_reward("storm hits coast") > compute_reward(text) > 0


def test_support_weight(monkeypatch, tmp_path):
    monkeypatch.setenv("GISTMILL_CHECKER", str(save_constant_checker(tmp_path, (0.2, 0.4, 0.4))))
    document = ["storm", "hits", "coast", ".", "nobody", "is", "hurt", "."]
    samples = [
        SampledSummary(text.split(), True, 5, REFERENCE, document)
        for text in ("storm hits coast", "storm hits peru", "")
    ]
    rewards = compute_rewards(samples, build_tiny_settings(reinforce={"support": 3}))
    assert rewards == pytest.approx([(0.75 + 3 * 1) / 4, (0.75 + 3 * 0.5) / 4, 0])
