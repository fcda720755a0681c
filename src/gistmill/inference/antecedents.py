"""Find what an English sentence needs before it: a pronoun's antecedent, or a reply's question."""

from itertools import dropwhile, islice, pairwise, takewhile

from gistmill.faithfulness.checker import Words
from gistmill.preprocessing.sentence_table import SentenceTable
from gistmill.text.detokenizer import CandidateSummary
from gistmill.text.lexicon import DETERMINERS, RELATION_WORDS, is_content_word, parse_words
from gistmill.text.words import Passage


def _parse_phrases(phrases: str) -> frozenset[tuple[str, ...]]:
    return frozenset(tuple(phrase.split("_")) for phrase in phrases.split())


_CONNECTIVES = _parse_phrases(
    "but and yet however meanwhile moreover furthermore additionally nevertheless nonetheless "
    "thus hence therefore consequently also so then still_, plus_, finally_, similarly_, "
    "likewise_, indeed_, specifically_, in_addition_, in_fact_, in_contrast_, in_particular_, "
    "for_example_, for_instance_, as_a_result_, at_the_same_time_, on_the_other_hand_, "
    "well_, okay_, oh_, hi_, hello_,"
)
"""Openers whose deletion leaves the same claim."""
_AMBIGUOUS_CONNECTIVES = frozenset({"so", "also", "then"})
"""These are connectives before a subject, but not in "So far" or "Also present was"."""
_SUBJECT_OPENERS = DETERMINERS | {",", "i", "we", "you", "they", "this", "there", "if"}
_CONNECTIVE_LENGTHS = sorted({len(phrase) for phrase in _CONNECTIVES}, reverse=True)
_PERSONAL_PRONOUNS = frozenset(["he", "she", "they", "his", "her", "their"])
_OTHER_ANAPHORS = parse_words("it its this that these those such instead otherwise then")
_DEMONSTRATIVES = frozenset({"this", "these"})
_DEICTIC_NOUNS = parse_words(
    "act bill section paper study work article report review survey letter week weekend month year "
    "season morning afternoon evening spring summer fall autumn winter past time"
)
"""After "this", these refer to the document itself or to its date."""
_CONTRAST_WORDS = frozenset({"other", "another", "others"})
_MAX_MENTION_DISTANCE = 10
_REPLIES = frozenset({"yes", "yeah", "yep", "no", "nope", "not", "never", "sure"})
_MAX_FRONTED_WORDS, _MAX_ELLIPTICAL_WORDS, _SUBJECT_WORDS, _MAX_CHAIN_LENGTH = 5, 8, 4, 4
_MAX_INTERJECTION_WORDS, _MAX_PURPOSE_WORDS = 2, 7


def has_demonstrative(words: Words) -> bool:
    """Return whether `words` have a phrase such as "this gap", before any quotation."""
    unquoted = [*takewhile(lambda word: word != '"', words), ""]
    return any(a in _DEMONSTRATIVES and b not in _DEICTIC_NOUNS for a, b in pairwise(unquoted))


def _measure_purpose(words: Words) -> int:
    """Return the length of an opening such as "To bridge this gap,", or 0."""
    head = list(words[:_MAX_PURPOSE_WORDS])
    length = head.index(",") + 1 if head[:1] == ["to"] and "," in head else 0
    return length * has_demonstrative(head[:length])


def measure_connective(words: Words) -> int:
    """Return the length of the opening connectives of `words`, such as "However,", or 0."""
    end = _measure_purpose(words)
    while length := next(
        (n for n in _CONNECTIVE_LENGTHS if tuple(words[end : end + n]) in _CONNECTIVES), 0
    ):
        following = words[end + 1 : end + 2]
        if words[end] in _AMBIGUOUS_CONNECTIVES and _SUBJECT_OPENERS.isdisjoint(following):
            break
        end += length
        end += list(words[end : end + 1]) == [","]
    return end if sum(word[0].isalnum() for word in words[end : end + 4]) > 1 else 0


def find_anaphor(words: Words) -> str | None:
    """Return the word that opens `words`, or its main clause, and refers to an earlier sentence."""
    for mark, word in pairwise(words):
        if mark in ('"', "'") and word in ("he", "she"):  # as in '"We won," she said.'
            return word
    words = list(words[measure_connective(words) :])
    if words and words[0] in RELATION_WORDS and "," in words[:_MAX_FRONTED_WORDS]:
        words = words[words.index(",") + 1 :]
    first, *rest = [word for word in words[:8] if word[0].isalnum() or word == "'s"] or [""]
    is_expletive = first == "it" and not {"that", "whether"}.isdisjoint(rest[:4])
    if is_expletive or (first == "this" and not _DEICTIC_NOUNS.isdisjoint(rest[:1])):
        return None
    return first if first in _PERSONAL_PRONOUNS or first in _OTHER_ANAPHORS else None


def resolve_opening(candidate: CandidateSummary, source: Passage) -> CandidateSummary:
    """Return `candidate` from its first sentence that needs no antecedent, without a connective.

    The opening of `source` is acceptable, since no antecedent exists.
    """
    allowed = None, find_anaphor(source.words[: source.sentence_ends[0]])
    sentences = list(dropwhile(lambda s: find_anaphor(s) not in allowed, candidate.sentences))
    if sentences:
        sentences[0] = sentences[0][measure_connective(sentences[0]) :]
    if sum(map(len, sentences)) == sum(map(len, candidate.sentences)):
        return candidate
    return CandidateSummary(sentences, candidate.is_finished, is_repaired=candidate.is_repaired)


def is_reply(table: SentenceTable, index: int) -> bool:
    """Return whether sentence `index` is unintelligible without another speaker's question."""
    if not index or table.blocks[index].speaker == table.blocks[index - 1].speaker:
        return False
    words = table.sentences[index]
    is_elliptical = words[0] in _REPLIES or len(words) <= _MAX_ELLIPTICAL_WORDS
    return is_elliptical and "?" in table.sentences[index - 1][-2:]


def _find_antecedent(table: SentenceTable, index: int) -> int | None:
    first = int(table.part_starts[index])
    if index == first:
        return None
    if is_reply(table, index):
        return index - 1
    anaphor = find_anaphor(table.sentences[index])
    if anaphor is None:
        return None
    earlier = range(index - 1, max(first, index - _MAX_CHAIN_LENGTH) - 1, -1)
    candidates = (i for i in earlier if len(table.sentences[i]) > _MAX_INTERJECTION_WORDS)
    if anaphor in _PERSONAL_PRONOUNS:
        candidates = (
            i for i in candidates if find_anaphor(table.sentences[i]) not in _PERSONAL_PRONOUNS
        )
    return next(candidates, earlier[-1])


def _get_subject_words(words: Words) -> set[str]:
    return set(islice(filter(is_content_word, words), _SUBJECT_WORDS))


def find_opening_antecedent(table: SentenceTable, index: int) -> int | None:
    """Return the sentence that must precede sentence `index`, if that would open a summary.

    It introduces the subject of "The ban covers ...", or what "this gap" or "him" refers to.
    """
    if index == (first := int(table.part_starts[index])):
        return None
    words = table.sentences[index]
    words = words[measure_connective(words) :]
    is_contrast = not _CONTRAST_WORDS.isdisjoint(words[:2])
    if is_contrast or has_demonstrative(words) or "him" in words:
        return index - 1
    if words[0] != "the":
        return None
    subject = set(takewhile(is_content_word, words[1:_SUBJECT_WORDS]))
    earlier = range(max(first, index - _MAX_MENTION_DISTANCE), index)
    return next((i for i in earlier if not subject.isdisjoint(table.sentences[i])), None)


def find_missing_antecedent(table: SentenceTable, index: int, previous: int | None) -> int | None:
    """Return the sentence that sentence `index` needs, if a summary has `previous` before it.

    A sentence with the subject of its antecedent also serves a personal pronoun.
    """
    antecedent = _find_antecedent(table, index)
    if antecedent is None or previous is None:
        return antecedent
    subjects = [_get_subject_words(table.sentences[i]) for i in (previous, antecedent)]
    is_personal = find_anaphor(table.sentences[index]) in _PERSONAL_PRONOUNS
    has_same_subject = is_personal and not subjects[0].isdisjoint(subjects[1])
    is_served = previous >= antecedent or (has_same_subject and not is_reply(table, index))
    return None if is_served else antecedent
