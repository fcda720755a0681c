"""The mixture of the four sources, in decoding and in attribution."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gistmill.decoding.engine import SOURCES, SearchBatch
from gistmill.engines.pytorch import TorchEngine
from support.networks import (
    CONCEPTS,
    THETA,
    build_encoder_inputs,
    build_tiny_settings,
    create_random_network,
)
from support.reference_network import ReferenceNetwork
from support.synthetic import CONCEPTS_AND_TOPICS
from support.variants import VARIANTS, VOCABULARY_SIZE, build_search_batch, compute_distributions

SOURCE, SUMMARY = [3, 20, 4, 6, 5], [4, 9, 20, 7]
TARGET_LENGTH = 8
MIXTURE_OVERRIDES = st.fixed_dictionaries(
    {
        **dict.fromkeys(
            ["copy", *CONCEPTS_AND_TOPICS, "topics.blend", "topics.in_context"], st.booleans()
        ),
        "concepts.candidates": st.integers(1, 4),
        "concepts.selection": st.sampled_from(["sum", "argmax", "random"]),
    }
)


def compute_next_distribution(network, source, history, shortlist_size=VOCABULARY_SIZE):
    """Return the probability of each extended id after `history`."""
    inputs = build_encoder_inputs(
        np.array([source]), network.settings, shortlist_size, VOCABULARY_SIZE
    )
    inputs = inputs._replace(document_token_ids=np.pad(inputs.document_token_ids, ((0, 0), (0, 1))))
    batch = SearchBatch(inputs, np.array([TARGET_LENGTH]), np.array([TARGET_LENGTH]))
    return compute_distributions(TorchEngine(network, shortlist_size), batch, history)[-1]


def iterate_reference_parts(network):
    steps = ReferenceNetwork(network).iterate_source_parts(
        SOURCE, SUMMARY, range(TARGET_LENGTH + 1, 0, -1), concepts=CONCEPTS, theta=THETA
    )
    return (parts for parts, _ in steps)


@given(
    MIXTURE_OVERRIDES,
    st.lists(st.sampled_from([3, 4, 5, 6, 20, 21]), min_size=1, max_size=8),
    st.sampled_from([0.1, 0.5, 1.5]),
    st.sampled_from([6, VOCABULARY_SIZE]),
    st.integers(0, 1000),
)
def test_distribution_is_normalized(overrides, source, spread, shortlist_size, seed):
    torch.manual_seed(seed)
    network = create_random_network(build_tiny_settings(**overrides), VOCABULARY_SIZE, spread)
    probabilities = compute_next_distribution(network, source, source[:1], shortlist_size)
    assert probabilities.min() >= 0
    assert probabilities.sum() == pytest.approx(1, abs=1e-4)


@pytest.fixture(params=VARIANTS[-3:], ids=str)
def network(request):
    return create_random_network(build_tiny_settings(**request.param), VOCABULARY_SIZE, spread=0.3)


def test_distribution_matches_the_reference(network):
    for step, parts in enumerate(iterate_reference_parts(network)):
        actual = compute_next_distribution(network, SOURCE, SUMMARY[:step])
        assert actual == pytest.approx([sum(parts[i].values()) for i in range(33)], abs=1e-5)


def compute_attribution(network):
    batch = build_search_batch(network, SOURCE, TARGET_LENGTH, TARGET_LENGTH)
    return TorchEngine(network, VOCABULARY_SIZE).explain(batch, SUMMARY)


def test_shares_match_the_reference(network):
    steps = zip(
        SUMMARY, iterate_reference_parts(network), compute_attribution(network).shares, strict=True
    )
    for token, parts, shares in steps:
        expected = np.array([parts[token][name] for name in SOURCES])
        assert shares == pytest.approx(expected / expected.sum(), abs=1e-4)


def test_copy_positions(network):
    assert compute_attribution(network).copy_positions[[0, 2]].tolist() == [2, 1]


def test_top_concept_depends_on_context():
    network = create_random_network(
        build_tiny_settings(**CONCEPTS_AND_TOPICS), VOCABULARY_SIZE, spread=0.5
    )
    network.concept_pointer.log_gamma.data.fill_(3)
    network.mixture.gates["concept"].bias.data.fill_(50)
    top_ids = {
        compute_next_distribution(network, [20], [word]).argmax()
        for word in range(3, VOCABULARY_SIZE)
    }
    assert len(top_ids) > 1
    assert top_ids <= {concept for concept, _ in CONCEPTS[20]}
