from itertools import product

import numpy as np
import pytest
import torch

from gistmill.network.backbones import attention, attention_autograd
from gistmill.network.summarizer import Batch
from support.networks import (
    CONCEPTS,
    THETA,
    build_knowledge_arrays,
    build_tiny_settings,
    create_random_network,
)
from support.reference_network import ReferenceNetwork
from support.synthetic import CONCEPTS_AND_TOPICS
from support.variants import VARIANTS, VOCABULARY_SIZE

UNIFORM_SAMPLE = 0.7
# Ids from VOCABULARY_SIZE up are out of vocabulary. Each summary ends with the end token, 1.
PAIRS = [
    ([3, 4, 20, 5, 4, 20, 21, 4, 6], [4, 20, 21, 7, 2, 5, 4, 20, 1]),
    ([22, 5, 3], [22, 9, 8, 1]),
    ([7], [7, 7, 1]),
]


def build_batch(pairs, settings):
    def pad_rows(rows):
        return torch.nn.utils.rnn.pad_sequence([torch.tensor(r) for r in rows], True, -1)

    source, target = pad_rows([s for s, _ in pairs]), pad_rows([t for _, t in pairs])
    history = torch.nn.functional.pad(target, (3, 0), value=1)
    recent = torch.stack([history[:, 2:-1], history[:, 1:-2], history[:, :-3]], -1)
    countdown = torch.arange(target.shape[1], 0, -1).expand_as(target)

    def to_rows(words):
        return torch.where((words < 0) | (words >= VOCABULARY_SIZE), 0, words)

    generated = torch.where(target < VOCABULARY_SIZE, target, -1)
    knowledge = map(torch.from_numpy, build_knowledge_arrays(source.numpy(), settings))
    instances, concepts, weights, theta = knowledge
    words = to_rows(source), source, to_rows(recent[..., 0]), recent, countdown, generated, target
    samples = torch.full(instances.shape, UNIFORM_SAMPLE)
    return Batch(*words, instances, to_rows(concepts), concepts, weights, samples, theta)


def list_trainable(network):
    return [parameter for parameter in network.parameters() if parameter.requires_grad]


def score_pairs(network, pairs):
    return network(
        build_batch(pairs, network.settings), dict(network.tables), torch.zeros(VOCABULARY_SIZE)
    )


def iterate_reference_steps(network):
    """Yield each target token's (row, step), id, reference distribution and coverage loss."""
    knowledge = {"concepts": CONCEPTS, "theta": THETA, "uniform_sample": UNIFORM_SAMPLE}
    for row, (source, summary) in enumerate(PAIRS):
        steps = ReferenceNetwork(network).iterate_steps(
            source, summary, range(9, 0, -1), **knowledge
        )
        for step, (distribution, coverage_loss) in enumerate(steps):
            yield (row, step), summary[step], distribution, coverage_loss


@pytest.mark.parametrize("overrides", VARIANTS, ids=str)
@pytest.mark.parametrize("is_grad_enabled", [True, False])
def test_forward_matches_the_reference(overrides, is_grad_enabled):
    network = create_random_network(build_tiny_settings(**overrides), VOCABULARY_SIZE, spread=0.3)
    with torch.set_grad_enabled(is_grad_enabled):
        scores = score_pairs(network, PAIRS)
    total_coverage_loss = 0
    for index, token, distribution, coverage_loss in iterate_reference_steps(network):
        assert sum(distribution.values()) == pytest.approx(1)
        expected = np.log(distribution[token])
        assert scores.log_likelihood[index].item() == pytest.approx(expected, abs=2e-4)
        total_coverage_loss += coverage_loss * network.settings.coverage
    assert scores.coverage_loss.sum().item() == pytest.approx(total_coverage_loss, abs=1e-3)
    for row, (_, summary) in enumerate(PAIRS):
        assert not scores.log_likelihood[row, len(summary) :].any()


@pytest.fixture(params=product(["copy", "concept", "topic"], [-100, 100]), ids=str)
def saturated_network(request):
    source, logit = request.param
    network = create_random_network(build_tiny_settings(**CONCEPTS_AND_TOPICS), VOCABULARY_SIZE)
    network.mixture.gates[source].bias.data.fill_(logit)
    return network


def test_saturated_gate_loss_matches_the_reference(saturated_network):
    """A gate costs about 100 nats only at a token whose every source it closes, if there is one."""
    log_likelihood = score_pairs(saturated_network, PAIRS).log_likelihood
    for index, token, distribution, _ in iterate_reference_steps(saturated_network):
        assert log_likelihood[index].item() == pytest.approx(np.log(distribution[token]), abs=1e-3)
    assert 0 < -log_likelihood.sum() < 1e4


def test_saturated_gate_gradients_are_finite(saturated_network):
    (-score_pairs(saturated_network, PAIRS).log_likelihood.sum()).backward()
    assert all(parameter.grad.isfinite().all() for parameter in list_trainable(saturated_network))


@pytest.mark.parametrize("logit", [-100, 100])
def test_saturated_copy_gate_loss_is_not_clamped(logit):
    network = create_random_network(build_tiny_settings(), VOCABULARY_SIZE)
    network.mixture.gates["copy"].bias.data.fill_(logit)
    assert 100 < -score_pairs(network, PAIRS).log_likelihood.sum() < 1e4


def test_extended_vocabulary_is_per_document():
    network = create_random_network(build_tiny_settings(), VOCABULARY_SIZE)
    likelihood = score_pairs(network, [([3, 20], [20]), ([3, 21], [20])]).log_likelihood.exp()
    assert likelihood[0, 0] > 0
    assert likelihood[1, 0] == 0


def test_coverage_loss_counts_only_earlier_steps():
    assert attention.compute_coverage_loss(torch.eye(3)[[0, 1, 0]][None]).tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("overrides", VARIANTS[2:], ids=str)
@pytest.mark.parametrize("block_elements", [1, 300])
def test_custom_gradients_match_autograd(overrides, block_elements, monkeypatch):
    network = create_random_network(build_tiny_settings(**overrides), VOCABULARY_SIZE, spread=0.3)

    def compute_gradients():
        scores = score_pairs(network, PAIRS)
        loss = scores.coverage_loss.sum() - scores.log_likelihood.sum()
        return torch.autograd.grad(loss, list_trainable(network))

    monkeypatch.setattr(attention_autograd, "BLOCK_ELEMENTS", block_elements)
    actual = compute_gradients()
    monkeypatch.setattr(attention, "attach_gradient_buffer", lambda name, memory: {name: memory})
    torch.testing.assert_close(actual, compute_gradients(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("overrides", VARIANTS, ids=str)
def test_mixed_precision_loss(overrides, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # not every CPU has its bf16 LSTM
    network = create_random_network(build_tiny_settings(**overrides), VOCABULARY_SIZE, spread=0.2)
    expected = score_pairs(network, PAIRS).log_likelihood.sum()
    with torch.no_grad(), torch.autocast("cpu"):
        mixed = score_pairs(network, PAIRS).log_likelihood.sum()
    assert mixed.item() == pytest.approx(expected.item(), rel=0.02)


@pytest.mark.parametrize("overrides", VARIANTS, ids=str)
def test_tensors_are_created_on_the_network_device(overrides):
    network = create_random_network(build_tiny_settings(**overrides), VOCABULARY_SIZE).to("meta")
    batch = Batch(*(part.to("meta") for part in build_batch(PAIRS, network.settings)))
    scores = network(batch, dict(network.tables), torch.zeros(VOCABULARY_SIZE, device="meta"))
    scores.log_likelihood.sum().backward()
    assert all(parameter.grad.is_meta for parameter in list_trainable(network))
