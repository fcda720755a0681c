import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistmill.text.vocabulary import BREAK_WORD
from gistmill.text.wordpiece import JOINER, WordPieceSplitter, join_pieces
from gistmill.text.words import tokenize_words
from support.student import VOCABULARY

SPLITTER = WordPieceSplitter(VOCABULARY.ids)


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("following", "follow +ing"),
        ("café", "café"),
        ("cafés", "café +s"),
        ("3,0", "3 +,+ 0"),
        ("u.s.", "u +.+ s +."),
        ("-3", "-+ 3"),
        ("москва", "москва"),
    ],
)
def test_split_word(word, expected):
    assert SPLITTER.split_word(word) == tuple(expected.replace("+", JOINER).split(" "))


@given(st.text() | st.text("abé3,.-'$₹周 \n"))
def test_pieces_give_the_words_back(text):
    words = tokenize_words(text).words
    assert join_pieces(SPLITTER.split_words(words)) == words


def test_no_piece_joins_a_sentence_break():
    pieces = ["-" + JOINER, BREAK_WORD, JOINER + "ing"]
    assert join_pieces(pieces) == ["-", BREAK_WORD, "ing"]
