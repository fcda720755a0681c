from collections import Counter

import pytest

from gistmill.decoding import sampling
from gistmill.engines.pytorch import TorchEngine
from gistmill.text.vocabulary import BREAK, END, UNK
from support.networks import build_tiny_settings, create_random_network
from support.reference_network import ReferenceNetwork
from support.variants import build_search_batch

VOCABULARY_SIZE, SOURCE = 4, [3, 5, 3, 5]
SAMPLE_COUNT, MAX_LENGTH = 400, 2


@pytest.fixture
def network():
    return create_random_network(build_tiny_settings(), VOCABULARY_SIZE, spread=0.25)


@pytest.fixture
def samples(network, monkeypatch):
    monkeypatch.setattr(sampling, "MIN_P", 0)
    engine = TorchEngine(network, VOCABULARY_SIZE)
    batch = build_search_batch(network, SOURCE, 3, MAX_LENGTH, width=SAMPLE_COUNT)
    return sampling.sample_hypotheses(engine, batch, engine.encode(batch.inputs), SAMPLE_COUNT)[0]


def test_sample_count(samples):
    assert len(samples) == SAMPLE_COUNT


def test_unfinished_samples_have_max_length(samples):
    assert {len(sample.extended_ids) for sample in samples if not sample.is_finished} == {
        MAX_LENGTH
    }


def test_sample_frequencies_match_probabilities(network, samples):
    counts = Counter(tuple(sample.extended_ids) for sample in samples if sample.is_finished)
    for ids in [(3,), (5,), (3, 3), (3, 5), (5, 3), (5, 5)]:
        probability, summary = 1.0, [*ids, END]
        steps = ReferenceNetwork(network).iterate_steps(SOURCE, summary, [4, 3, 2])
        for step, (distribution, _) in enumerate(steps):
            allowed_ids = distribution.keys() - ({UNK} if step else {UNK, END, BREAK})
            probability *= distribution[summary[step]] / sum(map(distribution.get, allowed_ids))
        assert counts[ids] == pytest.approx(SAMPLE_COUNT * probability, abs=1.01)
    assert len(counts) >= 4
