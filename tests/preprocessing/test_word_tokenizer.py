"""The word vocabulary, through models trained on it."""

import random

import pytest

import gistmill
from support.synthetic import CONCEPTS_AND_TOPICS, TINY_SETTINGS, generate_copy_pairs


def test_unspaced_script(tmp_path):
    rng = random.Random(0)
    cities = ["".join(rng.sample("東西南北京都山川田島", 2)) for _ in range(500)]
    pairs = [
        (f"{'今日は' * rng.randint(1, 4)}、市長が{city}に行きました。", f"{city}を訪問。")
        for city in cities
    ]
    model = gistmill.train(pairs, tmp_path, settings=TINY_SETTINGS, steps=120, quiet=True)
    assert model.summarize("今日は、市長が東京に行きました。").text == "東京を訪問。"


@pytest.mark.parametrize("invent_names", [False, True])
def test_invent_names(tmp_path, invent_names):
    pairs = [
        (document, f"a trip to {'Peru' if 'Lima' in document else 'town'} is on")
        for document, _ in generate_copy_pairs(600)
    ]
    settings = (
        TINY_SETTINGS
        | CONCEPTS_AND_TOPICS
        | {"invent_names": invent_names, "shortlist": 5 + 20 * invent_names}
    )
    model = gistmill.train(pairs, tmp_path, settings=settings, steps=120, quiet=True)
    summaries = model.summarize_many(document for document, _ in pairs[:60])
    assert any("Peru" in summary.text for summary in summaries) == invent_names
