"""Check that each number keeps its value, sign, comparison operator, currency and unit."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from gistmill.faithfulness.checker import Words
from gistmill.faithfulness.comparison import Comparison
from gistmill.text.memo import Memo


def _parse_synonyms(groups: str) -> dict[str, str]:
    """Map each "/"-separated word of the space-separated `groups` to the first of its group."""
    return {word: group.split("/")[0] for group in groups.split() for word in group.split("/")}


_SMALL_NUMBERS = """zero one/first two/second/both three/third four/fourth five/fifth six/sixth
seven/seventh eight/eighth nine/ninth ten/tenth eleven twelve/dozen thirteen fourteen fifteen
sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    word: value for value, group in enumerate(_SMALL_NUMBERS.split()) for word in group.split("/")
} | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_IDIOMATIC_NUMBERS = frozenset({"zero", "one", "first", "second", "both", "third"})
"""These paraphrase "no", "a" or "another", so a summary may add them."""
_EXPONENTS = {"hundred": 2, "thousand": 3, "k": 3, "lakh": 5, "crore": 7, "trillion": 12}
_EXPONENTS |= {"million": 6, "mln": 6, "m": 6, "billion": 9, "bln": 9, "bn": 9, "b": 9}
_CURRENCIES = _parse_synonyms(
    "$/dollar/dollars/dlrs/usd #/pound/pounds/gbp €/euro/euros/eur ¥/yen/yuan ₹/rupee/rupees/rs"
)
_UNITS = _parse_synonyms(
    "%/percent/pct/pc point/points/percentage cent/cents second/seconds minute/minutes "
    "hour/hours day/days week/weeks month/months year/years decade/decades degree/degrees/° "
    "km/kilometre/kilometres/kilometer/kilometers metre/metres/meter/meters cm mm mile/miles mph "
    "foot/feet/ft inch/inches kg/kilogram/kilograms gram/grams/g mg ml ton/tons/tonne/tonnes "
    "litre/litres/liter/liters acre/acres hectare/hectares kw mw/megawatts gw mb gb tb"
)
_OPERATORS = _parse_synonyms(
    ">/over/above/more/greater/exceeds/exceeded/tops/top </under/below/less/fewer/≤ "
    "≈/~/nearly/almost/near/nears about/around/roughly/approximately/least ≥"
)
_OPERATOR_PARAPHRASES = {"": ("about",), "about": ("", "≈", ">", "≥"), "≈": ("about",)}
_OPERATOR_PARAPHRASES |= {">": ("≥",), "≥": (">", "about")}
"""What a summary may have for a source's operator. Without "about" or "at least" it stays true."""
_NUMERAL = re.compile(
    r"(?P<sign>[-−–+±]?)(?P<currency>[$£€¥]?)(?P<digits>\d[\d,]{0,30}(?:\.\d{1,30})?|\.\d{1,30})"
    r"-?(?P<suffix>.*)"
)


class Numeral(NamedTuple):
    value: Decimal
    sign: str = ""
    currency: str = ""
    suffix: str = ""
    """The rest of the word, such as "bn" of "2bn" or "year-old" of "27-year-old"."""


class Quantity(NamedTuple):
    value: Decimal
    sign: str
    operator: str
    currency: str
    unit: str
    span: range
    """The positions of the numeral, its scale and its unit."""


def _parse_numeral(word: str) -> Numeral | None:
    if match := _NUMERAL.match(word):
        sign = "-" if match["sign"] in ("−", "–") else match["sign"].strip("+")
        currency = match["currency"].replace("£", "#")
        return Numeral(Decimal(match["digits"].replace(",", "")), sign, currency, match["suffix"])
    head, _, suffix = word.partition("-")
    if head not in _VALUES:
        return None
    if _VALUES[head] >= 20 and suffix in _VALUES:
        return Numeral(Decimal(_VALUES[head] + _VALUES[suffix]))
    return Numeral(Decimal(_VALUES[head]), suffix=suffix)


_numerals = Memo(_parse_numeral, capacity=100_000)


def _read_currency(word: str) -> str:
    """Return the currency that `word` denotes before a numeral, such as "$" or "a$", or ""."""
    is_symbol = word in ("#", "usd", "gbp", "eur", "rs") or unicodedata.category(word[-1]) == "Sc"
    return _CURRENCIES.get(word, word) if is_symbol else ""


def _read_operator(prefix: Words) -> str:
    """Return the comparison operator that ends `prefix`, or ""."""
    *_, first, previous, last = "", "", "", *prefix
    if previous and _numerals[previous] and (last == "--" or (first, last) == ("between", "and")):
        return "<"  # the upper bound of a range
    if (previous, last) == ("up", "to"):
        return "<"
    if last == "=" and previous in ("<", ">"):
        return previous
    if last == "than":
        return _OPERATORS.get(previous, "")
    return "" if last in ("more", "less", "fewer") else _OPERATORS.get(last, "")


def _read_quantity(words: Words, position: int, numeral: Numeral) -> Quantity:
    value, sign, currency, suffix = numeral
    start, stop = position, position + 1
    if start and (symbol := _read_currency(words[start - 1])):
        currency, start = symbol, start - 1
        if symbol == "$" and start and words[start - 1] == "us":
            start -= 1
    if start and words[start - 1] in ("minus", "−"):
        sign, start = "-", start - 1
    parts = suffix.split("-") if suffix else []
    following = [*parts, *words[stop : stop + 4], "", "", "", ""]
    length = 0
    if following[0] in _EXPONENTS:
        value, length = value.scaleb(_EXPONENTS[following[0]]), 1
    unit = _UNITS.get(following[length], "")
    if following[length : length + 2] == ["per", "cent"]:
        unit, length = "%", length + 2
    elif not currency and following[length] in _CURRENCIES:
        currency, length = _CURRENCIES[following[length]], length + 1
    elif unit:
        length += 1
    if currency and following[length] in ("per", "a", "an") and following[length + 1] in _UNITS:
        unit, length = _UNITS[following[length + 1]], length + 2
    if "old" in following[length : length + 1]:  # "Lee, 27" paraphrases "27-year-old Lee"
        unit = ""
    span = range(position, stop + max(0, length - len(parts)))
    operator = _read_operator(words[max(0, start - 3) : start])
    return Quantity(value, sign, operator, currency, unit, span)


def find_quantities(words: Words) -> list[Quantity]:
    """Return the numbers of `words`, in digits or in English words."""
    numerals = enumerate(map(_numerals.__getitem__, words))
    return [_read_quantity(words, position, numeral) for position, numeral in numerals if numeral]


def _is_equivalent(stated: Quantity, original: Quantity) -> bool:
    operators = original.operator, *_OPERATOR_PARAPHRASES.get(original.operator, ())
    return (
        (stated.value, stated.sign) == (original.value, original.sign)
        and (stated.currency, stated.unit) == (original.currency, original.unit)
        and stated.operator in operators
    )


def keeps_quantities(comparison: Comparison) -> bool:
    """Return whether every number and every unit of the summary is the source's."""
    words, stated = comparison.words, find_quantities(comparison.words)
    if not stated and all(w not in _UNITS and w not in _EXPONENTS for w in words):
        return True
    originals = find_quantities(comparison.source)
    for quantity in stated:
        matches = [original for original in originals if _is_equivalent(quantity, original)]
        if not matches and words[quantity.span.start].partition("-")[0] not in _IDIOMATIC_NUMBERS:
            return False
        # "10 killed and 20 injured" does not support "20 killed".
        position = comparison.positions.get(quantity.span.stop)
        owners = [original for original in originals if original.span.stop == position]
        if matches and owners and owners[0].value != quantity.value:
            heads = [comparison.source_roots[m.span.stop : m.span.stop + 2] for m in matches]
            if all(
                head[:1] != [""] and comparison.roots[quantity.span.stop] not in head
                for head in heads
            ):
                return False
    numbered = {index for quantity in stated for index in quantity.span}
    unit_positions = {position for original in originals for position in original.span[1:]}
    for index, word in enumerate(words):
        if index not in numbered and (word in _UNITS or word in _EXPONENTS):
            occurrences = {p for p, other in enumerate(comparison.source) if other == word}
            if occurrences and occurrences <= unit_positions:
                return False
    return True
