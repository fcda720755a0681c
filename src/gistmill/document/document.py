"""The structure that every parser returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from gistmill.errors import ParseError

MAX_DOCUMENT_CHARACTERS = 50_000_000
BLOCK_SEPARATOR = "\n\n"

type Span = tuple[int, int]
type BlockKind = Literal[
    "title",
    "heading",
    "paragraph",
    "list_item",
    "table_row",
    "caption",
    "front_matter",
    "quotation",
    "code",
    "reference",
    "turn",
]
CONTENT_KINDS = frozenset({"paragraph", "list_item", "table_row", "quotation", "turn"})
"""The kinds of block that are summarized."""


class Block(NamedTuple):
    """A span of `Document.text` that no sentence crosses."""

    kind: BlockKind
    start: int
    end: int
    omissions: tuple[Span, ...] = ()
    """Ascending, disjoint spans inside the block that are not its text, such as citation marks."""
    page: int | None = None
    """Counted from 1."""
    speaker: str | None = None
    time: float | None = None
    """Seconds from the start of a recording."""
    level: int | None = None
    """Of a heading, from 1, if its markup gives one."""


class ExtractedBlock(NamedTuple):
    """A block that a parser took out of markup, before it has a span."""

    kind: BlockKind
    text: str
    page: int | None = None
    speaker: str | None = None
    time: float | None = None
    level: int | None = None


@dataclass(frozen=True, slots=True)
class Document:
    """A text and its blocks, in reading order."""

    text: str
    """The user's own string for plain text, and the extracted text for any other format."""
    blocks: list[Block]
    is_extracted: bool = False
    name: str | None = None
    """The name of its file."""

    @classmethod
    def from_extracted(cls, extracted_blocks: Iterable[ExtractedBlock]) -> Document:
        """Join `extracted_blocks` into one text, collapsing white space and dropping blank blocks.

        Raises `ParseError` if the text exceeds `MAX_DOCUMENT_CHARACTERS`.
        """
        texts, blocks, start = [], [], 0
        for kind, raw_text, page, speaker, time, level in extracted_blocks:
            if text := " ".join(raw_text.split()):
                texts.append(text)
                blocks.append(Block(kind, start, start + len(text), (), page, speaker, time, level))
                start += len(text) + len(BLOCK_SEPARATOR)
                if start > MAX_DOCUMENT_CHARACTERS:
                    raise ParseError(f"it has over {MAX_DOCUMENT_CHARACTERS:,} characters")
        return cls(BLOCK_SEPARATOR.join(texts), blocks, is_extracted=True)

    def get_block_text(self, block: Block) -> str:
        """Return the text of `block` without its omissions."""
        edges = [block.start, *(edge for span in block.omissions for edge in span), block.end]
        return "".join(self.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
