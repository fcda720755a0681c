"""Split a document at its top-level headings, and join the summaries of its sections."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from typing import NamedTuple

from gistmill.document.document import CONTENT_KINDS, Block, Document
from gistmill.inference.draft import Draft
from gistmill.inference.summary import format_time

_STRETCH_CHARACTERS = 8000
"""About ten minutes of speech."""
_NUMBERING = re.compile(r"\d{1,2}(?:\.\d{1,2})*(?=\.?\s)")
_MARKS = re.compile(r"(#{1,6})[ \t]+\Z")


class Section(NamedTuple):
    heading: str | None
    document: Document
    """It has the whole text and only the section's blocks, so that spans stay valid."""


def _find_levels(document: Document) -> dict[int, int]:
    """Map the start of each heading to its level by markup, or else by a number such as 2.1."""
    headings, text = [block for block in document.blocks if block.kind == "heading"], document.text
    levels = {block.start: block.level for block in headings if block.level is not None}
    for block in headings:
        if marks := _MARKS.search(text[max(0, block.start - 10) : block.start]):
            levels.setdefault(block.start, len(marks[1]))
    numberings = ((block.start, _NUMBERING.match(text, block.start)) for block in headings)
    return levels or {start: 1 + (n[0].count(".") if n else 0) for start, n in numberings}


def _split_at_headings(document: Document) -> list[Section]:
    levels = _find_levels(document)
    top_level = min(levels.values(), default=0)
    sections = [Section(None, replace(document, blocks=[]))]
    for block in document.blocks:
        if levels.get(block.start) == top_level:
            heading = " ".join(document.get_block_text(block).split())
            # As its section's title, a heading guides the selection.
            sections.append(
                Section(heading, replace(document, blocks=[block._replace(kind="title")]))
            )
        else:
            sections[-1].document.blocks.append(block)
    return [s for s in sections if any(b.kind in CONTENT_KINDS for b in s.document.blocks)]


def _split_transcript(document: Document, turns: list[Block]) -> list[Section]:
    """Return stretches of equal length, each headed by its start time or its number."""
    offsets = [0, *accumulate(turn.end - turn.start for turn in turns)]
    count = math.ceil(offsets[-1] / _STRETCH_CHARACTERS)
    stretches = groupby(range(len(turns)), lambda index: offsets[index] * count // offsets[-1])
    sections = []
    for number, (_, indices) in enumerate(stretches, 1):
        blocks = [turns[index] for index in indices]
        heading = f"Part {number}" if blocks[0].time is None else format_time(blocks[0].time)
        sections.append(Section(heading, replace(document, blocks=blocks)))
    return sections


def split_sections(document: Document) -> list[Section]:
    """Return the sections of `document` that have content, or else the whole of it."""
    sections = _split_at_headings(document)
    if len(sections) < 2 and (turns := [b for b in document.blocks if b.kind == "turn"]):
        stretches = _split_transcript(document, turns)
        sections = stretches if len(stretches) > 1 else sections
    return sections or [Section(None, document)]


def join_sections(sections: Sequence[Section], drafts: Sequence[Draft]) -> Draft:
    """Return one draft of the `drafts` of `sections`, whose sentences name their headings."""
    sentences = [
        item._replace(sentence=item.sentence._replace(section=section.heading))
        for section, draft in zip(sections, drafts, strict=True)
        for item in draft.sentences
    ]
    endings = {draft.ending for draft in drafts}
    ending = drafts[0].ending
    if len(endings) > 1:
        is_limited = not endings.isdisjoint({"sentence", "no_fit"})
        ending = ("sentence" if is_limited else "model") if sentences else "no_fit"
    sizes = [sum(b.end - b.start for b in section.document.blocks) + 1 for section in sections]
    read = sum(size * draft.read for size, draft in zip(sizes, drafts, strict=True)) / sum(sizes)
    is_foreign = 2 * sum(draft.foreign for draft in drafts) > len(drafts)
    return Draft(
        sentences, ending, read, is_foreign, [s for draft in drafts for s in draft.passages]
    )
