import random
from collections import Counter

import pytest

from gistmill import GistmillError
from gistmill.corpus.pairs import read_pairs
from gistmill.text.vocabulary import SPECIALS
from gistmill.training.dataset import split_corpus
from gistmill.training.indexed_corpus import CorpusIndexer
from support.networks import build_tiny_settings, prepare_dataset
from support.synthetic import generate_copy_pairs
from support.training import train_tiny

PAIRS = generate_copy_pairs(400)


def get_validation_documents(pairs):
    settings = build_tiny_settings()
    return {p.document for p in prepare_dataset(pairs, settings).valid.take_texts(settings, 10**6)}


def build_vocabulary(pairs=PAIRS, **overrides):
    return prepare_dataset(pairs, build_tiny_settings(**overrides)).vocabulary


def test_validation_size():
    assert 10 < len(get_validation_documents(PAIRS)) < 35


def test_split_ignores_order_or_case():
    shuffled = [(d.upper(), s) for d, s in random.Random(1).sample(PAIRS, len(PAIRS))]
    assert set(map(str.upper, get_validation_documents(PAIRS))) == get_validation_documents(
        shuffled
    )


def test_split_is_stable_as_the_corpus_grows():
    assert get_validation_documents(PAIRS[:200]) <= get_validation_documents(PAIRS)


def test_duplicates_share_a_split():
    corpus = CorpusIndexer().index_pairs(read_pairs(PAIRS[:100] * 2), 50, 50)
    train, valid = split_corpus(corpus, None)
    assert not set(corpus.hashes[train.rows]) & set(corpus.hashes[valid.rows])


def test_explicit_validation_documents_are_excluded():
    indexer = CorpusIndexer()
    corpora = (indexer.index_pairs(read_pairs(p), 50, 50) for p in (PAIRS[:100] * 2, PAIRS[:10]))
    assert list(map(len, split_corpus(*corpora))) == [180, 10]


@pytest.mark.parametrize(
    ("pairs", "message"), [([], "no training pairs"), (PAIRS[:1], "Give more")]
)
def test_too_few_pairs(tmp_path, pairs, message):
    with pytest.raises(GistmillError, match=message):
        train_tiny(tmp_path / "model", pairs)
    assert not (tmp_path / "model").exists()


def test_vocabulary_limit():
    pairs = [(document, summary.splitlines()[0]) for document, summary in PAIRS]
    assert len(build_vocabulary(pairs, vocabulary=20)) == len(SPECIALS) + 20


@pytest.mark.parametrize("min_count", [1, 3, 4])
def test_min_count(min_count):
    pairs = [(f"word{'x' * n} " * (n % 5 + 1), "end") for n in range(20)]
    dataset = prepare_dataset(pairs, build_tiny_settings(min_count=min_count))
    counts = Counter(word for row in dataset.train.rows for word in " ".join(pairs[row]).split())
    expected = {word for word, count in counts.items() if count >= min_count}
    assert set(dataset.vocabulary.words) - set(SPECIALS) == expected


@pytest.mark.parametrize("invent_names", [False, True])
def test_invent_names(invent_names):
    vocabulary = build_vocabulary(invent_names=invent_names)
    assert (vocabulary.ids["paris"] < vocabulary.generatable_count) == invent_names
