"""Find the numbers of a summary sentence that its document does not state."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = (
    {word: value for value, word in enumerate(_UNITS.split())}
    | {word: value for value, word in enumerate(_ORDINALS.split(), 1)}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
)
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "k": 10**3, "m": 10**6, "bn": 10**9, "b": 10**9}
_SCALE = rf"(?:[ -]?(?P<scale>{'|'.join(_SCALES)})\b)?"
_DIGITS = r"(?P<digits>\d{1,3}(?:,%s\d{3}){1,9}(?!\d)(?:\.\d{1,30})?|\d{1,30}(?:\.%s\d{1,30})?)"
_NUMERAL = re.compile(_DIGITS % ("", "") + _SCALE, re.IGNORECASE)
_SPACED_NUMERAL = re.compile(_DIGITS % (" ?", " ?") + _SCALE, re.IGNORECASE)
"""Tokenized text writes "3. 5" and "1, 200"."""
_NUMBER_WORDS = re.compile(
    rf"\b(?:(?P<tens>{'|'.join(_TENS.split())})[ -])?(?P<word>{'|'.join(_WORD_VALUES)})\b{_SCALE}"
)
_WHOLE_HOUR = re.compile(r"(?<=\d):00\b")


def _compute_readings(value: Decimal, match: re.Match[str]) -> set[Decimal]:
    """Return `value` with and without the scale of `match`, as 2 and 2,000,000 for "2m"."""
    return {value, value * _SCALES.get((match["scale"] or "").casefold(), 1)}


def _iter_numerals(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[str, set[Decimal]]]:
    for match in pattern.finditer(_WHOLE_HOUR.sub("", unicodedata.normalize("NFKC", text))):
        value = Decimal(match["digits"].replace(",", "").replace(" ", ""))
        yield match["digits"], _compute_readings(value, match)


def extract_numbers(text: str) -> set[Decimal]:
    """Return every value that `text` states, in digits or in English words."""
    values: set[Decimal] = set()
    for pattern in (_NUMERAL, _SPACED_NUMERAL):
        values.update(*(readings for _, readings in _iter_numerals(text, pattern)))
    for match in _NUMBER_WORDS.finditer(text.lower()):
        value = _WORD_VALUES[match["word"]] + _WORD_VALUES.get(match["tens"], 0)
        values |= _compute_readings(Decimal(value), match)
    return values


def find_missing_numbers(sentence: str, document_numbers: set[Decimal]) -> list[str]:
    """Return the numerals of `sentence` whose value is not in `document_numbers`."""
    numerals = _iter_numerals(sentence, _NUMERAL)
    return [text for text, readings in numerals if readings.isdisjoint(document_numbers)]
