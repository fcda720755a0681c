"""Join several documents into one."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from gistmill.document.document import (
    BLOCK_SEPARATOR,
    CONTENT_KINDS,
    MAX_DOCUMENT_CHARACTERS,
    Block,
    Document,
)
from gistmill.errors import GistmillError


class Part(NamedTuple):
    name: str
    start: int
    """The offset of its text in the combined text."""


@dataclass(frozen=True, slots=True)
class CombinedDocument(Document):
    parts: tuple[Part, ...] = ()

    def get_part(self, offset: int) -> Part:
        """Return the part that contains `offset` of `text`."""
        return self.parts[bisect_right(self.parts, offset, key=lambda part: part.start) - 1]


def _shift_block(block: Block, offset: int) -> Block:
    omissions = tuple((start + offset, end + offset) for start, end in block.omissions)
    return block._replace(start=block.start + offset, end=block.end + offset, omissions=omissions)


def combine_documents(documents: Iterable[Document]) -> CombinedDocument:
    """Join `documents`. One without a name is named by its position, from 1.

    Raises `GistmillError` if together they exceed `MAX_DOCUMENT_CHARACTERS`.
    """
    texts, parts, blocks = list[str](), list[Part](), list[Block]()
    offset, is_extracted = 0, False
    for number, document in enumerate(documents, 1):
        if offset + len(document.text) > MAX_DOCUMENT_CHARACTERS:
            raise GistmillError(
                f"The documents to combine have over {MAX_DOCUMENT_CHARACTERS:,} characters."
            )
        shifted = [_shift_block(block, offset) for block in document.blocks]
        has_content = any(block.kind in CONTENT_KINDS for block in shifted)
        blocks += shifted if has_content else [b._replace(kind="paragraph") for b in shifted]
        parts.append(Part(document.name or str(number), offset))
        texts.append(document.text)
        offset += len(document.text) + len(BLOCK_SEPARATOR)
        is_extracted |= document.is_extracted
    return CombinedDocument(BLOCK_SEPARATOR.join(texts), blocks, is_extracted, parts=tuple(parts))
