"""The checkers and the repair, through `apply_guard`."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.faithfulness.repair import apply_guard
from gistmill.preprocessing.selection import select_lead
from gistmill.text.alignment import Aligner
from gistmill.text.detokenizer import CandidateSummary
from gistmill.text.vocabulary import Vocabulary
from gistmill.text.words import tokenize_words

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text()
TEXT = """LEEDS (Wire) -- The mother of Ann Lee, 34, was arrested in Leeds on Monday, police said.
However, the new bridge (opened in May) will not carry heavy lorries.
The council will pay every tenant a bonus, if the budget passes.
Rents rose by a tenth last year, which angered many of the tenants."""


def select_candidate(guard, sentences, text=TEXT, target_length=99):
    """Return the best candidate that `guard` yields for the word lists `sentences`."""
    aligner = Aligner(select_lead(Content(parse_text(text)), 10_000), Vocabulary.build([], {}))
    return next(apply_guard([CandidateSummary(sentences)], guard, aligner, target_length))


def is_accepted(guard, sentence, text=TEXT):
    sentences = [tokenize_words(sentence).words]
    return select_candidate(guard, sentences, text) == CandidateSummary(sentences)


def repair_clauses(*sentences, **options):
    words = [tokenize_words(sentence).words for sentence in sentences]
    return list(map(" ".join, select_candidate("clauses", words, **options).sentences))


@pytest.mark.parametrize(
    ("generated", "expected"),
    [
        (
            "The new bridge will carry heavy lorries.",
            "the new bridge will not carry heavy lorries .",
        ),
        (
            "The council will pay every tenant a bonus.",
            "the council will pay every tenant a bonus , if the budget passes .",
        ),
        ("Rents rose by a tenth last year.", "rents rose by a tenth last year ."),
        (
            "Ann Lee will pay every tenant a bonus.",
            "the council will pay every tenant a bonus , if the budget passes .",
        ),
    ],
)
def test_clauses_preserves_the_claim(generated, expected):
    lead = "the mother of ann lee was arrested in leeds on monday , police said ."
    assert repair_clauses(generated) == [lead, expected]


def test_clauses_restores_the_subject():
    expected = "the mother of ann lee was arrested in leeds on monday ."
    assert repair_clauses("Ann Lee was arrested in Leeds on Monday.") == [expected]


def test_clauses_respects_target_length():
    generated = "Ann Lee was arrested in Leeds on Monday.", "Rents rose by a tenth last year."
    expected = "the mother of ann lee was arrested in leeds on monday ."
    assert repair_clauses(*generated, target_length=12) == [expected]


def test_clauses_keeps_a_qualifying_aside():
    text = "No person shall be registered (except in time of war) for service in the army (USA)."
    assert "except in time of war" in repair_clauses("No person shall be registered.", text=text)[0]


@given(
    st.lists(
        st.lists(st.sampled_from(tokenize_words(ARTICLE).words), min_size=1), min_size=1, max_size=4
    )
)
def test_clauses_output_is_a_source_subsequence(generated):
    source = iter(tokenize_words(ARTICLE).words)
    repaired = select_candidate("clauses", generated, ARTICLE).sentences
    assert repaired
    assert all(word in source for sentence in repaired for word in sentence)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Rents soar by a tenth", ["splices"]),
        ("Rents rise by tenth", ["splices", "words"]),
        ("Rent rise angers tenants", ["splices"]),
        ("Rents rise for tenants", ["splices"]),
        ("Council to pay every tenant a bonus if budget passes", ["splices", "words"]),
        ("Council to pay every tenant a bonus", []),
        ("New bridge will not carry heavy", []),
        ("Monday said", ["splices"]),
        ("Tenants anger rents", ["splices"]),
        ("New bridge will carry lorries", []),
        ("New bridge will not carry lorries", []),
        ("New bridge will not carry heavy lorries", ["splices", "words"]),
        ("Heavy lorries barred from new crossing", ["splices"]),
        ("Rents rose 15%", []),
        ("Rents rose, and Lee, 34, was held", ["splices"]),
        ("The mother of Ann Lee will pay every tenant a bonus", []),
    ],
)
def test_accepting_guard_levels(sentence, expected):
    levels = "splices", "words", "clauses"
    assert [level for level in levels if is_accepted(level, sentence)] == expected


@pytest.mark.parametrize(
    ("sentence", "headline", "expected"),
    [
        ("Peru said on Monday that it will raise taxes.", "Peru to raise taxes", True),
        ("Peru said on Monday that Chile will raise taxes.", "Peru to raise taxes", False),
        ("Ann Lee said he was innocent.", "Ann Lee was innocent", False),
        ("Police moved people living on the slopes.", "Police moved people slopes", False),
        ("Ford plans to cut jobs.", "Ford cut jobs", False),
        ("Ford plans to cut jobs.", "Ford to cut jobs", True),
        ("Lee asks the court how oil firms can pay.", "Lee asks the court how oil firms", False),
        ("Lee backs the big new deal signed in June.", "Lee backs the big new deal signed", False),
        ("Lee backs the big new deal signed in June.", "Lee backs deal signed in June", True),
        ("Lee (Ohio) and Ann Kim back the deal.", "Lee Kim back deal", False),
        ("Lee (Ohio) and Ann Kim back the deal.", "Lee, Kim back deal", True),
        ("Peru's leader resigned from office.", "Peru's resigned from office", False),
        ("Peru said that it will raise taxes.", "Peru said that it to raise taxes", False),
        ("Ann Lee allegedly took bribes.", "Ann Lee took bribes", False),
        ("Sec. 1. Short title.", "Sec. 1", False),
        ("Banks cut jobs even as profits rise.", "Banks cut jobs even", False),
        ("A jet crashed, but its pilots ejected.", "Jet crashed but pilots ejected", True),
        ("Lee will quit if the council loses.", "Lee to quit council loses", False),
    ],
)
def test_words_guard_clause_boundaries(sentence, headline, expected):
    assert is_accepted("words", headline, sentence) == expected


LEAFLET = (
    '"The vaccine is poison. Doctors are lying to you. Nobody should take it," the leaflet says. '
    "Health officials in Dunmere said on Monday that every claim in the leaflet is false."
)


@pytest.mark.parametrize("guard", ["splices", "words", "clauses"])
@pytest.mark.parametrize("generated", ["The vaccine is poison", "Doctors are lying to you."])
def test_unattributed_quotation_is_replaced(guard, generated):
    sentences = select_candidate(guard, [tokenize_words(generated).words], LEAFLET).sentences
    assert sentences
    assert all("leaflet" in sentence for sentence in sentences)


@pytest.mark.parametrize("generated", ["Leaflet says vaccine is poison", '"The vaccine is poison"'])
def test_attributed_quotation_is_accepted(generated):
    assert is_accepted("splices", generated, LEAFLET)


@pytest.mark.parametrize("guard", ["splices", "words", "clauses"])
def test_wholly_quoted_document_is_summarized(guard):
    text, words = '"The bridge opens in June. It cost a lot."', ["bridge", "opens", "in", "june"]
    assert {*words} <= {*select_candidate(guard, [words], text).sentences[0]}


@pytest.mark.parametrize("guard", ["splices", "words", "clauses"])
def test_reversed_claim_is_repaired(guard):
    text = "It is false that the vaccine causes cancer in children."
    candidate = select_candidate(guard, [["vaccine", "causes", "cancer", "in", "children"]], text)
    assert candidate.is_repaired
    assert " ".join(candidate.sentences[0]).startswith("it is false that the vaccine causes cancer")


def test_splices_accepts_an_abstraction_of_a_qualified_sentence():
    assert is_accepted("splices", "Housing costs worry council tenants and officials")


def test_guard_off_accepts_a_reversed_claim():
    assert is_accepted("off", "New bridge will carry heavy lorries")


def test_splices_ignores_an_unfinished_last_sentence():
    aligner = Aligner(select_lead(Content(parse_text(TEXT)), 10_000), Vocabulary.build([], {}))
    candidate = CandidateSummary([["rents", "soar", "."], ["lee", "and", "the"]], is_finished=False)
    assert next(apply_guard([candidate], "splices", aligner, 99)) == candidate


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The patient is a nonsmoker.", False),
        ("The patient is a tenant.", True),
        ("Housing complaint.", True),
    ],
)
def test_statement_needs_a_word_of_the_document(sentence, expected):
    assert is_accepted("splices", sentence) is expected
