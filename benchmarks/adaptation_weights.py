"""Time the adaptation weights of a million indexed pairs against 10,000 documents, by distance."""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np

from gistmill.config.presets import PRESETS
from gistmill.corpus.pairs import read_pairs
from gistmill.document.parsing import parse_text
from gistmill.training.dataset import Split, build_dataset, split_corpus
from gistmill.training.indexed_corpus import CorpusIndexer
from gistmill.training.objectives.adaptation import (
    compute_pair_weights,
    create_embedding_distance,
    create_unigram_distance,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="10,000 or more, which are repeated")
    args = parser.parse_args()
    indexer, settings = CorpusIndexer(), PRESETS["article"]
    documents = (parse_text(pair.document) for pair in islice(read_pairs(args.pairs), 10_000))
    targets = indexer.index_documents(documents, settings.source_words)
    corpus = indexer.index_pairs(
        read_pairs(args.pairs), settings.source_words, settings.summary_words
    )
    dataset = build_dataset(indexer, *split_corpus(corpus, None), settings)
    train = Split(corpus, np.resize(dataset.train.rows, 1_000_000))
    shape = len(dataset.vocabulary), settings.embedding_size
    embeddings = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    factories = {
        "words": lambda: create_unigram_distance(targets, dataset.word_counts),
        "embeddings": lambda: create_embedding_distance(targets, embeddings[dataset.ids[:-1]]),
    }
    for name, create_distance in factories.items():
        start_time = time.perf_counter()
        distance = create_distance()
        compute_pair_weights(distance(train), distance(dataset.valid), settings.adapt)
        print(f"{name}: {time.perf_counter() - start_time:.1f} s")


if __name__ == "__main__":
    main()
