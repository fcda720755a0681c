"""Tie a summary's words and sentences to the document."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gistmill.decoding.engine import SOURCES, TokenAttribution
from gistmill.document.content import Content
from gistmill.faithfulness.rules import invents_word
from gistmill.inference.summary import Source, Word
from gistmill.preprocessing.tokenizer import EncodedSource
from gistmill.text.detokenizer import OutputSentence, OutputToken
from gistmill.text.lexicon import is_content_word
from gistmill.text.words import Passage

_MIN_SOURCE_WORDS = 2
"""A second source sentence must supply this many content words that the others lack."""
_FIRST_PERSON = frozenset({"i", "me", "my", "we", "our"})


def cite_span(content: Content, start: int, end: int) -> Source:
    """Return the source for the span from `start` to `end` of `content.text`."""
    block, span = content.get_block(start), content.to_document_span(start, end)
    return Source(*span, content.document.name, block.page, block.speaker, block.time)


def _find_source_ranges(tokens: Iterable[OutputToken], passage: Passage) -> list[range]:
    """Return the word positions of each sentence of `passage` that supplies `tokens`, in order."""
    edges, words = [0, *passage.sentence_ends], passage.words
    positions = [p for token in tokens if (p := token.source_position) is not None]
    indices = [bisect_right(edges, position) - 1 for position in positions]
    uncovered = {words[position] for position in positions if is_content_word(words[position])}
    ranges: list[range] = []
    for index, _ in Counter(indices).most_common():
        start, end = edges[index : index + 2]
        supplied = uncovered.intersection(words[start:end])
        if not ranges or len(supplied) >= _MIN_SOURCE_WORDS:
            uncovered -= supplied
            ranges.append(range(start, end))
    return sorted(ranges, key=lambda positions: positions.start)


def find_sources(tokens: Iterable[OutputToken], passage: Passage, content: Content) -> list[Source]:
    """Return the sentences of `passage` that supply a summary sentence's `tokens`, in order."""
    return [
        cite_span(content, passage.spans[positions[0]][0], passage.spans[positions[-1]][1])
        for positions in _find_source_ranges(tokens, passage)
    ]


def format_speaker_label(speaker: str | None) -> str:
    """Return the prefix of a sentence that `speaker` said."""
    return "" if speaker is None else f"{speaker}: "


def add_speaker_label(
    sentence: OutputSentence, passage: Passage, content: Content
) -> OutputSentence:
    """Return `sentence` after its speaker's name, if it is one speaker's own statement.

    A label on a model's own description, such as "The patient denies pain", would misquote.
    """
    speakers = {source.speaker for source in find_sources(sentence.tokens, passage, content)}
    if len(speakers) != 1:
        return sentence
    words = [token.text.lower() for token in sentence.tokens]
    cited = [passage.words[p] for r in _find_source_ranges(sentence.tokens, passage) for p in r]
    if _FIRST_PERSON.isdisjoint(words) and invents_word(words, cited, None):
        return sentence
    return sentence._replace(text=format_speaker_label(*speakers) + sentence.text)


def attribute_copied_words(
    tokens: Iterable[OutputToken], passage: Passage, content: Content
) -> list[Word]:
    """Return the words of a summary whose `tokens` are all copied from `passage`."""
    shares = {name: float(name == "copy") for name in SOURCES}
    return [
        Word(token.text, dict(shares), content.to_document_span(*passage.spans[position]))
        for token in tokens
        if (position := token.source_position) is not None
    ]


def _find_cited_occurrence(
    position: int, words: list[str], cited_positions: Sequence[int], expected_position: int
) -> int:
    """Return the occurrence of `words[position]` that a summary sentence used.

    That is `position` if it is cited, or if no cited word equals it. Otherwise it is the equal
    word in `cited_positions` that is nearest to `expected_position`.
    """
    if position in cited_positions:
        return position
    occurrences = (p for p in cited_positions if words[p] == words[position])
    return min(occurrences, key=lambda p: abs(p - expected_position), default=position)


def attribute_words(
    tokens: Sequence[OutputToken],
    steps: list[int],
    attribution: TokenAttribution,
    source: EncodedSource,
    content: Content,
) -> Iterator[Word]:
    """Yield a word for each of one sentence's `tokens`. `steps` indexes `attribution` by word.

    The pointer's probability is summed over all occurrences of a word, so its maximum can be in
    any sentence. A copy's occurrence therefore comes from the alignment.
    """
    pointers = {"copy": attribution.copy_positions, "concept": attribution.concept_positions}
    passage = source.passage
    cited_positions = [p for positions in _find_source_ranges(tokens, passage) for p in positions]
    position = -1
    for token in tokens:
        step = steps[token.word_index]
        shares = attribution.shares[step].astype(float)
        word = Word(
            token.text, dict(zip(SOURCES, (shares / shares.sum()).tolist(), strict=True)), None
        )
        if word.origin == "topic":
            word = word._replace(topic=int(attribution.topics[step]))
        elif word.origin in pointers:
            candidate = token.source_position if word.origin == "copy" else None
            if candidate is None:
                token_index = min(int(pointers[word.origin][step]), source.token_count - 1)
                candidate = source.word_positions[token_index]
            position = _find_cited_occurrence(
                candidate, passage.words, cited_positions, position + 1
            )
            word = word._replace(source=content.to_document_span(*passage.spans[position]))
        yield word
