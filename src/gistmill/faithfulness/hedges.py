"""Check that an uncertain, intended or demanded event is not stated as a fact."""

from gistmill.faithfulness import markers
from gistmill.faithfulness.comparison import Comparison
from gistmill.faithfulness.negation import find_governed_words
from gistmill.text.lexicon import parse_words

_HEDGE_PHRASES = {
    ("charged", "with"),
    ("talks", "to"),
    ("is", "considering"),
    ("are", "considering"),
}
_HEDGE_SOURCES = (
    markers.HEDGES | markers.OBLIGATIONS | markers.INFINITIVE_HEDGES | markers.INTENTIONS
)
_HEDGE_PARAPHRASES = (
    (_HEDGE_SOURCES | markers.OPINION_REPORTS)
    | markers.inflect_verbs("see eye mull consider seek risk suspect charge probe arrest face")
    | markers.inflect_verbs("urge call need demand")
    | parse_words("? can seen set bid talks potential reported suspicion")
)


def _is_hedge(comparison: Comparison, position: int) -> bool:
    word = comparison.source[position]
    previous, following = (comparison.get_source_word(position + step) for step in (-1, 1))
    if word not in markers.HEDGES and word not in markers.OBLIGATIONS:
        return following == "to"
    if word == "may":  # or the month
        return following.isalpha() and previous not in ("in", "of", "since", "last", "for", "on")
    is_inverted = word == "should" and following in markers.ARTICLES  # a condition
    return following not in ("not", "n't") and previous != "as" and not is_inverted


def keeps_hedges(comparison: Comparison) -> bool:
    """Return whether a hedged phrase that the summary uses has a hedge there too."""
    hedges = [p for p in comparison.find_markers(_HEDGE_SOURCES) if _is_hedge(comparison, p)]
    phrase_ends = comparison.find_phrases(_HEDGE_PHRASES)
    hedges += phrase_ends
    # "The plan may cut jobs" has no second hedge in "plan".
    others = [
        position
        for position in (comparison.find_markers(_HEDGE_PARAPHRASES) if hedges else ())
        if position not in hedges
        and position + 1 not in phrase_ends
        and comparison.source[position] not in markers.OPINION_REPORTS
    ]
    if not hedges or comparison.has_any(_HEDGE_PARAPHRASES, ignored=others):
        return True
    for position in hedges:
        is_intention = comparison.source[position] in markers.INTENTIONS
        if is_intention and not comparison.word_set.isdisjoint(("to", "will", "would")):
            continue
        is_modal = comparison.source[position] in markers.AUXILIARIES
        scope = find_governed_words(comparison, position)[: None if is_modal else 2]
        if comparison.list_kept_indices(scope):
            return False
    return True
