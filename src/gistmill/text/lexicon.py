"""English word lists. In another language, the rules that use them have no effect."""


def parse_words(words: str) -> frozenset[str]:
    """Return the set of the space-separated `words`."""
    return frozenset(words.split())


LINKING_WORDS = parse_words(
    "a an the of to in on at by for from with as and or but that which who whose than into over "
    "after before about against between is are was were be been has have had will would could can "
    "may its his her their our my your 's not n't if when while because ca wo"
)
"""Words that require a following word."""
DANGLING_WORDS = LINKING_WORDS | {",", ";", ":", "--", "("}
"""A phrase may end before one of these, but not on one."""
INCOMPLETE_ENDINGS = DANGLING_WORDS | parse_words(
    "even only nearly shortly such due ahead according prior instead rather following whether "
    "where how why what"
)
FUNCTION_WORDS = LINKING_WORDS | parse_words(
    "i you he she it we they him them this these those there what how so do does did should no up "
    "out all some any more just also then"
)
NEGATIONS = parse_words("not n't no never neither nor without none nobody nothing")

RELATION_WORDS = parse_words(
    "to for in on at by from with as of over after before against about into and"
)
_PREPOSITIONS = RELATION_WORDS - {"of", "and"}
PHRASE_OPENERS = _PREPOSITIONS | parse_words(", amid during while")
GOVERNING_WORDS = _PREPOSITIONS | parse_words("than between through during under why")
DETERMINERS = parse_words("a an the his her its their she he it")
PREDICATE_OPENERS = parse_words(
    "is are was were has have had can could will would may should that than how"
)
FUTURE_AUXILIARIES = parse_words("will would 'll")
CONTRACTIBLE_AUXILIARIES = parse_words(
    "do does did is are was were has have had ca wo ai sha could should would must need might"
)
CONJUNCTIONS = parse_words("but if when while because")
CLAUSE_OPENERS = CONJUNCTIONS | parse_words("that which who said says saying announced told")
"""A verb after one of these has a different subject."""
CONNECTIVES = parse_words(
    "but and so yet however meanwhile now also then moreover furthermore additionally finally "
    "thus therefore instead specifically today"
)
WEEKDAYS = parse_words("monday tuesday wednesday thursday friday saturday sunday")
OPTIONAL_TAIL_OPENERS = WEEKDAYS | parse_words("today yesterday last next said says early late")
"""Content words that a headline may stop before."""


def is_content_word(word: str) -> bool:
    """Return whether `word` is neither punctuation, a function word nor a negation."""
    return word[0].isalnum() and word not in FUNCTION_WORDS and word not in NEGATIONS
