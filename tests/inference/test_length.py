import pytest

from gistmill.inference.length import LengthLimit, fit_to_limit
from gistmill.text.alignment import Aligner
from gistmill.text.detokenizer import CandidateSummary
from gistmill.text.vocabulary import Vocabulary
from gistmill.text.words import tokenize_words


@pytest.mark.parametrize(
    ("is_finished", "max_words", "text", "ending"),
    [
        (True, 99, "Storm hits the coast of Peru.\nMany flee.", "model"),
        (False, 99, "Storm hits the coast of Peru.", "sentence"),
        (True, 7, "Storm hits the coast of Peru.", "sentence"),
        (True, 5, None, None),
    ],
)
def test_fit_to_limit(is_finished, max_words, text, ending):
    candidate = CandidateSummary(
        [tokenize_words("storm hits the coast of peru .").words, ["many", "flee", "."]], is_finished
    )
    aligner = Aligner(tokenize_words("in Peru"), Vocabulary.build([], {}))
    result = fit_to_limit(
        [candidate],
        lambda each, words, start: each.detokenize(words, aligner, start),
        LengthLimit(max_words),
    )
    outcome = result and ("\n".join(s.text for s in result.sentences), result.ending)
    assert outcome == (text and (text, ending))


def test_subtracting_a_line_reserves_its_line_break():
    assert LengthLimit(5, 20).subtract_line("Two words") == (3, 10)
    assert LengthLimit(5, None).subtract_line("But two words", "Two words") == (4, None)
