"""Shorten a source sentence by deletions that preserve its claim."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from gistmill.faithfulness.checker import Words
from gistmill.faithfulness.deletions import (
    find_asides,
    find_prefixes,
    find_trailing_clauses,
    measure_dateline,
)
from gistmill.text.sentences import SENTENCE_TERMINATORS

_LENGTH_TOLERANCE = 2


def list_safe_deletions(sentence: Words) -> list[range]:
    """Return ranges of positions whose deletion leaves a whole sentence with the same claim.

    Any subset can be deleted together. The ranges may nest or overlap, are sorted by their start,
    and never include the final terminator.
    """
    words = list(sentence)
    prefixes = find_prefixes(words)
    start = prefixes[-1].stop if prefixes else 0
    asides = find_asides(words, start)
    clauses = find_trailing_clauses(words, start, asides)
    return sorted([*prefixes, *asides, *clauses], key=lambda span: (span.start, span.stop))


def apply_deletions(sentence: Words, deletions: Iterable[range]) -> list[str]:
    """Return `sentence` without the positions of `deletions`."""
    deleted = {position for deletion in deletions for position in deletion}
    return [word for position, word in enumerate(sentence) if position not in deleted]


def remove_asides(sentence: Words) -> list[str]:
    """Return `sentence` without its dateline and its optional asides."""
    words = list(sentence)
    start = measure_dateline(words)
    return apply_deletions(words, [range(start), *find_asides(words, start)])


def compress_like(sentence: Words, generated: Words) -> list[str]:
    """Return `sentence` with the safe deletions of which `generated` keeps under half."""
    if not (deletions := list_safe_deletions(sentence)):
        return list(sentence)
    body = [word for word in generated if word not in SENTENCE_TERMINATORS]
    blocks = SequenceMatcher(None, body, sentence, autojunk=False).get_matching_blocks()
    kept = {position for block in blocks for position in range(block.b, block.b + block.size)}

    def is_unused(deletion: range) -> bool:
        positions = [position for position in deletion if sentence[position][0].isalnum()]
        return 2 * len(kept.intersection(positions)) < len(positions)

    return apply_deletions(sentence, filter(is_unused, deletions))


def compress_to_headline(sentence: Words, target_length: int) -> list[str]:
    """Return `sentence` without its full stop, and with safe deletions down to `target_length`.

    A trailing clause is kept if the headline would be much shorter than that without it.
    """
    words = list(sentence)
    prefixes = find_prefixes(words)
    start = prefixes[-1].stop if prefixes else 0
    asides = find_asides(words, start)
    deletions = [*prefixes, *asides]
    for clause in find_trailing_clauses(words, start, asides):
        if len(apply_deletions(words, [*deletions, clause])) >= target_length - _LENGTH_TOLERANCE:
            deletions.append(clause)
    words = apply_deletions(words, deletions)
    while len(words) > 1 and words[-1] == ".":
        words.pop()
    return words
