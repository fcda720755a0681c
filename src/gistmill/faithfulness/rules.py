"""Rule-based checkers: `guard=splices` and `guard=words`."""

import re
from dataclasses import dataclass
from functools import lru_cache

from gistmill.faithfulness.checker import SourceSentences, Words
from gistmill.faithfulness.comparison import Comparison
from gistmill.faithfulness.framing import has_attribution
from gistmill.faithfulness.meaning import ADDITION_RULES, OMISSION_RULES, preserves_meaning
from gistmill.faithfulness.quantities import find_quantities
from gistmill.faithfulness.spelling import is_known_word
from gistmill.knowledge.concepts import ConceptTable
from gistmill.text import lexicon
from gistmill.text.lexicon import GOVERNING_WORDS, is_content_word
from gistmill.text.stemmer import stem_word

_ROOT_LENGTH = 4
_CONTEXT_WORDS = 4
_MIN_CONTENT_WORDS = 3
_MIN_SPLICED_RUN = 3
_MIN_STATEMENT_WORDS = 5
"""A shorter summary can be a label, such as "Refund request", that its document lacks."""
_LONG_HEADLINE_WORDS = 7
_MIN_RESTATED_SHARE = 0.6
"""The share of its content words that a summary sentence takes from a sentence that it restates."""
_ADDED_REPORTS = frozenset({"says", "say", "reportedly"})
"""These stand for "according to", and only weaken a claim."""
_SELF_REPORT = re.compile(
    r"^(on )?(\w+day )?(said|says|announced) (on )?(\w+day )?(that )?"
    r"((he|she|it|they) (?=will|would|'ll)|(it|they) (?=has|have|had))"
)
"""A reporting clause that keeps the subject, as in "Acme said that it will"."""


def _loses_quotation(words: Words, source: SourceSentences, index: int) -> bool:
    """Return whether `words` state sentence `index` of a longer quotation as their own."""
    if not source.is_unattributed[index] or all(source.is_unattributed):
        return False
    sentence = source.sentences[index]
    return not has_attribution(Comparison(words, sentence), range(len(sentence)))


def _collect_evidence(words: Words, source: SourceSentences, index: int) -> Words:
    """Return sentence `index`, and those that supply a number or a negation that it lacks."""
    indices = {index}
    values = {quantity.value for quantity in find_quantities(words)}
    for other in sorted(range(len(source.sentences)), key=lambda other: abs(other - index)):
        if not values:
            break
        if found := values & {q.value for q in find_quantities(source.sentences[other])}:
            indices.add(other)
            values -= found
    if not lexicon.NEGATIONS.isdisjoint(words):
        missing = set(filter(is_content_word, words)).difference(source.sentences[index])
        indices.update(
            other
            for other, sentence in enumerate(source.sentences)
            if not (lexicon.NEGATIONS.isdisjoint(sentence) or missing.isdisjoint(sentence))
        )
    return [word for other in sorted(indices) for word in source.sentences[other]]


def _is_ungrounded(words: Words, source_words: Words) -> bool:
    """Return whether `words` make a statement with no content word from `source_words`."""
    contents = set(filter(is_content_word, words))
    if len(words) < _MIN_STATEMENT_WORDS or len(contents) < 2 or contents & set(source_words):
        return False
    roots = {root for word in contents for root in _compute_roots(word)}
    return all(roots.isdisjoint(_compute_roots(w)) for w in source_words if is_content_word(w))


@dataclass(frozen=True)
class SpliceChecker:
    """Rejects a sentence that splices two of `source`, changes one's meaning, or uses none."""

    source: SourceSentences

    def is_faithful(self, words: Words) -> bool:
        source = self.source
        if _is_ungrounded(words, source.words):
            return False
        if len(source.sentences) <= 1:
            return preserves_meaning(words, source.words)
        runs = source.find_copied_runs(words)
        index = source.find_main_sentence(runs)
        sentence = source.sentences[index]
        phrases = (source.words[r.start : r.stop] for r in runs if len(r) >= _MIN_SPLICED_RUN)
        if any(sum(is_content_word(w) and w not in sentence for w in p) >= 2 for p in phrases):
            return False
        comparison = Comparison(words, _collect_evidence(words, source, index))
        if not all(rule(comparison) for rule in ADDITION_RULES):
            return False
        comparison = Comparison(words, sentence)
        if len(comparison.positions) < _MIN_RESTATED_SHARE * sum(map(bool, comparison.roots)):
            return True  # an abstraction of several sentences
        is_complete = all(rule(comparison) for rule in OMISSION_RULES)
        return is_complete and not _loses_quotation(words, source, index)


@dataclass(frozen=True)
class WordOrderChecker:
    """Accepts a sentence that `is_supported_by` one sentence of `source`, with its meaning."""

    source: SourceSentences

    def is_faithful(self, words: Words) -> bool:
        source = self.source
        has_label = words[1:2] == [":"]  # a name, as in "Lee: rents rise"
        claim = words[2:] if has_label else words
        index = source.find_main_sentence(source.find_copied_runs(claim))
        return (
            (not has_label or words[0] in source.words)
            and is_supported_by(claim, source.sentences[index])
            and not _loses_quotation(words, source, index)
            and preserves_meaning(words, source.sentences[index])
        )


@lru_cache(maxsize=20_000)
def _compute_roots(word: str) -> tuple[str, str]:
    return word[:_ROOT_LENGTH], stem_word(word)[:_ROOT_LENGTH]


def invents_word(words: Words, sentence: Words, concepts: ConceptTable | None) -> bool:
    """Return whether `words` have a content word that is no form of one in `sentence`.

    The stemmer misses short forms, such as "won". Those are `concepts` with the same initial, and
    most synonyms, which can change the claim, are not.
    """
    if not (novel := set(filter(is_content_word, words)).difference(sentence, _ADDED_REPORTS)):
        return False
    forms = [form for word in sentence for form in (word, f"{word}s")]
    links = concepts.list_links(sentence) if concepts else []
    forms += [concept for word, concept in links if word[0] == concept[0]]
    is_inflection = set(map(stem_word, forms)).issuperset(map(stem_word, novel))
    return not (is_inflection and all(map(is_known_word, novel)))


def _is_valid_link(link: Words, gap: Words) -> bool:
    """Return whether the function words `link` may stand for the source words `gap`."""
    context = set(gap[-_CONTEXT_WORDS:])
    for word in lexicon.RELATION_WORDS.intersection(link):
        is_future = word == link[0] == "to" and context & lexicon.FUTURE_AUXILIARIES
        if word not in context and not is_future:
            return False
    if gap[:1] == [","] and gap.count(",") == 1 and not link and any(map(is_content_word, gap)):
        return False  # as from "According to Lee, rebels killed ten" to "Lee killed ten"
    has_aside = gap.count(",") == 2 and gap[0] == ","
    skipped = gap[len(gap) - gap[::-1].index(",") :] if has_aside else gap
    if lexicon.CLAUSE_OPENERS.isdisjoint(skipped):
        return True
    skipped = _SELF_REPORT.sub("", " ".join(skipped) + " ").split()
    conjunctions = lexicon.CONJUNCTIONS.intersection(skipped)
    return not any(map(is_content_word, skipped)) and conjunctions <= set(link)


def _is_link_missing(link: Words, gap: Words, next_word: str) -> bool:
    """As in "Peru's [leader] resigned", "oil [and] gas", or "people [living on the] slopes"."""
    if "'s" in link and next_word.endswith("ed") and gap[-1:] != ["'s"]:
        return True
    rest = gap[gap.index(")") + 1 :] if gap[:1] == ["("] and ")" in gap else gap
    is_list = rest == [","] or "and" in rest[: 1 + (rest[:1] == [","])]
    if is_list and not any(word in GOVERNING_WORDS or word in (",", "and", "of") for word in link):
        return True
    return _loses_preposition(link, gap)


def _loses_preposition(link: Words, gap: Words) -> bool:
    last = next((word for word in reversed(gap) if word not in lexicon.DETERMINERS), None)
    return last in GOVERNING_WORDS and GOVERNING_WORDS.isdisjoint(link)


def _can_start_after(link: Words, gap: Words) -> bool:
    """Not at the object of a preposition, nor inside an opening clause such as "When ..."."""
    is_subordinate = (
        bool(gap) and gap[0] in lexicon.CONJUNCTIONS - {"but", *link} and "," not in gap
    )
    return not is_subordinate and not _loses_preposition(link, gap)


def _can_stop_before(words: Words, next_word: str) -> bool:
    """Not inside a name or compound, nor after a subject or participle that needs a complement."""
    if is_content_word(next_word) or next_word == "of":
        return next_word in lexicon.OPTIONAL_TAIL_OPENERS
    is_dangling = words[-1].endswith("ed") and next_word in lexicon.RELATION_WORDS
    is_incomplete = is_dangling or next_word in lexicon.PREDICATE_OPENERS
    return len(words) < _LONG_HEADLINE_WORDS or not is_incomplete


def is_supported_by(words: Words, sentence: Words) -> bool:
    """Return whether the content of `words` occurs in `sentence`, in order and linked alike."""
    roots = [_compute_roots(word) if is_content_word(word) else ("", "") for word in sentence]
    failed_states: set[tuple[int, int]] = set()

    def match_suffix(index: int, start: int) -> bool:
        end = next((i for i in range(index, len(words)) if is_content_word(words[i])), None)
        if end is None:
            return start == len(sentence) or _can_stop_before(words, sentence[start])
        link, expected_roots = words[index:end], _compute_roots(words[end])
        for position in range(start, len(sentence)):
            if roots[position][0] in expected_roots or roots[position][1] in expected_roots:
                gap, state = sentence[start:position], (end + 1, position + 1)
                if not index:
                    if not _can_start_after(link, gap):
                        continue
                    gap = [word for word in gap[-2:] if word not in lexicon.CLAUSE_OPENERS]
                elif _is_link_missing(link, gap, sentence[position]):
                    continue
                if _is_valid_link(link, gap) and state not in failed_states:
                    if match_suffix(*state):
                        return True
                    failed_states.add(state)
        return False

    has_content = sum(map(is_content_word, words)) >= _MIN_CONTENT_WORDS
    if has_content and words[0] in lexicon.CONJUNCTIONS - {"but"} and "," not in words:
        return False  # a subordinate clause alone
    return has_content and words[-1] not in lexicon.INCOMPLETE_ENDINGS and match_suffix(0, 0)
