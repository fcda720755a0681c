import pytest

from gistmill.faithfulness.rules import invents_word


@pytest.mark.parametrize(
    ("source_word", "inflection", "expected"),
    [
        ("debunked", "debunks", False),
        ("debunked", "debunkes", True),
        ("washed", "washes", False),
        ("washed", "washs", True),
        ("confiscated", "confiscateds", True),
        ("modified", "modifies", False),
    ],
)
def test_misspelled_inflection_is_invented(source_word, inflection, expected):
    assert invents_word(["crew", inflection, "it"], ["crew", source_word, "it"], None) is expected
