import unicodedata

import pytest

from gistmill.document.line_classifier import MAX_LINE_LENGTH, PROSE, classify_line
from support.plain_blocks import LEAD


@pytest.mark.parametrize(
    ("text", "expected_label"),
    [
        ("Council votes to close bridge for repairs", "heading"),
        ("By Nora Pell and Tom Oakley", "metadata"),
        ("Photo: Ida Brandt/Reuters", "credit"),
        ("Workers inspect the piers on Monday. (Ida Brandt/Reuters)", "caption"),
    ],
)
def test_line_gets_its_label(text, expected_label):
    label, score, _ = classify_line(text)
    assert (label, score > 0) == (expected_label, True)


def test_prose_has_negative_score():
    assert classify_line(LEAD).score < 0


def test_long_line_is_prose():
    assert classify_line("Nora Pell, " * MAX_LINE_LENGTH) is PROSE


def test_class_is_independent_of_unicode_normalization():
    text = "Photo: Zoë Müller/Agence Française"
    assert classify_line(unicodedata.normalize("NFD", text)) == classify_line(text)
