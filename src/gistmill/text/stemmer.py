"""ROUGE-1.5.5's stemmer: WordNet's irregular forms, then a variant of Porter's algorithm.

Porter's step 4 removes at most one suffix. Here it takes several passes, so "agreement" loses "ent"
after "ement" and "ment" fail the measure condition.
"""

from functools import cache, lru_cache
from pathlib import Path

DATA_DIRECTORY = Path(__file__).parent / "data"

_LETTER_CLASSES = bytes(
    b"v"[0] if c in b"aeiou" else c if c in b"y" else b"c"[0] for c in range(256)
)


def _parse_rules(text: str, measure: int) -> dict[str, list[tuple[str, str, int]]]:
    """Index the "suffix>replacement" rules of `text` by last two letters, longest first."""
    rules: dict[str, list[tuple[str, str, int]]] = {}
    entries = (entry.partition(">")[::2] for entry in text.split())
    for suffix, replacement in sorted(entries, key=lambda entry: -len(entry[0])):
        rules.setdefault(suffix[-2:], []).append((suffix, replacement, measure))
    return rules


_PASSES = (
    _parse_rules(
        "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e "
        "ousli>ous ization>ize ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous "
        "aliti>al iviti>ive biliti>ble logi>log",
        1,
    ),
    _parse_rules("icate>ic ative alize>al iciti>ic ical>ic ful ness", 1),
    _parse_rules("al ance ence er ic able ible ant ement ou ism ate iti ous ive ize", 2),
    _parse_rules("ment", 2),
)
_ENDINGS = frozenset().union(*_PASSES)


@cache
def _load_irregular_forms() -> dict[str, str]:
    words = (DATA_DIRECTORY / "irregular.txt").read_text().split()
    return dict(zip(words[::2], words[1::2], strict=True))


@cache
def load_stop_words() -> frozenset[str]:
    """Return the SMART stop list that ROUGE-1.5.5 uses."""
    return frozenset((DATA_DIRECTORY / "stop_words.txt").read_text().split())


def _classify_letters(word: str) -> bytes:
    """Map consonants of `word` to "c" and vowels to "v". "y" after a consonant is a vowel."""
    pattern = word.encode().translate(_LETTER_CLASSES)
    while (index := pattern.find(b"y")) >= 0:
        pattern = pattern.replace(b"y", b"v" if pattern[index - 1 : index] == b"c" else b"c", 1)
    return pattern


def _compute_measure(word: str) -> int:
    """Return Porter's m: the number of vowel-consonant sequences in `word`."""
    return _classify_letters(word).count(b"vc")


def _is_short(word: str) -> bool:
    """Return whether `word` is one short syllable, like "hop", which keeps a final "e"."""
    return (
        _classify_letters(word).endswith(b"cvc")
        and _compute_measure(word) == 1
        and word[-1] not in "wxy"
    )


def _strip_inflection(word: str) -> str:
    if word.endswith(("sses", "ies")):
        word = word[:-2]
    elif word[-1] == "s" and word[-2] != "s":
        word = word[:-1]
    if word.endswith("eed"):
        return word[:-1] if _compute_measure(word[:-3]) else word
    if not word.endswith(("ed", "ing")):
        return word
    base = word[: -2 if word[-1] == "d" else -3]
    if b"v" not in _classify_letters(base):
        return word
    if base[-1] == base[-2:-1] and base[-1] not in "aeiouylsz":
        return base[:-1]
    return base + "e" if base.endswith(("at", "bl", "iz")) or _is_short(base) else base


@lru_cache(maxsize=200_000)
def stem_word(word: str) -> str:
    """Return the stem of the lowercase `word`. Short and non-ASCII words are unchanged."""
    if len(word) <= 3 or not word.isascii():
        return word
    if base := _load_irregular_forms().get(word):
        return base
    if word[-1] in "sdg":
        word = _strip_inflection(word)
    if word[-1] == "y" and b"v" in _classify_letters(word[:-1]):
        word = word[:-1] + "i"
    for rules in _PASSES if word[-2:] in _ENDINGS else ():
        for suffix, replacement, min_measure in rules.get(word[-2:], ()):
            if word.endswith(suffix):
                if _compute_measure(base := word[: -len(suffix)]) >= min_measure:
                    word = base + replacement
                break
    if word.endswith(("ent", "sion", "tion")) and _compute_measure(word[:-3]) > 1:
        word = word[:-3]
    if word[-1] == "e" and _compute_measure(word[:-1]) and not _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _compute_measure(word) > 1 else word
