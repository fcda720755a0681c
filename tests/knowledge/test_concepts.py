import random

import pytest

import gistmill
from gistmill.knowledge.concepts import load_wordnet
from support.synthetic import (
    CONCEPTS_AND_TOPICS,
    TINY_SETTINGS,
    count_exact_matches,
    generate_concept_pairs,
    generate_topic_pairs,
    generate_word,
)

UNSEEN_PAIRS = generate_concept_pairs(100, seed=1)[0]


def test_concept_task_accuracy(concept_topic_model):
    assert count_exact_matches(concept_topic_model, UNSEEN_PAIRS) >= 95


@pytest.fixture(scope="module")
def pointer_generator(tmp_path_factory):
    """The baseline of `concept_topic_model`: the same pairs, with neither concepts nor topics."""
    pairs = generate_concept_pairs(1000)[0] + generate_topic_pairs(1000)
    options = {"settings": TINY_SETTINGS | {"min_count": 40}, "steps": 400, "quiet": True}
    return gistmill.train(pairs, tmp_path_factory.mktemp("baseline"), **options)


@pytest.mark.parametrize(
    "pairs", [UNSEEN_PAIRS, generate_topic_pairs(100, seed=1)], ids=["concepts", "topics"]
)
def test_pointer_generator_fails_the_task(pointer_generator, pairs):
    assert count_exact_matches(pointer_generator, pairs) < 40


def test_context_selects_the_concept(concept_topic_model):
    lines = [line.split() for line in generate_concept_pairs(100, seed=1)[1]]
    name = next(
        entity[1]
        for entity, group in zip(lines[::2], lines[1::2], strict=True)
        if (entity[0], group[0]) == ("fruit", "company")
    )
    for verb, concept in [("ate", "fruit"), ("sued", "company")]:
        text = f"So the weather was mild, we {verb} {name.title()}, all day long."
        word = concept_topic_model.summarize(text).words[-1]
        assert (word.text, word.origin) == (concept, "concept")
        assert text[slice(*word.source)] == name.title()


def test_out_of_vocabulary_concept(tmp_path):
    rng = random.Random(0)
    names = {generate_word(rng): generate_word(rng) for _ in range(620)}
    (tmp_path / "g.tsv").write_text(
        "".join(f"{concept}\t{name}\t1\n" for name, concept in names.items())
    )
    pairs = [
        (f"we all saw the {name} there today", f"A {concept} seen")
        for name, concept in names.items()
    ]
    options = {"concepts": tmp_path / "g.tsv", "steps": 120, "quiet": True}
    model = gistmill.train(
        pairs[:600], tmp_path / "m", settings=TINY_SETTINGS | CONCEPTS_AND_TOPICS, **options
    )
    assert count_exact_matches(model, pairs[600:]) == 20


@pytest.mark.parametrize(
    ("word", "concept"),
    [("athlete", "contestant"), ("Athletes", "contestants"), ("geese", "birds"), ("oak", "tree")],
)
def test_wordnet_preserves_inflection(word, concept):
    candidates = load_wordnet().get_candidates(word)
    assert concept in [candidate.word for candidate in candidates]
    assert sum(candidate.prior for candidate in candidates) == pytest.approx(1)
