"""Tiny networks with random weights, and their inputs."""

import json

import numpy as np
import torch

from gistmill.config.settings import Settings
from gistmill.corpus.pairs import read_pairs
from gistmill.network.backbones.lstm import LstmBackbone
from gistmill.network.summarizer import Summarizer
from gistmill.preprocessing.features import ConceptLookup, EncoderInputs
from gistmill.storage.model_config import ModelConfig
from gistmill.training.batching import BatchLoader
from gistmill.training.dataset import build_dataset, split_corpus
from gistmill.training.indexed_corpus import CorpusIndexer
from support.synthetic import TINY_SETTINGS

CONCEPTS = {
    3: [(8, 0.5), (9, 0.2), (30, 0.1)],
    4: [(9, 0.3), (5, 0.3)],
    5: [(3, 0.05)],
    20: [(30, 0.6), (7, 0.3), (4, 0.1)],
}
"""Each token's candidate concepts and their weights."""
THETA = np.array([0.1, 0.6, 0.05, 0.25])


def build_tiny_settings(**overrides):
    return Settings().apply_overrides(TINY_SETTINGS | overrides)


def build_knowledge_arrays(ids, settings):
    """For `ids` [D, S]: instances [D, M], their `CONCEPTS` and weights [D, k, M], and `THETA`."""
    count = settings.concepts.candidates
    table = np.zeros((2, max(CONCEPTS) + 1, count))
    for token_id, candidates in CONCEPTS.items():
        table[:, token_id, : len(candidates[:count])] = np.transpose(candidates[:count])
    lookup = ConceptLookup(table[0].astype(int), table[1])
    positions, is_instance, concepts, weights = lookup.find_candidates(
        ids * np.isin(ids, [*CONCEPTS])
    )
    instances = np.where(is_instance, np.take_along_axis(ids, positions, 1), -2)
    return instances, concepts, weights, np.tile(THETA, (len(ids), 1)).astype(np.float32)


def build_encoder_inputs(ids, settings, shortlist_size, vocabulary_size):
    """Return inputs for `ids` [D, S], padded with -1. A token's extended id equals its id."""
    instances, concepts, weights, theta = build_knowledge_arrays(ids, settings)
    extra = np.arange(shortlist_size, max(32, ids.shape[1] + shortlist_size))
    known_ids, extra_ids, concept_ids = (
        np.where((values < 0) | (values >= vocabulary_size), 0, values)
        for values in (ids, np.tile(extra, (len(ids), 1)), concepts)
    )
    return EncoderInputs(
        known_ids, ids, extra_ids, instances, concept_ids, concepts, weights, theta
    )


def build_batch_loader(dataset, settings):
    config = ModelConfig(settings=settings, lengths=dataset.lengths, vocabulary=dataset.vocabulary)
    return BatchLoader(dataset, config, None, 0)


def create_random_network(settings, vocabulary_size, spread=0.4):
    """Return an LSTM network in which even the zero-initialized weights are random."""
    network = Summarizer(settings, vocabulary_size, LstmBackbone(settings))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.normal_(0, spread)
        if settings.topics.enabled:
            network.tables["topical"].copy_(torch.arange(vocabulary_size) > 3)
    return network


def prepare_dataset(pairs, settings, subwords=None):
    indexer = CorpusIndexer()
    corpus = indexer.index_pairs(read_pairs(pairs), 500, 500)
    return build_dataset(indexer, *split_corpus(corpus, None), settings, subwords=subwords)


def are_weights_equal(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[k], second[k]) for k in first)


def read_metrics(model_directory):
    lines = (model_directory / "metrics.jsonl").read_text().splitlines()
    return list(map(json.loads, lines))
