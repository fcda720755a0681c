import pytest

from gistmill.document.hyphenation import is_line_break_hyphen


@pytest.mark.parametrize(
    "word",
    ["founda|tions", "East|gate", "with|out", "Brü|cke", "пра|вительство", "INTRO|DUCTION"],
)
def test_typesetting_hyphen_is_removed(word):
    assert is_line_break_hyphen(*word.split("|"), set())


@pytest.mark.parametrize(
    "word",
    [
        "long|term",
        "Marlow|based",
        "anti|American",
        "EU|wide",
        "10|20",
        "COVID|19",
        "state-of|the-art",
        "ferry|borne",
    ],
)
def test_compound_hyphen_is_kept(word):
    assert not is_line_break_hyphen(*word.split("|"), set())


def test_document_spelling_overrides_lexicon():
    assert not is_line_break_hyphen("co", "operate", {"co-operate"})
    assert is_line_break_hyphen("long", "term", {"longterm"})
