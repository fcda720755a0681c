"""The `guard` setting, through `Model.summarize`."""

from dataclasses import replace
from pathlib import Path

import pytest

import gistmill
from gistmill.config.presets import PRESETS
from gistmill.storage.model_directory import read_model, write_model
from support.synthetic import generate_copy_pairs

FIXTURES = Path(__file__).parents[1] / "fixtures/format1"
COPY_DOCUMENT = generate_copy_pairs(1, seed=3)[0][0]
CONCEPT_DOCUMENT = "So small was, we sued dtsgmmrt, were weather mild."


def load_with_guard(source_directory, output_directory, guard):
    stored = read_model(source_directory)
    settings = stored.config.settings.apply_overrides({"guard": guard})
    write_model(output_directory, stored._replace(config=replace(stored.config, settings=settings)))
    return gistmill.load(output_directory)


@pytest.fixture
def guarded_summary(copy_task_model, tmp_path):
    return load_with_guard(copy_task_model.directory, tmp_path, "clauses").summarize(COPY_DOCUMENT)


def test_guard_repairs_a_word_model(guarded_summary):
    assert "visits" not in guarded_summary.text
    assert "flew to" in guarded_summary.text


def test_words_cover_a_repaired_summary(guarded_summary):
    words = guarded_summary.words
    assert "".join(word.text for word in words) == "".join(guarded_summary.text.split())


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        ("off", "News of a party"),
        ("words", "So small was, we sued dtsgmmrt, were weather mild"),
        ("clauses", CONCEPT_DOCUMENT),
    ],
)
@pytest.mark.parametrize("family", ["t5", "bart"])
def test_guard_on_a_subword_model(tmp_path, family, guard, expected):
    summary = load_with_guard(FIXTURES / family, tmp_path, guard).summarize(CONCEPT_DOCUMENT)
    assert summary.text == expected


@pytest.mark.parametrize("guard", ["words", "clauses"])
@pytest.mark.parametrize("family", ["t5", "bart"])
def test_words_cover_a_repaired_subword_summary(tmp_path, family, guard):
    summary = load_with_guard(FIXTURES / family, tmp_path, guard).summarize(CONCEPT_DOCUMENT)
    assert "dtsgmmrt" in [word.text for word in summary.words]
    assert "".join(word.text for word in summary.words) == "".join(summary.text.split())
    assert all(sum(word.shares.values()) == pytest.approx(1) for word in summary.words)


def test_fine_tuning_inherits_the_bundled_settings(tmp_path):
    model = gistmill.train(
        generate_copy_pairs(60), tmp_path, start_from="headline-fast", steps=1, quiet=True
    )
    assert model.settings == PRESETS["headline"].apply_overrides(
        {"shortlist": 1000, "guard": "words"}
    )
