import pytest

import gistmill
from gistmill import GistmillError
from support.synthetic import TINY_SETTINGS
from support.training import PAIRS, train_tiny


@pytest.mark.parametrize(("repeat_count", "source_words"), [(1, 120), (4, 400)])
def test_summary_length_selects_the_preset(tmp_path, repeat_count, source_words):
    pairs = [(document * repeat_count, summary * repeat_count) for document, summary in PAIRS]
    assert train_tiny(tmp_path, pairs, steps=1).settings.source_words == source_words


def test_override_precedence(tmp_path):
    config = tmp_path / "c.toml"
    config.write_text("beam = 2\nno_repeat = 5\ncoverage = true\n[topics]\nfrozen = true\n")
    options = {
        "config": config,
        "settings": TINY_SETTINGS | {"no_repeat": "4"},
        "steps": 1,
        "quiet": True,
    }
    settings = gistmill.train(PAIRS, tmp_path / "m", preset="article", **options).settings
    assert (settings.beam, settings.no_repeat, settings.coverage, settings.source_words) == (
        2,
        4,
        True,
        400,
    )
    assert settings.topics.frozen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"covrage": True}}, "Did you mean 'coverage'"),
        ({"settings": {"topics": True}}, "Did you mean 'topics.enabled'"),
        ({"settings": {"reinforce.rougeL": 0}}, "the reward needs"),
        ({"concepts": "absent.tsv"}, "absent.tsv"),
        ({"settings": {"dropout": 1}}, "dropout"),
        ({"settings": {"learning_rate": "nan"}}, "learning_rate"),
        ({"settings": {"attention": "fancy"}}, "attention"),
        ({"preset": "big"}, "Choose from headline"),
        ({"minutes": 1, "steps": 1}, "not both"),
        ({"minutes": -1}, "above 0"),
        ({"steps": 0}, "at least 1"),
        ({"seed": -1}, "seed"),
        ({"config": "absent.toml"}, "absent.toml"),
    ],
)
def test_options_are_validated_before_reading(options, message, tmp_path):
    with pytest.raises(GistmillError, match=message):
        gistmill.train("absent.jsonl", tmp_path, **options)
