import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gistmill.decoding.constraints import find_banned_ids
from gistmill.text.vocabulary import BREAK, UNK


@given(st.lists(st.integers(3, 6), min_size=1, max_size=14), st.integers(1, 4))
def test_ngram_blocking(history, size):
    ngrams = {tuple(history[i : i + size]) for i in range(len(history) - size + 1)}
    expected = {token for token in range(3, 7) if (*history, token)[-size:] in ngrams}
    assert set(find_banned_ids(np.array([[history]]), size).ravel()) == expected | {UNK}


def test_ngram_with_a_sentence_break_may_repeat():
    history = np.array([[[5, 6, BREAK, 7, 5, 6]]])
    assert set(find_banned_ids(history, 3).ravel()) == {UNK}
