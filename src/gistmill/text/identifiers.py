"""Recognize tokens that may identify a person, an account or a record."""

import regex

_ADDRESS = regex.compile(r"\w@|://|_|\p{L}{2}\.\p{L}{2}|.{33}")
_QUANTITY = regex.compile(r"(\d{1,4}|\d{1,3}[.,:]\d{1,3})\p{L}{0,2}(-\p{L}+)*|\p{L}+-\d\d?")
_DIGIT = regex.compile(r"\d")
_MAX_HARMLESS_LENGTH = 4


def is_identifier(token: str) -> bool:
    """Return whether `token` looks like an address, a user name, a key or an ID number.

    A token with a digit counts, unless it has the shape of "1990s", "3.5", "25-year-old" or
    "covid-19". Training stores no identifier; a model copies them from its input.
    """
    if len(token) <= _MAX_HARMLESS_LENGTH:
        return False
    return bool(_ADDRESS.search(token) or (_DIGIT.search(token) and not _QUANTITY.fullmatch(token)))
