import pytest

from gistmill.metrics.lead import choose_lead


@pytest.mark.parametrize(
    ("protocol", "words", "expected"),
    [
        ("gigaword", 1, "Dr. Li came home today. She slept all"),
        (
            "duc2004",
            1,
            "Dr. Li came home today. She slept all night long. Then she woke up. That wa",
        ),
        ("cnndm", 1, "Dr. Li came home today.\nShe slept all night long.\nThen she woke up."),
        (None, 3, "Dr. Li came"),
    ],
)
def test_lead_length_follows_the_protocol(protocol, words, expected):
    document = "Dr. Li came home today. She slept all\nnight long. Then she woke up. That was it."
    assert choose_lead(protocol, [document], ["word " * words]).summarize(document) == expected


def test_long_references_select_a_sentence_baseline():
    assert choose_lead(None, ["One two three four five. " * 20], ["w " * 30]) == (6, "sentences")


def test_unspaced_scripts_count_characters():
    assert choose_lead(None, [], ["東京へ"]).summarize("市長が東京に行く") == "市長が"
