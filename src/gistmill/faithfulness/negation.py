"""Check that a summary neither loses nor adds a negation."""

import re

from gistmill.faithfulness import markers
from gistmill.faithfulness.checker import Words
from gistmill.faithfulness.comparison import CLAUSE_BOUNDARIES, MAJOR_BOUNDARIES, Comparison
from gistmill.text.lexicon import NEGATIONS, RELATION_WORDS, parse_words

_SCOPE_WORDS = 3
"""The number of content words that a negation or a hedge governs."""
_NEGATION_PHRASES = {("ruled", "out"), ("rules", "out"), ("yet", "to"), ("cleared", "of")}
_NEGATION_SOURCES = markers.NEGATORS | markers.DENIALS | markers.CANCELLATIONS
_IMPLICIT_NEGATORS = markers.NEGATORS | parse_words("only unless yet")
_NEGATIVE_FORM = re.compile(r"(?:un(?!i|der|til|veil)|non|anti-|dis(?=a|h|l|o|q)).{3}|.+-free$")


def _is_negation(words: Words, position: int) -> bool:
    """Return whether the word at `position` negates, unlike "not only", "or not" or "No. 2"."""
    if words[position] in markers.CANCELLATIONS:
        complement = words[position + 1 : position + 1 + _SCOPE_WORDS]
        return "to" in complement and not any(word[0].isdigit() for word in complement)
    following = words[position + 1] if position + 1 < len(words) else ""
    if words[position] in ("failed", "doubts"):  # or "a failed bank", "doubts about"
        return following == "to" or following in markers.ARTICLES | {"that"}
    if following in ("only", "just", "fewer", "less", "doubt", ".") or following[:1].isdigit():
        return False
    return not (position and words[position - 1] in ("or", "no"))


def _is_negative(word: str) -> bool:
    return word in markers.NEGATIVE_WORDS or _NEGATIVE_FORM.match(word) is not None


def find_governed_words(comparison: Comparison, position: int) -> list[int]:
    """Return the positions that the negation or the modal verb at `position` applies to.

    Those after a preposition count only if the summary may have paraphrased the predicate.
    """
    scope = comparison.find_scope(position, _SCOPE_WORDS)
    if not scope or comparison.list_novel_words():
        return scope
    end = comparison.find_end(scope[0], RELATION_WORDS - {"to", "of"})
    return [p for p in scope if p < end]


def keeps_negations(comparison: Comparison) -> bool:
    """Return whether each negated phrase that the summary uses is negated there too."""
    words, source = comparison.words, comparison.source
    phrase_ends = comparison.find_phrases(_NEGATION_PHRASES)
    for position in comparison.find_markers(_NEGATION_SOURCES) + phrase_ends:
        scope = find_governed_words(comparison, position)
        indices = comparison.list_kept_indices(scope)
        if not indices or not _is_negation(source, position):
            continue
        marker = position - (position in phrase_ends)
        if source[marker] not in markers.NEGATORS and comparison.is_kept(marker):
            continue
        # A negative word counts only in the same clause, and not if it is itself negated.
        start = max((i + 1 for i in range(min(indices)) if words[i] in ("but", ";")), default=0)
        stop = next((i for i in range(max(indices), len(words)) if words[i] in ("but", ";")), None)
        preceding = range(comparison.find_start(position), position + 1)
        clause = frozenset(
            word
            for index, word in enumerate(words[start:stop], start)
            if _is_negative(word) and comparison.positions.get(index, position) in preceding
        )
        if not comparison.has_any(clause, ignored=range(position + 1, scope[-1])):
            return False
    return True


def adds_no_negation(comparison: Comparison) -> bool:
    """Return whether each negation of the summary has a counterpart in the source."""
    words, source = comparison.words, comparison.source
    if not comparison.has_any(NEGATIONS):
        return True
    for index, word in enumerate(words):
        if word not in NEGATIONS or not _is_negation(words, index):
            continue
        head = next((i for i in range(index + 1, len(words)) if comparison.roots[i]), None)
        context = source
        if head in comparison.positions and CLAUSE_BOUNDARIES.isdisjoint(words[index:head]):
            context = [
                source[p]
                for position, root in enumerate(comparison.source_roots)
                if root == comparison.roots[head]
                for p in range(
                    comparison.find_start(position, MAJOR_BOUNDARIES),
                    comparison.find_end(position),
                )
                if p != position
            ]
        # A negative word that the summary has too is not the one that the negation paraphrases.
        if not any(
            other in _IMPLICIT_NEGATORS
            or (_is_negative(other) and other not in comparison.word_set)
            for other in context
        ):
            return False
    return True
