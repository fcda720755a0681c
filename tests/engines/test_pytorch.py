import pytest
import torch

from gistmill.config.generation import GenerationOptions
from gistmill.engines.pytorch import TorchEngine
from gistmill.network.decoding import ShortlistDecoder
from gistmill.preprocessing.features import EncoderInputs
from gistmill.text.vocabulary import BREAK, END, UNK
from gistmill.training.objectives.rollouts import Rollouts
from support.networks import build_tiny_settings, create_random_network
from support.variants import VARIANTS, VOCABULARY_SIZE, build_search_batch

SOURCE, TARGET_LENGTH, MAX_LENGTH = [3, 4, 20, 5, 4, 29, 21, 4, 6], 6, 10


@pytest.mark.parametrize("overrides", VARIANTS, ids=str)
def test_greedy_rollout_matches_beam_size_one(overrides):
    """The search builds the decoder inputs in NumPy, and `Rollouts` builds them in PyTorch."""
    network = create_random_network(build_tiny_settings(no_repeat=0, **overrides), VOCABULARY_SIZE)
    network.tables["bias"].data[[UNK, END, BREAK]] = -1000  # only the search constrains these
    batch = build_search_batch(network, SOURCE, TARGET_LENGTH, MAX_LENGTH)
    (generation,) = TorchEngine(network, VOCABULARY_SIZE).generate(batch, GenerationOptions(beam=1))
    expected = generation.hypotheses[0]

    inputs = EncoderInputs(*map(torch.from_numpy, batch.inputs))
    rollouts = Rollouts(ShortlistDecoder(network, VOCABULARY_SIZE), inputs)
    ids = rollouts.sample(torch.tensor([TARGET_LENGTH]), MAX_LENGTH, 1, torch.Generator())[:, :1]
    assert ids.flatten().tolist() == expected.extended_ids
    log_probability = rollouts.score(ids, torch.tensor([[TARGET_LENGTH]])).log_likelihood.sum()
    assert log_probability.item() == pytest.approx(expected.log_probability, abs=1e-3)
