import pytest

from gistmill.faithfulness.quotations import find_unattributed_quotations
from gistmill.text.words import tokenize_words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"It is poison.|They lie.|Avoid it," it says.|Police came.', [0, 1]),
        ('Lee said: "It is poison.|They lie.|Avoid it."|Police came.', [1, 2]),
        ("Lee said: 'It is poison.|The doctors' union lies.|Avoid it.'|Police came.", [1, 2]),
        ("“It is poison.|“They lie.|Avoid it,” Lee said.|Police came.", [0, 1]),
        ('"It is poison," Lee said.|"They lie."|Police came.', []),
        ('"It is poison," Lee said.|Police came.|"They lie," Kim said.', []),
        ('The 6" pipe burst.|Water rose.|The 8" pipe held.', []),
        ("The players' bus left.|It rained.|The fans' bus stayed.", []),
        ('Lee said "it is poison.|Police came.', []),
        ('Lee said "it is poison.|Police came.|Kim backs the "new" plan.', []),
    ],
)
def test_sentences_inside_a_quotation_are_found(text, expected):
    sentences = [tokenize_words(sentence).words for sentence in text.split("|")]
    flags = find_unattributed_quotations(sentences)
    assert [index for index, flag in enumerate(flags) if flag] == expected
