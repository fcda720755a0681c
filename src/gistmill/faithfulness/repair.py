"""Apply the `guard` setting: keep faithful candidates, and repair the others from the source."""

from collections.abc import Iterable, Iterator

from gistmill.config.settings import Guard
from gistmill.faithfulness.checker import FaithfulnessChecker, SourceSentences, Words
from gistmill.faithfulness.compression import compress_like, compress_to_headline, remove_asides
from gistmill.faithfulness.deletions import RELATIVE_PRONOUNS
from gistmill.faithfulness.meaning import preserves_meaning
from gistmill.faithfulness.rules import SpliceChecker, WordOrderChecker
from gistmill.text.alignment import Aligner
from gistmill.text.detokenizer import CandidateSummary
from gistmill.text.lexicon import PHRASE_OPENERS, is_content_word

MAX_LENGTH_RATIO = 1.3
"""The maximum length of a repaired summary, as a multiple of the target length."""
_MAX_SOURCE_FRACTION = 0.5
"""Up to this fraction of the source, the lead and the model's first sentence are both kept."""
_MIN_LEAD_WORDS = 10
_MIN_SENTENCE_WORDS = 5

type IndexedSentence = tuple[int, Words]


def apply_guard(
    candidates: Iterable[CandidateSummary],
    guard: Guard,
    aligner: Aligner,
    target_length: int,
    has_lead: bool = True,
) -> Iterator[CandidateSummary]:
    """Yield the `candidates` that `guard` accepts, best first, and then repairs of the rest.

    `has_lead` is False for a conversation, whose first sentence introduces nothing.
    """
    if guard == "off":
        yield from candidates
        return
    source = SourceSentences(aligner)
    candidates = (candidate for candidate in candidates if candidate.sentences)
    if guard == "clauses":
        for candidate in candidates:
            sentences = extract_sentences(candidate.sentences, source, target_length, has_lead)
            yield CandidateSummary(sentences, is_repaired=True)
        return
    is_headline, rejected = guard == "words", list[CandidateSummary]()
    checker = WordOrderChecker(source) if is_headline else SpliceChecker(source)
    for candidate in candidates:
        # An unfinished last sentence is output only if there is no other.
        sentences = list(candidate.sentences[: None if candidate.is_finished else -1])
        is_faithful = all(map(checker.is_faithful, sentences or candidate.sentences))
        if is_faithful and (candidate.is_finished or not rejected):
            yield candidate
        else:
            rejected.append(candidate)
    prefixes = (find_faithful_prefix(candidate.sentences[0], checker) for candidate in rejected)
    if is_headline and (prefix := max(prefixes, key=len, default=())):
        yield CandidateSummary([prefix])
    for candidate in rejected:
        sentences = repair_sentences(
            candidate.sentences, checker, source, target_length, is_headline
        )
        yield CandidateSummary(sentences, is_repaired=True)


def find_faithful_prefix(words: Words, checker: FaithfulnessChecker) -> Words:
    """Return the longest prefix of `words` that ends a phrase and passes `checker`, or ()."""
    prefixes = (
        words[:end]
        for end in range(len(words) - 1, _MIN_SENTENCE_WORDS - 1, -1)
        if words[end] in PHRASE_OPENERS
        and is_content_word(words[end - 1])
        and RELATIVE_PRONOUNS.isdisjoint(words[:end])  # the main verb may follow a relative clause
    )
    return next(filter(checker.is_faithful, prefixes), ())


def repair_sentences(
    sentences: Iterable[Words],
    checker: FaithfulnessChecker,
    source: SourceSentences,
    target_length: int,
    is_headline: bool,
) -> list[Words]:
    """Replace each of `sentences` that `checker` rejects with its compressed `source` sentence.

    The result has at most `MAX_LENGTH_RATIO * target_length` tokens, or else one sentence.
    """
    indexed: list[IndexedSentence] = []
    for words in sentences:
        if checker.is_faithful(words):
            indexed.append((-1 - len(indexed), words))  # a negative index is never a duplicate
            continue
        index, sentence = _find_source_sentence(words, source)
        if is_headline:
            compressed = compress_to_headline(sentence, target_length)
        else:
            compressed = compress_like(sentence, words)
        indexed.append((index, _verify_compression(compressed, sentence)))
    return list(_fill_budget(indexed, MAX_LENGTH_RATIO * target_length).values())


def extract_sentences(
    sentences: Iterable[Words], source: SourceSentences, target_length: int, has_lead: bool = True
) -> list[Words]:
    """Return any lead and the `source` sentence of each of `sentences`, compressed and in order."""
    indexed: list[IndexedSentence] = []
    for words in sentences:
        index, sentence = _find_source_sentence(words, source)
        indexed.append((index, _verify_compression(compress_like(sentence, words), sentence)))
    # Later sentences need the lead as the antecedent of "he" or "the company".
    index = _find_usable_sentence(source, 0, _MIN_LEAD_WORDS)
    lead = index, dict(indexed).get(index) or remove_asides(source.sentences[index])
    lead = lead if has_lead else indexed[0]
    indexed.insert(1, lead)
    pair_length = sum(map(len, dict(indexed[:2]).values()))
    max_tokens = max(
        MAX_LENGTH_RATIO * target_length, min(pair_length, _MAX_SOURCE_FRACTION * len(source.words))
    )
    selected = _fill_budget([lead, *indexed] if pair_length > max_tokens else indexed, max_tokens)
    return [selected[index] for index in sorted(selected)]


def _verify_compression(compressed: Words, sentence: Words) -> Words:
    """Return `compressed` if it preserves the meaning of `sentence`, or else `sentence`."""
    return compressed if preserves_meaning(compressed, sentence) else sentence


def _find_usable_sentence(source: SourceSentences, start: int, min_length: int) -> int:
    """Return the index of the first sentence from `start` that has `min_length` words.

    A quotation without its attribution is chosen only if `source` has nothing else.
    """
    count = len(source.sentences)
    order = [*range(start, count), *reversed(range(start))]
    indices = [index for index in order if not source.is_unattributed[index]] or order
    return next((i for i in indices if len(source.sentences[i]) >= min_length), indices[0])


def _find_source_sentence(words: Words, source: SourceSentences) -> IndexedSentence:
    index = source.find_main_sentence(source.find_copied_runs(words))
    index = _find_usable_sentence(source, index, _MIN_SENTENCE_WORDS)
    return index, source.sentences[index]


def _fill_budget(indexed: Iterable[IndexedSentence], max_tokens: float) -> dict[int, Words]:
    selected: dict[int, Words] = {}
    for index, words in indexed:
        if index not in selected and (not selected or len(words) <= max_tokens):
            selected[index] = words
            max_tokens -= len(words)
    return selected
