import itertools
import math

import pytest

from gistmill.config.generation import GenerationOptions
from gistmill.engines.pytorch import TorchEngine
from gistmill.text.vocabulary import BREAK, END, UNK
from support.networks import build_tiny_settings, create_random_network
from support.reference_network import ReferenceNetwork
from support.variants import build_search_batch

VOCABULARY_SIZE = 4  # the specials and one word; larger source ids are out of vocabulary
TARGET_LENGTH = 3


def create_network(spread=0.4, **overrides):
    return create_random_network(build_tiny_settings(**overrides), VOCABULARY_SIZE, spread)


def search_beam(network, source, max_length, width=0):
    batch = build_search_batch(network, source, TARGET_LENGTH, max_length, width)
    return TorchEngine(network, VOCABULARY_SIZE).generate(batch, GenerationOptions())[0].hypotheses


def compute_reference_distributions(network, source, summary):
    countdown = [1 + max(TARGET_LENGTH - step, 0) for step in range(len(summary))]
    steps = ReferenceNetwork(network).iterate_steps(source, summary, countdown)
    return [distribution for distribution, _ in steps]


def score_summary(network, source, summary):
    distributions = compute_reference_distributions(network, source, summary)
    return sum(math.log(p[token]) for p, token in zip(distributions, summary, strict=True))


def has_empty_sentence(ids):
    return (BREAK, BREAK) in itertools.pairwise([BREAK, *ids, BREAK])


@pytest.mark.parametrize("length_penalty", [0, 1])
@pytest.mark.parametrize(
    "overrides", [{}, {"attention": "additive", "coverage": True, "feed_context": True}], ids=str
)
def test_wide_beam_matches_exhaustive_search(overrides, length_penalty):
    network = create_network(0.25, beam=64, no_repeat=0, length_penalty=length_penalty, **overrides)
    source = [3, 5, 3, 5]
    scores = {
        ids: score_summary(network, source, [*ids, END])
        for length in (1, 2, 3)
        for ids in itertools.product([BREAK, 3, 5], repeat=length)
        if not has_empty_sentence(ids)
    }
    expected = sorted(scores, key=lambda ids: -scores[ids] / (len(ids) + 1) ** length_penalty)
    finished = [h for h in search_beam(network, source, 3, width=64) if h.is_finished]
    assert [tuple(hypothesis.extended_ids) for hypothesis in finished] == expected
    for hypothesis, ids in zip(finished, expected, strict=True):
        assert hypothesis.log_probability == pytest.approx(scores[ids], abs=1e-3)


def test_beam_size_one_is_greedy():
    network, source = create_network(beam=1, no_repeat=0), [3, 5, 6, 3]
    ids = search_beam(network, source, 6)[0].extended_ids
    assert ids
    for step, distribution in enumerate(compute_reference_distributions(network, source, ids)):
        banned_ids = {UNK} if step and ids[step - 1] != BREAK else {UNK, END, BREAK}
        assert ids[step] == max(distribution.keys() - banned_ids, key=distribution.get)


@pytest.mark.parametrize(("bias", "length", "is_finished"), [(50, 1, True), (-1000, 7, False)])
def test_extreme_end_token_bias(bias, length, is_finished):
    network = create_network(no_repeat=0, copy=False)
    network.tables["bias"].data[END] = bias
    best = search_beam(network, [3, 5, 3, 3], 7)[0]
    assert (len(best.extended_ids), best.is_finished) == (length, is_finished)


def test_unknown_token_is_never_generated():
    network = create_network()
    network.tables["bias"].data[UNK] = 30
    hypotheses = search_beam(network, [3, UNK, 6, UNK], 7)
    assert hypotheses
    assert all(UNK not in hypothesis.extended_ids for hypothesis in hypotheses)


def test_search_ends_when_every_token_is_banned():
    network = create_network(no_repeat=1, copy=False)
    network.tables["bias"].data[[END, BREAK]] = -1000
    assert [h.extended_ids for h in search_beam(network, [3, 3, 3, 3], 7)] == [[3]]


def test_early_stop():
    network = create_network(0.1, beam=2, no_repeat=0, length_penalty=4)
    network.tables["bias"].data[END] = 1.5
    full = search_beam(network, [3, 5, 3], 30)
    network.settings = network.settings.apply_overrides({"early_stop": True})
    early = search_beam(network, [3, 5, 3], 30)
    assert len(early) <= 3 < len(full)
    assert len(early[0].extended_ids) < len(full[0].extended_ids)
