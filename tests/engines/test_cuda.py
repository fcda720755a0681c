"""The GPU path. Where there is a GPU, every other test that trains uses it too."""

import pytest
import torch

import gistmill
from support.synthetic import (
    TINY_SETTINGS,
    count_exact_matches,
    generate_concept_pairs,
    generate_copy_pairs,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_gpu_trained_model_accuracy(copy_task_model, device):
    model = gistmill.load(copy_task_model.directory, device=device)
    assert count_exact_matches(model, generate_copy_pairs(50, seed=1)) >= 45


def test_attribution_matches_the_cpu(concept_topic_model):
    on_gpu = gistmill.load(concept_topic_model.directory, device="cuda", exact=True)
    on_cpu = gistmill.load(concept_topic_model.directory, exact=True)
    for document, _ in generate_concept_pairs(10, seed=1)[0]:
        words = zip(*(m.summarize(document).words for m in (on_gpu, on_cpu)), strict=True)
        for actual, expected in words:
            assert (actual.text, actual.source) == (expected.text, expected.source)
            assert actual.shares == pytest.approx(expected.shares, abs=0.01)


@pytest.mark.parametrize("overrides", [{"coverage": True}, {"attention": "additive"}])
def test_network_variant_learns_on_the_gpu(tmp_path, overrides):
    model = gistmill.train(
        generate_copy_pairs(1500),
        tmp_path,
        settings=TINY_SETTINGS | overrides,
        steps=400,
        quiet=True,
    )
    assert count_exact_matches(model, generate_copy_pairs(50, seed=1)) >= 40
