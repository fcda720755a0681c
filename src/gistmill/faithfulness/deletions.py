"""Find the optional parts of an English sentence: prefixes, asides and trailing clauses."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from gistmill.faithfulness import markers
from gistmill.faithfulness.markers import ARTICLES, AUXILIARIES, QUALIFIERS, TIME_WORDS
from gistmill.faithfulness.syntax import count_finite_verbs, is_past_form
from gistmill.text import lexicon
from gistmill.text.lexicon import WEEKDAYS, parse_words
from gistmill.text.sentences import SENTENCE_TERMINATORS

_MAX_DATELINE_WORDS, _MAX_DATE_WORDS, _MAX_ASIDE_WORDS = 9, 4, 25
_MAX_ATTRIBUTION_WORDS, _MIN_CLAIM_WORDS = 7, 4
RELATIVE_PRONOUNS = parse_words("who which whose where whom")
_SUBORDINATORS = parse_words(
    "after before when while because although though as if unless since once until despite whether"
)
_PREPOSITIONS = (lexicon.RELATION_WORDS - {"and", "of"}) | {"under"}
_ADJUNCT_OPENERS = parse_words("after amid because despite during following when while")
_MODALS = parse_words("will would can could may might should must ca wo 'll")
_SCOPE_MARKERS = (QUALIFIERS | _MODALS | markers.PROHIBITIONS) | parse_words(
    "is are first most best worst than all every always"
)
"""After one of these, an adjunct restricts the claim, as in "is safe after boiling"."""
_CONNECTED_WORDS = lexicon.INCOMPLETE_ENDINGS | parse_words(
    "just soon long right particular named looked sought came come comes "
    "minutes hour hours day days week weeks month months years decades time moment"
)
"""Words that form one phrase with an adjunct that follows them."""
_CLAIM_MODIFIERS = markers.CONDITIONS | markers.FALSITY_MARKERS | {"but", "only", "excluding", ";"}
_AUTHORITIES = parse_words("police officials authorities data figures")


def _is_balanced(words: list[str]) -> bool:
    return words.count("(") == words.count(")") and words.count('"') % 2 == 0


def _has_qualifier(words: list[str]) -> bool:
    """Return whether `words` have one of `QUALIFIERS`, other than the month of May."""
    return any(
        word in QUALIFIERS and not (word == "may" and previous in ("in", "on", "of", "since"))
        for previous, word in pairwise(["", *words])
    )


def _defines_acronym(words: list[str]) -> bool:
    """Return whether `words` end as "artificial intelligence ( ai )" does."""
    initials = "".join(word[0] for word in words[:-3])
    return words[-3:-2] == ["("] and initials.endswith(words[-2].removesuffix("s"))


def measure_dateline(words: list[str]) -> int:
    """Return the length of a prefix of `words` such as "London (CNN) --", or 0."""
    prefix = list(takewhile(lambda w: w not in lexicon.FUNCTION_WORDS, words[:_MAX_DATELINE_WORDS]))
    for position, (previous, word) in enumerate(pairwise(prefix), 1):
        is_name = position <= 4 and not count_finite_verbs(prefix[:position], is_certain=False)
        is_dash = word == "--" and is_name and words.count("--") % 2 == 1
        if _defines_acronym(prefix[:position]):
            return 0
        if is_dash or (previous == ")" and word in ("--", "-") and words.count("--") != 2):
            return position + 1 if QUALIFIERS.isdisjoint(prefix[:position]) else 0
    is_agency = prefix[:1] == ["("] and prefix[2:3] == [")"] and len(prefix[1]) > 2
    return 3 if is_agency and prefix[1] not in QUALIFIERS else 0


def find_prefixes(words: list[str]) -> list[range]:
    """Return the consecutive ranges of any dateline, connective and date that start `words`."""
    edges = [0, measure_dateline(words)]
    first, second, *_ = *words[edges[-1] : edges[-1] + 2], "", ""
    if first in lexicon.CONNECTIVES and first not in TIME_WORDS and second == ",":
        edges.append(edges[-1] + 2)
    elif first in ("but", "and") and second not in ("for", "yet", "so", "then"):
        edges.append(edges[-1] + 1)
    rest = words[edges[-1] :]
    date = list(takewhile(lambda w: w in TIME_WORDS or w == "on", rest[:_MAX_DATE_WORDS]))
    following = rest[len(date) : len(date) + _MAX_DATE_WORDS]
    is_whole = not any(word in TIME_WORDS or word[0].isdigit() for word in following)
    if date and following[:1] == [","] and is_whole and _is_past_event(rest):
        edges.append(edges[-1] + len(date) + 1)
    spans = [range(start, stop) for start, stop in pairwise(edges) if start < stop]
    return [span for span in spans if len(words) - span.stop >= _MIN_CLAIM_WORDS]


def _is_past_event(words: list[str]) -> bool:
    """Return whether `words` report an event, which remains true without its time or cause."""
    return _SCOPE_MARKERS.isdisjoint(words) and any(map(is_past_form, words))


def _find_brackets(words: list[str], start: int) -> Iterator[range]:
    openings: list[int] = []
    for position in range(start, len(words)):
        if words[position] == "(":
            openings.append(position)
        elif words[position] == ")" and openings and (opening := openings.pop()) > start:
            inner, previous = words[opening + 1 : position], words[opening - 1]
            is_label = len(inner) == 1 and len(inner[0]) < 4  # "section 5(a)", "(iii)"
            is_after_word = previous[-1].isalnum() or previous in ("%", ")", '"', "'")
            is_operand = not is_after_word or previous in lexicon.LINKING_WORDS  # "of (x + y)"
            has_terminator = position + 1 == len(words) and words[-2] in SENTENCE_TERMINATORS
            if not (is_label or is_operand or has_terminator):
                yield range(opening, position + 1)


def _find_comma_asides(words: list[str], start: int) -> Iterator[range]:
    """Yield the ages, relative clauses and appositions between two commas."""
    commas = [position for position in range(start, len(words) - 2) if words[position] == ","]
    for opening, closing in pairwise(commas):
        inner, following = words[opening + 1 : closing], words[closing + 1]
        if not 0 < len(inner) <= _MAX_ASIDE_WORDS or opening == start:
            continue
        subject = words[start:opening]
        is_subject = (
            opening == commas[0]
            and subject[0] not in _PREPOSITIONS
            and _SUBORDINATORS.isdisjoint(subject)
        )
        is_predicate = following in AUXILIARIES or is_past_form(following)
        is_predicate = is_predicate and words[closing + 2] != "by"
        is_age = len(inner) <= 2 and inner[:-1] in ([], ["aged"]) and inner[-1].isdigit()
        if is_age and len(inner[-1]) < 3:
            is_list = words[opening - 1][0].isdigit() or following[0].isdigit()
            if not is_list and (is_predicate or (is_subject and following not in ("and", "or"))):
                has_other_aside = following in RELATIVE_PRONOUNS | ARTICLES | {"from", "of"}
                yield range(opening, closing + (not has_other_aside))
        elif is_subject and is_predicate and not count_finite_verbs(subject, is_certain=True):
            is_apposition = inner[0] in ARTICLES and markers.REPORTS.isdisjoint(inner)
            if is_apposition or inner[0] in RELATIVE_PRONOUNS | {"including", "pictured"}:
                yield range(opening, closing + 1)


def _find_dates(words: list[str], start: int) -> Iterator[range]:
    """Yield the "on Monday" that follows a past tense, before the verb's complement."""
    for position in range(start + 2, len(words) - 3):
        if words[position] == "on" and words[position + 1] in WEEKDAYS:
            is_complement = words[position + 2] in ARTICLES | {"that", "to", "it"}
            is_complement = is_complement and words[position + 3] not in WEEKDAYS
            is_after_verb = is_past_form(words[position - 1])
            if is_complement and is_after_verb and _is_past_event(words[start:position]):
                yield range(position, position + 2)


def find_asides(words: list[str], start: int) -> list[range]:
    """Return the optional ranges inside the clauses of `words`, from position `start`."""
    asides = [*_find_brackets(words, start), *_find_comma_asides(words, start)]
    dashes = [position for position in range(start + 1, len(words)) if words[position] == "--"]
    if len(dashes) == 2 and dashes[1] + 2 < len(words) and dashes[1] - dashes[0] > 2:
        asides.append(range(dashes[0], dashes[1] + 1))
    parts = ((span, words[span.start : span.stop]) for span in asides)
    asides = [span for span, part in parts if _is_balanced(part) and not _has_qualifier(part)]
    return [*asides, *_find_dates(words, start)]


def _is_complete_claim(words: list[str], tail: list[str]) -> bool:
    """Return whether every clause of `words` has its verb, so that `tail` has none of theirs."""
    if len(words) < _MIN_CLAIM_WORDS or words[-1] in lexicon.INCOMPLETE_ENDINGS | markers.REPORTS:
        return False
    if words[0] in _PREPOSITIONS or not _SUBORDINATORS.isdisjoint(words[:3]):
        if "," not in words:
            return False
        words = words[words.index(",") + 1 :]
    is_certain = count_finite_verbs(["", *tail], is_certain=False) > 0
    openers = RELATIVE_PRONOUNS | {"that", "but", "because", "while", "when", "although", "if"}
    clause_count = 1 + sum(word in openers for word in words)
    clause_count += sum(
        word in ("said", "says", "told") and "that" not in words[position : position + 5]
        for position, word in enumerate(words)
    )
    return count_finite_verbs(words, is_certain) >= clause_count


def _is_optional_clause(claim: list[str], tail: list[str]) -> bool:
    """Return whether `tail`, with any comma before it, only adds to `claim`."""
    has_comma = tail[0] == ","
    opener, following, *_ = *tail[has_comma:], "", ""
    if not following or not _CLAIM_MODIFIERS.isdisjoint(tail) or not _is_balanced(tail):
        return False
    if opener in _ADJUNCT_OPENERS:
        is_past_clause = opener != "when" and any(map(is_past_form, tail))
        if has_comma and (is_past_clause or opener == "amid"):
            return lexicon.NEGATIONS.isdisjoint(claim) or opener != "because"
        is_connected = claim[-1] in _CONNECTED_WORDS or claim[-1].endswith("ly")
        return _is_past_event(claim) and (has_comma or not is_connected)
    if not has_comma:
        return False
    if (opener, following) == ("and", "that"):  # a second complement of "said"
        return "that" in claim and count_finite_verbs(tail[2:], is_certain=False) > 0
    if opener in RELATIVE_PRONOUNS:
        return not _has_qualifier(tail)
    has_object = following in ARTICLES or following == "that" or following[0].isdigit()
    is_participle = opener.endswith("ing") and opener != "including"
    is_list = any(a in ("and", "or") and b.endswith("ing") for a, b in pairwise(tail))
    return is_participle and has_object and not is_list


def _measure_attribution(words: list[str]) -> int:
    """Return the length of a suffix of `words` such as ", police said on Monday", or 0."""
    if "," not in words:
        return 0
    length = words[::-1].index(",") + 1
    suffix = [word for word in words[-length:] if word not in TIME_WORDS and word != "on"]
    is_report = suffix[-1] in markers.REPORTS or suffix[1:2] == ["according"]
    return length if is_report and len(suffix) > 2 and RELATIVE_PRONOUNS.isdisjoint(suffix) else 0


def find_trailing_clauses(words: list[str], start: int, asides: list[range]) -> list[range]:
    """Return the optional clauses that end `words` or precede its attribution, last first."""
    skipped = {position for aside in asides for position in aside}
    positions = [position for position in range(start, len(words)) if position not in skipped]
    while positions and words[positions[-1]] in SENTENCE_TERMINATORS:
        positions.pop()
    body = [words[position] for position in positions]
    if not body or "?" in words or words[-1] in ('"', "'"):
        return []
    stop = len(words)
    while words[stop - 1] in SENTENCE_TERMINATORS:
        stop -= 1
    clauses: list[range] = []
    if length := _measure_attribution(body):
        body, suffix = body[:-length], body[-length:]
        is_official = length <= _MAX_ATTRIBUTION_WORDS and suffix[1] in _AUTHORITIES
        is_fact = _is_past_event([*body, *suffix]) and markers.OPINION_MARKERS.isdisjoint(body)
        if is_official and is_fact and '"' not in body and _is_complete_claim(body, []):
            clauses.append(range(positions[len(body)], stop))
        stop = positions[len(body)]
    for end in reversed(range(_MIN_CLAIM_WORDS, len(body) - 1)):
        word = body[end]
        if word != "," and (word not in _ADJUNCT_OPENERS or body[end - 1] == ","):
            continue
        claim, tail = body[:end], body[end:]
        if (
            _is_optional_clause(claim, tail)
            and _is_balanced(claim)
            and _is_complete_claim(claim, tail)
        ):
            clauses.append(range(positions[end], stop))
        elif word == "," and body[end + 1] not in _PREPOSITIONS:
            break  # the words after this comma may be a main clause or a list item
    return clauses
