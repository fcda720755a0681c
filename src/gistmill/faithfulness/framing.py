"""Check that a reported, denied or quoted claim is not stated as a fact."""

import re
from collections.abc import Sequence

from gistmill.faithfulness import markers
from gistmill.faithfulness.comparison import Comparison
from gistmill.faithfulness.quotations import find_quoted_ranges
from gistmill.faithfulness.syntax import count_finite_verbs, is_past_form
from gistmill.text.lexicon import FUNCTION_WORDS, parse_words
from gistmill.text.sentences import SENTENCE_TERMINATORS

_COMPLEMENTIZERS = parse_words("that whether")
_CLAIM_BOUNDARIES = SENTENCE_TERMINATORS | {";", "but"}
_ATTRIBUTIONS = markers.REPORTS | markers.HEDGES | {":", "?"}
_ATTRIBUTIONS |= markers.inflect_verbs("call urge see expect describe ask vow charge blame")
_QUESTION_MARKERS = markers.HEDGES | {"whether", "if", "?"}
_SELF_DESCRIPTION = re.compile(r"(said|says) (that )?(he|she) (is|was) (?!\w+(ing|ed)\b|to\b)")
_CLAUSE_NOUNS = markers.REPORTS | parse_words("idea notion theory belief view myth story charge")
_SAYING_VERBS = parse_words("said says told")
_PARTISANS = parse_words(
    "critics opponents supporters activists prosecutors lawsuit suit complaint"
)
"""Speakers whose statement is an opinion under any reporting verb."""
_FACTIVE_WORDS = parse_words("news fact so such now given clear statement data figures")
"""Words other than verbs whose "that" clause is asserted."""
_MIN_CLAIM_WORDS, _MAX_FRAME_WORDS = 2, 5
_MIN_QUOTED_WORDS, _MIN_UNPARSED_CLAUSE_WORDS = 3, 8


def has_attribution(comparison: Comparison, claim: Sequence[int]) -> bool:
    """Return whether the summary attributes, hedges or quotes the source positions `claim`."""
    if comparison.has_any(_ATTRIBUTIONS, ignored=claim):
        return True
    spans = find_quoted_ranges(comparison.words, is_closed=True)
    indices = comparison.list_kept_indices(claim)
    return 2 * sum(index in span for span in spans for index in indices) > len(indices) // 2


def _find_claim(comparison: Comparison, position: int) -> range:
    """Return the positions of the clause after `position`, or none unless the summary uses it."""
    claim = range(position + 1, comparison.find_end(position, _CLAIM_BOUNDARIES))
    return claim if len(comparison.list_kept_indices(claim)) >= _MIN_CLAIM_WORDS else range(0)


def _find_governor(comparison: Comparison, position: int) -> int | None:
    """Return the position of the word that embeds the clause after `position`, unless neutral."""
    source, start = comparison.source, comparison.find_start(position)
    frame = [
        p
        for p in range(start, position)
        if comparison.source_roots[p] and source[p] not in markers.TIME_WORDS
    ][-_MAX_FRAME_WORDS:]
    if not frame or source[position - 1] in _FACTIVE_WORDS:
        return None
    last = frame[-1]
    if verbs := [p for p in frame if is_past_form(source[p])]:
        if source[verbs[-1]] not in markers.NEUTRAL_REPORTS:
            return verbs[-1]
    elif len(frame) > 1:  # "debunk the claim that", "dismisses reports that"
        if source[last - 1] in markers.ARTICLES or source[frame[-2]] in markers.NEGATIVE_WORDS:
            return frame[-2]
    elif markers.ARTICLES.issuperset(source[start:last]) and source[start - 1 : start] not in (
        [","],
        [")"],
    ):
        # In "reports that ... are wrong", the governor is the predicate after the clause.
        return max(comparison.find_scope(position, len(source)), default=last)
    is_neutral = any(source[p] in markers.NEUTRAL_REPORTS for p in frame)
    return None if is_neutral and source[last] not in markers.OPINION_REPORTS else last


def _is_relative_pronoun(comparison: Comparison, position: int) -> bool:
    """Return whether a verb follows the "that" at `position`, or it is a determiner of a time."""
    following, second = (comparison.get_source_word(position + step) for step in (1, 2))
    if following.endswith("ly"):
        return second.endswith("s") or is_past_form(second)
    if following.endswith("s") and following.isalpha() and following not in FUNCTION_WORDS:
        # A verb, unless it is a plural subject after a reporting word.
        is_after_article = markers.ARTICLES.intersection(
            comparison.source[max(0, position - 2) : position]
        )
        is_subject = second in markers.AUXILIARIES or is_past_form(second) or not is_after_article
        governor = comparison.get_source_word(position - 1)
        if second in markers.ARTICLES or not (is_subject or governor in _CLAUSE_NOUNS):
            return True
    if is_past_form(following):  # unless an adjective, as in "that imported beef is"
        return markers.AUXILIARIES.isdisjoint(comparison.source[position + 3 : position + 4])
    return following in markers.AUXILIARIES or following in ("day", "week", "month", "year")


def _keeps_governor(comparison: Comparison, position: int, claim: range) -> bool:
    """Return whether the summary has the word at `position`, or a paraphrase of it."""
    if comparison.is_kept(position) or comparison.has_any(markers.NEGATIVE_WORDS, ignored=claim):
        return True
    if comparison.has_any(markers.OBLIGATIONS, ignored=claim):  # paraphrases "requested that"
        return True
    novel_words = set(comparison.list_novel_words(min(comparison.list_kept_indices(claim))))
    if comparison.source[position] in markers.OPINION_REPORTS and has_attribution(
        comparison, claim
    ):
        return True
    # The first word is a subject, which paraphrases no verb.
    return bool(novel_words - markers.REPORTS - {comparison.words[0]})


def _keeps_falsity(comparison: Comparison, position: int) -> bool:
    """Return whether what the word at `position` calls false is omitted, or negated."""
    following = comparison.source[position + 1 : position + _MAX_FRAME_WORDS]
    start = comparison.find_start(position)
    if "that" in following or not markers.REPORTS.isdisjoint(following):
        claim = _find_claim(comparison, position)
    elif scope := comparison.find_scope(position, 1):
        claim = range(scope[0], scope[0] + 1)
    elif comparison.get_source_word(start - 1) == ",":  # "..., a claim that is false"
        claim = range(comparison.find_start(position, _CLAIM_BOUNDARIES), start)
        if has_attribution(comparison, claim):
            return True
    else:
        claim = range(start, position)
    is_used = bool(comparison.list_kept_indices(claim))
    return not is_used or comparison.has_any(markers.NEGATIVE_WORDS, ignored=claim)


def keeps_embedding(comparison: Comparison) -> bool:
    """Return whether a clause keeps the word that embeds it, unless that is a neutral report."""
    for position in comparison.find_markers(_COMPLEMENTIZERS):
        is_question = comparison.source[position] == "whether"
        if not (claim := _find_claim(comparison, position)):
            continue
        if is_question and comparison.has_any(_QUESTION_MARKERS, ignored=claim):
            continue
        if is_question or not _is_relative_pronoun(comparison, position):
            governor = _find_governor(comparison, position)
            if governor is None and is_question:
                governor = max(0, position - 1)
            if governor is not None and not _keeps_governor(comparison, governor, claim):
                return False
    positions = comparison.find_markers(markers.FALSITY_MARKERS)
    return all(_keeps_falsity(comparison, position) for position in positions)


def _find_opinion(comparison: Comparison, position: int) -> range:
    """Return the positions of the clause that the opinion word at `position` reports."""
    source, start = comparison.source, comparison.find_start(position)
    is_trailing = comparison.get_source_word(start - 1) == ","
    if source[position] == "according" and not is_trailing:
        return range(
            comparison.find_end(position), comparison.find_end(position, _CLAIM_BOUNDARIES)
        )
    # The clause precedes ", analysts believe", ", according to" and ", a claim that".
    is_apposition = is_trailing and (
        source[start:position] == ["a"] or source[position] == "according"
    )
    following = comparison.find_scope(position, _MAX_FRAME_WORDS)
    if not is_apposition and any(source[p] not in markers.TIME_WORDS for p in following):
        return range(position + 1, comparison.find_end(position))
    return range(comparison.find_start(position, _CLAIM_BOUNDARIES), start * is_trailing)


def _keeps_opinion(comparison: Comparison, position: int) -> bool:
    """Return whether any opinion that the word at `position` reports is omitted or attributed."""
    following = " ".join(comparison.source[position : position + _MAX_FRAME_WORDS])
    is_self_description = _SELF_DESCRIPTION.match(following) is not None
    word = comparison.source[position]
    speaker = position + 2 if word == "according" else max(0, position - 2)
    is_partisan = not _PARTISANS.isdisjoint(comparison.source[speaker : speaker + 2])
    if not (is_self_description or is_partisan or word in markers.OPINION_REPORTS):
        return True
    claim = _find_opinion(comparison, position)
    indices = comparison.list_kept_indices(claim)
    if len(indices) < (1 if is_self_description else _MIN_CLAIM_WORDS):
        return True
    if has_attribution(comparison, claim) or comparison.has_any(_PARTISANS, ignored=claim):
        return True
    return _keeps_governor(comparison, position, claim)


def _is_statement(words: Sequence[str]) -> bool:
    """Return whether the quoted `words` are a clause, and not a title or a term."""
    return (
        len(words) >= _MIN_UNPARSED_CLAUSE_WORDS or count_finite_verbs(words, is_certain=False) > 0
    )


def keeps_attribution(comparison: Comparison) -> bool:
    """Return whether an opinion or a quotation keeps an attribution or its quotation marks."""
    source = comparison.source
    if not all(_keeps_opinion(comparison, p) for p in comparison.find_markers(markers.REPORTS)):
        return False
    is_reported = not _SAYING_VERBS.isdisjoint(comparison.source_set)
    if is_reported and comparison.has_any(markers.OPINION_MARKERS & comparison.source_set):
        return has_attribution(comparison, ()) or has_attribution(comparison, range(len(source)))
    quoted = [
        position
        for span in find_quoted_ranges(source)
        if (is_reported and len(span) >= _MIN_QUOTED_WORDS)
        or _is_statement(source[span.start : span.stop])
        for position in span
    ]
    is_quoted = 3 * len(comparison.list_kept_indices(quoted)) > 2 * len(comparison.positions)
    return not is_quoted or has_attribution(comparison, quoted)
