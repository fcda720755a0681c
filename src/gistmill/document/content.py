"""The text of a document that a model reads, and its mapping back to the document."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, pairwise

from gistmill.document.document import BLOCK_SEPARATOR, CONTENT_KINDS, Block, Document, Span
from gistmill.document.segmentation import find_sentences
from gistmill.text.sentences import SENTENCE_TERMINATORS

_FINAL_PUNCTUATION = re.compile(f"[{''.join(SENTENCE_TERMINATORS)}:;,…]" + r"\W*\Z")


class Content:
    """The content blocks of `document` as one `text`, or all its blocks if none is content.

    Among several blocks, one without final punctuation gets a full stop, since a model has no
    other sign of a block's end.
    """

    def __init__(self, document: Document) -> None:
        self.document = document
        self.blocks = [b for b in document.blocks if b.kind in CONTENT_KINDS] or document.blocks
        texts = list(map(document.get_block_text, self.blocks))
        if len(texts) > 1:
            texts = [t if _FINAL_PUNCTUATION.search(t[-8:]) else f"{t}." for t in texts]
        self.text = BLOCK_SEPARATOR.join(texts)
        self._starts = [0, *accumulate(len(text) + len(BLOCK_SEPARATOR) for text in texts)]
        self._shifts: dict[int, tuple[list[int], list[int]]] = {}

    @cached_property
    def sentence_spans(self) -> list[Span]:
        """The spans in `text` of its sentences, none of which crosses a block."""
        return [
            (offset + start, offset + end)
            for offset, next_offset in pairwise(self._starts)
            for start, end in find_sentences(self.text[offset : next_offset - len(BLOCK_SEPARATOR)])
        ]

    @cached_property
    def has_several_speakers(self) -> bool:
        return len({block.speaker for block in self.blocks}) > 1

    def get_block(self, offset: int) -> Block:
        """Return the block that contains `offset` of `text`."""
        return self.blocks[bisect_right(self._starts, offset) - 1]

    def to_document_span(self, start: int, end: int) -> Span:
        """Convert the non-empty span from `start` to `end` of `text` to one of the document."""
        return self._to_document_offset(start), self._to_document_offset(end - 1) + 1

    def to_block_spans(self, spans: Iterable[Span]) -> list[Span]:
        """Convert `spans` of `text` to the document's, split where they pass over other blocks."""
        result: list[Span] = []
        for start, end in spans:
            first, last = self.to_document_span(start, end)
            indices = slice(
                bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1)
            )
            for previous, block in pairwise(self.blocks[indices]):
                if self.document.text[previous.end : block.start].strip():
                    result.append((first, previous.end))
                    first = block.start
            result.append((first, last))
        return result

    def _to_document_offset(self, offset: int) -> int:
        index = bisect_right(self._starts, offset) - 1
        block = self.blocks[index]
        offset += block.start - self._starts[index]
        if block.omissions:
            if index not in self._shifts:
                shifts = [0, *accumulate(end - start for start, end in block.omissions)]
                pairs = zip(block.omissions, shifts, strict=False)
                self._shifts[index] = [start - shift for (start, _), shift in pairs], shifts
            thresholds, shifts = self._shifts[index]
            offset += shifts[bisect_right(thresholds, offset)]
        return min(offset, block.end - 1)  # an added full stop maps to the block's last character
