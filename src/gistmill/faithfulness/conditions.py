"""Check that a conditional claim keeps its condition."""

from gistmill.faithfulness import markers
from gistmill.faithfulness.comparison import MAJOR_BOUNDARIES, Comparison
from gistmill.faithfulness.syntax import count_finite_verbs
from gistmill.text.lexicon import NEGATIONS, parse_words

_CONDITION_PHRASES = {("long", "as"), ("subject", "to"), ("on", "condition"), ("provided", "that")}
_CONDITION_SOURCES = parse_words("should when provided until") | markers.CONDITIONS
_CONDITION_ENDS = _CONDITION_SOURCES | {last for _, last in _CONDITION_PHRASES}
_POSSIBILITIES = markers.inflect_verbs("threaten risk") | {"could", "might"}
_EXCEPTIONS = parse_words("unless except until barring without")
_CONDITION_PARAPHRASES = (markers.CONDITIONS - _EXCEPTIONS) | parse_words(
    "whether when should once subject condition conditional conditions long ?"
)


def _is_condition(comparison: Comparison, position: int) -> bool:
    previous, word = comparison.get_source_word(position - 1), comparison.source[position]
    if word == "until":  # "closed until May" only dates its claim
        clause = comparison.source[comparison.find_start(position) : position]
        return not NEGATIONS.isdisjoint(clause)
    if word in ("pending", "provided"):
        return previous == ","
    if word == "should":  # "Should the talks fail, ..."
        return (
            previous in ("", ",")
            and "?" not in comparison.source_set
            and comparison.get_source_word(position + 1) in markers.ARTICLES
        )
    if word == "when":  # "is safe when boiled", "only when"
        return previous == "only" or comparison.get_source_word(position - 2) in ("is", "are")
    if (previous, word) == ("subject", "to"):
        return comparison.get_source_word(position - 2) != "be"
    is_concession = previous in ("even", "as")
    return (word in _CONDITION_SOURCES and not is_concession) or (
        previous,
        word,
    ) in _CONDITION_PHRASES


def _find_conditional(comparison: Comparison, position: int) -> range:
    """Return the positions of the condition at `position` and of the claim that depends on it."""
    start = comparison.find_start(position - 1, MAJOR_BOUNDARIES)
    if comparison.get_source_word(position - 1) in ("", "that", "said", *MAJOR_BOUNDARIES):
        start = position
    comma = comparison.find_start(position - 1, frozenset(","))
    if comma > start and count_finite_verbs(comparison.source[comma:position], is_certain=True):
        start = comma
    return range(start, comparison.find_end(position, MAJOR_BOUNDARIES))


def keeps_conditions(comparison: Comparison) -> bool:
    """Return whether a conditional claim keeps its condition, and a condition its conjunction."""
    source = comparison.source
    for position in comparison.find_markers(_CONDITION_ENDS):
        if not _is_condition(comparison, position):
            continue
        span = _find_conditional(comparison, position)
        if len(comparison.list_kept_indices(span)) < 2:
            continue
        conditional = source[span.start : span.stop]
        is_restricted = comparison.get_source_word(position - 1) == "only"
        if is_restricted and not comparison.has_any(_EXCEPTIONS | {"only"}):
            return False
        if not _POSSIBILITIES.isdisjoint(conditional) and comparison.has_any(
            _POSSIBILITIES | {"may"}
        ):
            continue  # what could happen under a condition could happen
        same, opposite = _CONDITION_PARAPHRASES, _EXCEPTIONS
        if source[position] in _EXCEPTIONS:
            same, opposite = opposite, same
        is_inverted = comparison.has_any(NEGATIONS) == NEGATIONS.isdisjoint(conditional)
        if not comparison.has_any(same | opposite if is_inverted else same):
            return False
    return True
