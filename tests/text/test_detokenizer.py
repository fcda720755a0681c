import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistmill.text.alignment import Aligner
from gistmill.text.detokenizer import detokenize_sentence
from gistmill.text.vocabulary import Vocabulary
from gistmill.text.words import tokenize_words

IRREGULAR_TEXT = st.text() | st.text("aAnts'’.\"`-#1, \n(東\u0301\xad\u200b")


def detokenize(summary, source):
    forms = {"nato": "NATO", "police": "police", "bill": "bill"}
    vocabulary = Vocabulary.build(["the", *("x" * n for n in range(1, 70)), *forms], forms)
    return detokenize_sentence(
        tokenize_words(summary).words, Aligner(tokenize_words(source), vocabulary)
    )


@pytest.mark.parametrize(
    ("summary", "source", "expected"),
    [
        ("mcdonald joins nato", "Today McDonald joined.", "McDonald joins NATO"),
        ("iphone sales up", "The iPhone sold.", "iPhone sales up"),
        (", nurses n't paid ,", "Nurses aren't paid.", "Nurses not paid"),
        ("man flees the police", "Police came. The man ran.", "Man flees the police"),
        (
            "meet bill gates and okafor",
            "Bill Gates came. Okafor left.",
            "Meet Bill Gates and Okafor",
        ),
        ("he said `` no '' .", "he said `` no '' -lrb- twice -rrb- .", 'He said "no".'),
        ("it ca n't ( yet ) , ok ?", "it ca n't -lrb- yet -rrb-", "It can't (yet), ok?"),
        ("it costs # 5 , or $ 6", "It costs £5.", "It costs £5, or $6"),
        ("he left , '' she said ( twice", "x", "He left, she said twice"),
        ("the players ' ' big ' day", "x", "The players' 'big' day"),
        ("they can not -- ever", "They cannot—ever.", "They cannot—ever"),
        ("東京で ai を見る。", "昨日、東京でAIを見た。", "東京でAIを見る。"),
        (
            "court jails 周明远 today",
            "A court jailed the trader 周明远 for years.",
            "Court jails 周明远 today",
        ),
        ("firm pays A$40 million", "The firm will pay A$40 million.", "Firm pays A$40 million"),
        ("firm pays US$40", "The firm will pay US$40.", "Firm pays US$40"),
        ("fine of ₹ 45 lakh", "It was fined ₹45 lakh.", "Fine of ₹45 lakh"),
        ("fine of ₹ 45", "It paid ₹3 of 45.", "Fine of ₹45"),
        ("< 5 % waited > 4 hours", "Here < 5% of us waited > 4 hours.", "< 5% waited > 4 hours"),
        ("he joins police academy", "He saw 'Police academy'.", "He joins Police academy"),
        ("he said police came", "He said: 'Police came.'", "He said police came"),
    ],
)
def test_surface_form_is_restored(summary, source, expected):
    assert detokenize(summary, source).text == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [("A$40", "a$ 40"), ("(HK$2.5bn)", "( hk$ 2.5bn )"), ("a $40", "a $ 40"), ("US$4", "us $ 4")],
)
def test_dollar_prefix_is_part_of_the_symbol(text, expected):
    assert " ".join(tokenize_words(text).words) == expected


def test_alignment_prefers_a_contiguous_run():
    tokens = detokenize("red car wins", "A red bus hit a red car.").tokens
    assert [token.source_position for token in tokens] == [5, 6, None]


@given(IRREGULAR_TEXT, IRREGULAR_TEXT)
def test_output_has_no_tokenization_artifacts(summary, source):
    text = detokenize(summary + source, source).text
    assert text == text.strip()
    assert not any(artifact in text for artifact in ("  ", " ,", "``", "\n"))
