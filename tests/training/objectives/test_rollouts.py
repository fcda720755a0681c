import math
from collections import Counter

import numpy as np
import pytest
import torch

from gistmill.network.decoding import ShortlistDecoder
from gistmill.preprocessing.features import EncoderInputs
from gistmill.text.vocabulary import END
from gistmill.training.objectives.rollouts import Rollouts
from support.networks import (
    CONCEPTS,
    THETA,
    build_encoder_inputs,
    build_tiny_settings,
    create_random_network,
)
from support.reference_network import ReferenceNetwork
from support.variants import VARIANTS

SOURCE = [3, 20, 4, 6]
VOCABULARY_SIZE, SAMPLE_COUNT = 12, 4000


@pytest.fixture(params=VARIANTS, ids=str)
def network(request):
    return create_random_network(build_tiny_settings(**request.param), VOCABULARY_SIZE, spread=0.2)


@pytest.fixture
def rollouts(network):
    inputs = build_encoder_inputs(
        np.array([SOURCE]), network.settings, VOCABULARY_SIZE, VOCABULARY_SIZE
    )
    return Rollouts(
        ShortlistDecoder(network, VOCABULARY_SIZE), EncoderInputs(*map(torch.tensor, inputs))
    )


def sample_summaries(rollouts, count):
    return rollouts.sample(torch.tensor([8]), 4, count, torch.Generator().manual_seed(0))


def compute_distributions(network, summary):
    steps = ReferenceNetwork(network).iterate_steps(
        SOURCE, summary, range(9, 0, -1), concepts=CONCEPTS, theta=THETA
    )
    return [distribution for distribution, _ in steps]


def test_first_summary_is_greedy(network, rollouts):
    expected = compute_distributions(network, [END])[0]
    assert sample_summaries(rollouts, 1)[0, 0, 0] == max(expected, key=expected.get)


def test_samples_follow_the_mixture(network, rollouts):
    expected = compute_distributions(network, [END])[0]
    counts = Counter(sample_summaries(rollouts, SAMPLE_COUNT)[0, 1:, 0].tolist())
    assert [counts[i] / SAMPLE_COUNT for i in range(32)] == pytest.approx(
        [expected[i] for i in range(32)], abs=0.025
    )
    assert counts[20] > 0
    assert (counts[30] > 0) == network.settings.concepts.enabled


def test_scores_match_the_reference(network, rollouts):
    summaries = sample_summaries(rollouts, 29)
    scores = rollouts.score(summaries, torch.full((1, 30), 8)).log_likelihood[0]
    for padded_ids, actual in zip(summaries[0].tolist(), scores.tolist(), strict=True):
        ids = [token_id for token_id in padded_ids if token_id >= 0]
        assert END not in ids[:-1]
        steps = zip(compute_distributions(network, ids), ids, strict=True)
        expected = [math.log(step[token_id]) for step, token_id in steps] + [0] * (4 - len(ids))
        assert actual == pytest.approx(expected, abs=1e-3)
