import pytest

import gistmill
from gistmill.config.presets import PRESETS
from support.networks import read_metrics
from support.training import PAIRS, call_before_step


@pytest.mark.parametrize(
    ("name", "overrides", "baseline_name"),
    [
        ("concept-pointer", {"copy": False, "concepts.enabled": False}, "seq2seq"),
        ("tag", {"topics.enabled": False}, "pointer-generator"),
    ],
)
def test_paper_baseline_is_an_ablation(name, overrides, baseline_name):
    assert PRESETS[name].apply_overrides(overrides) == PRESETS[baseline_name]


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_improves_on_its_initial_loss(preset, tmp_path):
    initial_losses = []

    def record_loss(state):
        initial_losses.append(state.objective.validator.validate(state.network).loss)

    # The papers' pointers learn at once. A warmup, or a model without a pointer, takes longer.
    steps = 30 if PRESETS[preset].warmup_steps or not PRESETS[preset].copy else 6
    with call_before_step(0, record_loss):
        model = gistmill.train(PAIRS[:40], tmp_path, preset=preset, steps=steps, quiet=True)
    assert model.settings == PRESETS[preset]
    assert read_metrics(tmp_path)[-1]["valid_loss"] < min(5, 0.95 * initial_losses[0])
    assert model.summarize(PAIRS[0][0]).text
