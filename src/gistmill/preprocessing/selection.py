"""Select the sentences of a document that the encoder reads."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from gistmill.arrays import Bools, Ints
from gistmill.document.content import Content
from gistmill.text.lexicon import FUNCTION_WORDS
from gistmill.text.words import Passage, tokenize_words

_MAX_CACHED_SEGMENTS = 500
"""Later segments are tokenized again if they are selected, which bounds the memory."""
_LEAD_WORDS = 30
"""A sentence that starts within this many words is always selected."""
_REDUNDANCY_FACTOR = 0.85
"""Multiplies the weight of a word once a selected sentence contains it."""
_POSITION_EXPONENT = 0.2


class SentenceSelector(Protocol):
    def __call__(self, content: Content, max_words: int, /) -> Passage:
        """Return at most `max_words` words of `content`, in document order."""


class _Segment(NamedTuple):
    """A sentence, or part of a long one."""

    words: list[str]
    spans: list[tuple[int, int]]
    ends_sentence: bool
    follows_gap: bool = False


def _iterate_segments(content: Content, max_length: int) -> Iterator[_Segment]:
    for start, end in content.sentence_spans:
        sentence = tokenize_words(content.text[start:end], offset=start)
        words, spans = sentence.words, sentence.spans
        for index in range(0, len(words), max_length):
            part = slice(index, index + max_length)
            yield _Segment(words[part], spans[part], part.stop >= len(words))


def _join_segments(text: str, segments: Iterable[_Segment], is_complete: bool) -> Passage:
    passage, ends = Passage(text, [], [], is_complete), set()
    for words, spans, ends_sentence, follows_gap in segments:
        if follows_gap:
            passage.gap_positions.append(len(passage.words))
        passage.words.extend(words)
        passage.spans.extend(spans)
        if ends_sentence:
            ends.add(len(passage.words))
    passage.sentence_ends.extend(sorted({*ends, *passage.gap_positions, len(passage.words)} - {0}))
    return passage


def _take_segments(segments: Iterator[_Segment], max_words: int) -> tuple[list[_Segment], bool]:
    """Return the first `segments`, until they exceed `max_words`, and whether that is all."""
    taken, word_count = [], 0
    for segment in segments:
        taken.append(segment)
        if (word_count := word_count + len(segment.words)) > max_words:
            return taken, False
    return taken, True


def select_lead(content: Content, max_words: int) -> Passage:
    """Return the first `max_words` words of `content`."""
    segments, is_complete = _take_segments(_iterate_segments(content, max_words), max_words)
    return _join_segments(content.text, segments, is_complete).truncate(max_words)


def _choose_segments(lengths: Ints, segment_ids: Ints, word_ids: Ints, max_words: int) -> Bools:
    """Select greedily. Segment `segment_ids[i]` contains the content word `word_ids[i]`."""
    is_selected: Bools = lengths.cumsum() - lengths < min(_LEAD_WORDS, max_words // 2 + 1)
    counts = np.maximum(np.bincount(word_ids, minlength=1), 1)
    weights = np.log(counts) * np.log1p(len(lengths) / counts)  # recurrent, but not ubiquitous
    costs = (lengths + 10.0) * lengths.cumsum() ** _POSITION_EXPONENT
    while (fits := ~is_selected & (lengths <= max_words - lengths[is_selected].sum())).any():
        scores = np.bincount(segment_ids, weights[word_ids], len(lengths)) / costs
        best = np.where(fits, scores, -1).argmax()
        is_selected[best] = True
        weights[word_ids[segment_ids == best]] *= _REDUNDANCY_FACTOR
    return is_selected


def select_salient(content: Content, max_words: int) -> Passage:
    """Return the lead and the most salient sentences of `content`, in at most `max_words` words."""
    text, remaining = content.text, _iterate_segments(content, max(1, max_words // 2))
    first_segments, is_complete = _take_segments(remaining, max_words)
    if is_complete:
        return _join_segments(text, first_segments, True)
    ids: dict[str, int] = {}
    segments: list[_Segment] = []
    lengths, content_counts, word_ids = array("q"), array("q"), array("q")
    for segment in chain(first_segments, remaining):
        words = [
            w for w in dict.fromkeys(segment.words) if w[0].isalpha() and w not in FUNCTION_WORDS
        ]
        word_ids.extend([ids.setdefault(word, len(ids)) for word in words])
        lengths.append(len(segment.words))
        content_counts.append(len(words))
        if len(segments) >= _MAX_CACHED_SEGMENTS:
            segment = segment._replace(
                words=[], spans=[(segment.spans[0][0], segment.spans[-1][1])]
            )
        segments.append(segment)
    segment_ids = np.repeat(np.arange(len(segments)), content_counts)
    is_selected = _choose_segments(np.array(lengths), segment_ids, np.array(word_ids), max_words)

    def restore_segment(index: int) -> _Segment:
        words, spans, ends_sentence, _ = segments[index]
        if not words:
            start, end = spans[0]
            passage = tokenize_words(text[start:end], lengths[index], start)
            words, spans = passage.words, passage.spans
        return _Segment(words, spans, ends_sentence, index > 0 and not is_selected[index - 1])

    selected = map(restore_segment, np.flatnonzero(is_selected).tolist())
    return _join_segments(text, selected, False).truncate(max_words)
