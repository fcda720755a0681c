"""Shallow tests of English syntax, from word forms alone."""

from gistmill.faithfulness.checker import Words
from gistmill.faithfulness.markers import ARTICLES, AUXILIARIES
from gistmill.text.lexicon import WEEKDAYS, parse_words

_IRREGULAR_PRETERITES = parse_words(
    "said rose fell took gave went came began became broke chose drew drove flew grew knew ran "
    "sank saw spoke stole threw withdrew wrote"
)
_IRREGULAR_PAST_FORMS = _IRREGULAR_PRETERITES | parse_words(
    "told found made left won lost held led met paid sent sold bought brought built caught kept "
    "struck spent sought fought stood slid shot hit"
)
_ENGLISH_WORDS = parse_words("the of and to that for with from by has have is are it his their")
_NONFINITE_CONTEXT = ARTICLES | AUXILIARIES | parse_words("be been being to not n't of 's , and")


def is_english(words: Words) -> bool:
    """Return whether `words` has a function word that is specific to English."""
    return not _ENGLISH_WORDS.isdisjoint(words)


def is_past_form(word: str) -> bool:
    """Return whether `word` has the form of a past tense or a past participle."""
    is_regular = len(word) > 3 and word.endswith("ed") and word.isalpha()
    is_regular = is_regular and (word == "agreed" or not word.endswith(("eed", "hundred")))
    return word in _IRREGULAR_PAST_FORMS or (is_regular and word != "united")


def count_finite_verbs(words: Words, is_certain: bool) -> int:
    """Count the auxiliaries and past forms that start a verb group in `words`.

    With `is_certain`, a past form that may be a participle ("a man arrested in May") is omitted.
    """
    count, group_end = 0, -1
    for position, word in enumerate(words):
        previous = words[position - 1] if position else ""
        if position == group_end and (
            word.endswith("ly") or word in ("not", "n't", "also", "been")
        ):
            group_end += 1
        elif word in AUXILIARIES or is_past_form(word):
            following = [*words[position + 1 : position + 3], "", ""]
            if position == group_end or previous == "to" or not position:
                pass
            elif word in AUXILIARIES:
                count += word != "may" or not (following[0].isdigit() or previous in ("in", "of"))
            elif previous not in _NONFINITE_CONTEXT:
                has_object = following[0] in ARTICLES | {"that"} or following[0][:1].isdigit()
                is_dated = not WEEKDAYS.isdisjoint(following[:2]) and "to" in words[position:]
                count += not is_certain or word in _IRREGULAR_PRETERITES or has_object or is_dated
            group_end = position + 1
    return count
