import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gistmill.metrics.splitting import split_words


def list_words(text):
    _, indexes, words = split_words(text.encode())
    return [words[index] for index in indexes]


@settings(max_examples=50)
@given(st.text("aé\xa0 \x01", max_size=60))
def test_words_match_bytes_split(text):
    expected = text.replace("\x01", " ").encode().split()
    assert list_words(text) == [word.decode() for word in expected]


@pytest.mark.parametrize("suffix", ["", "b"])
def test_words_with_a_common_prefix_stay_distinct(suffix):
    words = ["a" * length + suffix for length in range(1, 30)] * 2
    assert list_words(" ".join(words)) == words


def test_repeated_words_are_listed_once():
    words = ["a", "sentence", "summarization", "representativeness"]
    assert sorted(split_words(" ".join(words * 100).encode()).words) == sorted(words)
