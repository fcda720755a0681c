"""Every sentence of a document, as words and as flat arrays. All operations take linear time."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from gistmill.arrays import Bools, Floats, Ints
from gistmill.document.combination import CombinedDocument
from gistmill.document.content import Content
from gistmill.document.document import Span
from gistmill.text.lexicon import is_content_word
from gistmill.text.memo import Memo
from gistmill.text.stemmer import stem_word
from gistmill.text.words import Passage, count_words, split_chunk, tokenize_words

_words_by_chunk = Memo(lambda chunk: tuple(w for w, _, _ in split_chunk(chunk)), capacity=100_000)


def split_words(text: str) -> list[str]:
    """Return the words of `text`. It is faster than `tokenize_words`, which adds spans."""
    return list(chain.from_iterable(map(_words_by_chunk.__getitem__, text.split())))


class SentenceTable:
    """The sentences of `content` that have words, or those that start within `max_tokens`.

    A *term* is the stem of a content word.
    """

    def __init__(self, content: Content, max_tokens: int | None = None) -> None:
        self.content, self.is_complete, token_count = content, True, 0
        self.spans, self.sentences = list[Span](), list[list[str]]()
        for start, end in content.sentence_spans:
            if max_tokens is not None and token_count >= max_tokens:
                self.is_complete = False
                break
            if words := split_words(content.text[start:end]):
                self.spans.append((start, end))
                self.sentences.append(words)
                token_count += len(words)
        self.blocks = [content.get_block(start) for start, _ in self.spans]
        self.token_counts = np.array(list(map(len, self.sentences)), np.int64)
        self.offsets = self.token_counts.cumsum() - self.token_counts
        """The index in `word_ids` of each sentence's first word."""
        self.vocabulary = list(dict.fromkeys(chain.from_iterable(self.sentences)))
        ids = {word: index for index, word in enumerate(self.vocabulary)}
        all_words = chain.from_iterable(self.sentences)
        self.word_ids: Ints = np.fromiter(map(ids.__getitem__, all_words), np.int32)
        self.term_ids: dict[str, int] = {}
        self.terms_by_word = np.array(list(map(self._assign_term_id, self.vocabulary)), np.int64)
        """The term of each word of `vocabulary`, or -1."""
        terms, width = self.terms_by_word[self.word_ids], max(1, len(self.term_ids))
        pairs = np.arange(len(self)).repeat(self.token_counts) * width + terms
        self.term_rows, self.terms = np.divmod(np.unique(pairs[terms >= 0]), width)
        """Sentence `term_rows[i]` contains `terms[i]`. Each pair occurs once, in sentence order."""
        self._term_offsets = np.searchsorted(self.term_rows, np.arange(len(self) + 1))

    def __len__(self) -> int:
        return len(self.sentences)

    def _assign_term_id(self, word: str) -> int:
        if not is_content_word(word):
            return -1
        return self.term_ids.setdefault(stem_word(word), len(self.term_ids))

    @cached_property
    def word_counts(self) -> Ints:
        """The length of each sentence, as `count_words` counts it."""
        return np.array([count_words(self.content.text[a:b]) for a, b in self.spans], np.int64)

    @cached_property
    def starts_block(self) -> Bools:
        return np.diff([block.start for block in self.blocks], prepend=-1).astype(bool)

    @cached_property
    def part_starts(self) -> Ints:
        """For each sentence, the index of the first sentence of its own input document."""
        document = self.content.document
        starts = [p.start for p in document.parts] if isinstance(document, CombinedDocument) else []
        parts = np.searchsorted(starts, [block.start for block in self.blocks], "right")
        return np.searchsorted(parts, parts)

    def get_terms(self, index: int) -> Ints:
        """Return the distinct terms of sentence `index`."""
        return self.terms[self._term_offsets[index] : self._term_offsets[index + 1]]

    def find_terms(self, words: Iterable[str]) -> list[int]:
        """Return the distinct terms of `words` that the document has."""
        stems = dict.fromkeys(map(stem_word, filter(is_content_word, words)))
        return [self.term_ids[stem] for stem in stems if stem in self.term_ids]

    def sum_terms(self, values: Floats) -> Floats:
        """Return the sum per sentence of `values`, which has one for each of `terms`."""
        return np.bincount(self.term_rows, values, len(self)).astype(float)

    def build_passage(self, indices: Sequence[int]) -> Passage:
        """Return the passage of the sentences at the ascending `indices`."""
        text = self.content.text
        passage = Passage(text, [], [], self.is_complete and len(indices) == len(self))
        for previous, index in zip([None, *indices], indices, strict=False):
            start, end = self.spans[index]
            sentence = tokenize_words(text[start:end], offset=start)
            if previous is not None and index > previous + 1:
                passage.gap_positions.append(len(passage.words))
            passage.words.extend(sentence.words)
            passage.spans.extend(sentence.spans)
            passage.sentence_ends.append(len(passage.words))
        return passage
