import pytest

from gistmill.text.identifiers import is_identifier

IDENTIFIERS = """jane.roe@clinic.example 000-12-3456 ab12-cd34-ef56 4111111111111111 555-0199 jdoe42
jane_roe jane.roe https://example.org/a 192.0.2.17 1984-03-07 gb29nwbk60161331926819 90210
abcdefghijklmnopqrstuvwxyzabcdefghij"""
ORDINARY_TOKENS = (
    "printer u.s. well-known o'brien 2024 1990s 3.5 10,000 21st 25-year-old covid-19 g20"
)


@pytest.mark.parametrize("token", IDENTIFIERS.split())
def test_identifier_is_recognized(token):
    assert is_identifier(token)


@pytest.mark.parametrize("token", ORDINARY_TOKENS.split())
def test_ordinary_token_is_not_an_identifier(token):
    assert not is_identifier(token)
