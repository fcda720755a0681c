"""Check that a summary keeps the words that complete or restrict the phrases that it uses."""

import re
from functools import partial
from itertools import takewhile

from gistmill.faithfulness import markers
from gistmill.faithfulness.comparison import Comparison
from gistmill.faithfulness.quantities import find_quantities
from gistmill.faithfulness.syntax import is_english, is_past_form
from gistmill.text.lexicon import INCOMPLETE_ENDINGS, RELATION_WORDS, parse_words
from gistmill.text.sentences import SENTENCE_TERMINATORS
from gistmill.text.words import is_unspaced

_RESTRICTOR_GROUPS = (
    parse_words("former ex formerly retired ousted"),
    parse_words("deputy vice"),
    parse_words("acting interim"),
    parse_words("almost nearly near virtually few hardly"),
    parse_words("partly partially partial part some"),
    parse_words("one among"),
    parse_words("only just"),
)
"""Each of `_RESTRICTORS` can be replaced by a word of its group."""
_TITLE_RESTRICTORS = parse_words("former deputy vice acting")
_RESTRICTORS = _TITLE_RESTRICTORS | parse_words(
    "almost nearly virtually partly partially partial one only"
)
_TITLE = re.compile(r".{2,}(er|or|ent|ist|man|ive|ary)|chair|chief|head|boss|star|aide|king|coach")
_SUPERLATIVE = re.compile(r".{2,}est|most|worst|best|few|first|top|leading")
_GENERALIZERS = markers.PROHIBITIONS | parse_words("no not n't never all every")
"""Words under which a phrase without its modifiers makes a broader claim."""
_PHRASE_BOUNDARIES = (RELATION_WORDS - {"of", "on", "to"}) | {"that", "or"}
_DEFINITE_DETERMINERS = parse_words("the his her its their 's")
"""A definite phrase has the same referent without its modifier."""
_POSTMODIFIER_OPENERS = parse_words("over under with without that who aged containing")
_MAX_PHRASE_WORDS = 5
_OPTIONAL_FOLLOWERS = (
    markers.TIME_WORDS
    | markers.REPORTS
    | INCOMPLETE_ENDINGS
    | parse_words(
        "amid during despite since until under through across near around outside without within "
        "among via though although again here back off down away well like per toward towards "
        "inc inc. corp corp. co co. ltd ltd. plc group company"
    )
)
"""Content words that do not continue a noun phrase, or that a name is complete without."""
_NONTRANSITIVE_WORDS = (_OPTIONAL_FOLLOWERS - markers.REPORTS) | {"said", "says"}
_OBJECT_BOUNDARIES = RELATION_WORDS - {"of"}
_MODIFIER = re.compile(r".{3,}(al|ic|ous|ive|ful|less|ble|ish|ese|ern|est|ed)|.+-.+|new|heavy|big")
_NONFINAL_WORDS = parse_words(
    "a an the its their my our your 's of and or but than if unless because that to for at from "
    "with into as amid during despite between among including"
)
_SUBJECT_PRONOUNS = parse_words("i he she it we they")
_CLAUSE_OPENERS = parse_words("if unless because when while that")


def _find_group_words(comparison: Comparison, scope: list[int]) -> list[int]:
    """Return the superlative in the `scope` of "one of", or else a plural that stays plural."""
    source = comparison.source
    if superlatives := [p for p in scope if _SUPERLATIVE.fullmatch(source[p])]:
        return superlatives
    plural = next((p for p in scope if source[p].endswith("s")), None)
    if plural is None or comparison.get_source_word(plural + 1) in ("who", "that", "which", "to"):
        return []  # a relative clause applies to the whole group
    return [plural] if source[plural] in comparison.word_set else []


def _find_restricted_words(comparison: Comparison, position: int) -> list[int]:
    """Return the positions that are misleading without the restricting word at `position`."""
    source, word = comparison.source, comparison.source[position]
    following, scope = comparison.get_source_word(position + 1), comparison.find_scope(position, 4)
    if word == "one":
        return _find_group_words(comparison, scope) if following == "of" else []
    if word in _TITLE_RESTRICTORS:
        compound = [p for offset, p in enumerate(scope, 1) if p == position + offset]
        return ([p for p in compound if _TITLE.fullmatch(source[p])] or compound)[:1]
    if word == "only":
        is_correlative = comparison.get_source_word(position - 1) == "not"
        return [] if is_correlative or following[:1].isdigit() else scope[:1]
    return scope[:1]


def keeps_restrictors(comparison: Comparison) -> bool:
    """Return whether a phrase keeps its "former", "almost", "one of" or the like."""
    for position in comparison.find_markers(_RESTRICTORS):
        if comparison.list_kept_indices(_find_restricted_words(comparison, position)):
            group = next(g for g in _RESTRICTOR_GROUPS if comparison.source[position] in g)
            if not any(word.partition("-")[0] in group for word in comparison.words):
                return False
    titles = {word.removeprefix("ex-") for word in comparison.source if word.startswith("ex-")}
    return not comparison.has_any(frozenset(titles) - comparison.source_set) or comparison.has_any(
        _RESTRICTOR_GROUPS[0]
    )


def _is_noun_phrase_word(comparison: Comparison, position: int) -> bool:
    word = comparison.get_source_word(position)
    return (
        bool(word and comparison.source_roots[position])
        and word not in _OPTIONAL_FOLLOWERS
        and not word.endswith("ly")
    )


def _loses_postmodifier(comparison: Comparison, noun: int) -> bool:
    """Return whether the summary has position `noun`, but not a following "over 20 kg"."""
    if (
        not comparison.is_kept(noun)
        or comparison.get_source_word(noun + 1) not in _POSTMODIFIER_OPENERS
    ):
        return False
    scope = comparison.find_scope(noun + 1, 2)
    return bool(scope) and not any(map(comparison.is_kept, scope))


def keeps_modifiers(comparison: Comparison) -> bool:
    """Return whether a banned, negated or universal noun keeps its modifiers."""
    source = comparison.source
    for position in comparison.find_markers(_GENERALIZERS):
        is_prohibition = source[position] in markers.PROHIBITIONS
        if not comparison.has_any(markers.NEGATIVE_WORDS if is_prohibition else _GENERALIZERS):
            continue
        end = min(comparison.find_end(position), comparison.find_end(position, _PHRASE_BOUNDARIES))
        phrase = range(position + 1 + (source[position] in ("not", "n't", "never")), end)
        if is_prohibition and comparison.get_source_word(position - 1) in (
            "be",
            "been",
            "are",
            "is",
        ):
            phrase = range(comparison.find_start(position), position)
        if is_prohibition and any(_loses_postmodifier(comparison, noun) for noun in phrase):
            return False
        for modifier in phrase[: _MAX_PHRASE_WORDS + 2]:
            index = comparison.indices.get(modifier + 1)
            if (
                index is not None
                and modifier + 1 in phrase
                and not comparison.is_kept(modifier)
                and source[modifier - 1] not in _DEFINITE_DETERMINERS
                and _is_noun_phrase_word(comparison, modifier)
                and _is_noun_phrase_word(comparison, modifier + 1)
                and not (index and comparison.words[index - 1] in comparison.list_novel_words())
            ):
                return False
    return True


def keeps_unspaced_names(comparison: Comparison) -> bool:
    """Return whether a name in an unspaced script, within English text, is whole or absent."""
    source = comparison.source
    if all(map(str.isascii, comparison.words)) or not is_english(source):
        return True
    return all(
        comparison.is_kept(position - 1) == comparison.is_kept(position)
        for position in range(1, len(source))
        if all(
            word.isalpha() and is_unspaced(word[0]) for word in source[position - 1 : position + 1]
        )
    )


def _loses_object(comparison: Comparison, index: int, position: int) -> bool:
    """Return whether the summary has the verb at `position` in place, but not its object."""
    words, source = comparison.words, comparison.source
    following = words[index + 1] if index + 1 < len(words) else "."
    previous = comparison.positions.get(index - 1, comparison.positions.get(index - 2, position))
    if previous >= position or source[position] in _NONTRANSITIVE_WORDS:
        return False
    end = min(comparison.find_end(position), comparison.find_end(position, _OBJECT_BOUNDARIES))
    if any(map(comparison.is_kept, range(position + 1, end))):
        return False
    if following in SENTENCE_TERMINATORS:
        return words[index] == source[position] and not comparison.list_novel_words()
    next_position = comparison.positions.get(index + 1, comparison.positions.get(index + 2, 0))
    return next_position > end and (
        following in source[end:next_position] or index + 1 in comparison.positions
    )


def keeps_objects(comparison: Comparison) -> bool:
    """Return whether no verb loses its object, as in "return [the forms] to the office"."""
    return not any(
        _loses_object(comparison, index, position)
        for index, position in comparison.positions.items()
        if comparison.get_source_word(position + 1) in markers.ARTICLES
    )


def _needs_head(comparison: Comparison, position: int) -> bool:
    """Return whether the word at `position` modifies a noun that the summary omits."""
    source = comparison.source
    is_possessor = comparison.get_source_word(position + 1) == "'s"
    head = position + 1 + is_possessor
    if not _is_noun_phrase_word(comparison, head):
        return False
    compound = takewhile(partial(_is_noun_phrase_word, comparison), range(head, len(source)))
    if any(map(comparison.is_kept, compound)):
        return False
    if is_possessor:
        return True
    is_verb = is_past_form(source[head]) or source[head].endswith("ing")
    if is_verb or not source[head].isalpha() or source[position - 1] in markers.AUXILIARIES:
        return False
    if find_quantities(source[position : position + 1]):  # "kills two"
        return False
    if _MODIFIER.fullmatch(source[position]):
        return True
    # In a compound, the first noun is singular. A verb would have an object after it.
    is_compound = source[position].isalpha() and not source[position].endswith(("s", "ing"))
    is_copy = not comparison.list_novel_words()  # a paraphrase may use the first noun alone
    return is_compound and is_copy and comparison.get_source_word(head + 1) not in markers.ARTICLES


def has_complete_ending(comparison: Comparison) -> bool:
    """Return whether the summary does not end inside a noun phrase, or before a clause's verb."""
    words, source = comparison.words, comparison.source
    index = next((i for i in reversed(range(len(words))) if words[i][-1].isalnum()), None)
    if index is None or not is_english(source):
        return True
    if words[index] in _SUBJECT_PRONOUNS and words[index - 1] in _CLAUSE_OPENERS:
        return False
    if words[index] in _NONFINAL_WORDS:
        positions = comparison.find_markers(frozenset({words[index]}))
        return any(not comparison.get_source_word(p + 1)[-1:].isalnum() for p in positions)
    position = comparison.positions.get(index)
    if position is None or words[index] != source[position]:
        return True
    previous = comparison.positions.get(index - 1, comparison.positions.get(index - 2))
    if comparison.get_source_word(position + 1) == "'s" and previous is None:
        previous = comparison.positions.get(index - 3)
    is_in_order = previous is not None and previous < position
    return not (is_in_order and _needs_head(comparison, position))
