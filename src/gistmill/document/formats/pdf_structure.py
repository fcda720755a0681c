"""Assign a kind to each block of a PDF, and rejoin the blocks that a column break splits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

import regex

from gistmill.document.document import BlockKind
from gistmill.document.formats.pdf_layout import continues_sentence
from gistmill.document.formats.pdf_paragraphs import (
    CONTENTS_ENTRY_END,
    LIST_MARKER,
    SENTENCE_END,
    Line,
    has_same_size,
    is_short_line,
)

_CAPTION = regex.compile(
    r"(?i:fig(?:ure|ura)?|tab(?:le|la|elle|leau)?|abb(?:ildung)?|chart|exhibit|listing|photo)"
    r"\.? ?[A-Z]?[\dIVX]+(?:[.-]\d+)*(?::|\.(?!\d)| [-–—|]|(?= \p{Lu})|$)"
)
_FOOTNOTE_START = regex.compile(r"[*∗†‡§]|\d{1,3}\.? ?\p{Lu}")
_NAME = r"\p{Lu}[\p{L}\p{M}'’-]*+"
_NAME_SEPARATOR = r"(?:,? |(?<=\b\p{Lu}+)\.[, -]*)(?:\p{Ll}{1,3} |& )*"
_REFERENCE_ENTRY = regex.compile(
    rf"(?:\[\w+\] |\d+\. )?{_NAME}(?:{_NAME_SEPARATOR}{_NAME}){{1,40}}(?:,? et al)?"
    r"(?:[.,]? \(\d{4}\w?\)[.,:]|\. \(?(?:\d{4}|\p{Lu})|\.?[,:] [\"“])"
)
_REFERENCE_HEADING = regex.compile(
    r"(?i)[\d. ]*(?:r[eé]f[eé]ren[cs]\w*s|bibliogra\w+|\w+ cited|literatur(?:verzeichnis)?)"
)
_YEAR = regex.compile(r"\b(?:19|20)\d\d[a-z]?\b")
_MAX_HEADING_LENGTH = 200
_MAX_INTERRUPTING_BLOCKS = 200


@dataclass(slots=True)
class TextBlock:
    """Consecutive lines, with the page and the document-wide column index where they start."""

    kind: BlockKind
    lines: list[Line]
    page: int
    column: int

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def size(self) -> float:
        return self.lines[0].size


def classify_column(
    groups: list[list[Line]], body_size: float, page_height: float
) -> Iterator[BlockKind]:
    """Yield a kind for each of the line `groups` of one column, by font, shape and position."""
    small_count = len(list(takewhile(lambda g: g[0].size < 0.95 * body_size, reversed(groups))))
    is_footnote = False
    for index, lines in enumerate(groups):
        first, text = lines[0], " ".join(line.text for line in lines)
        if index >= len(groups) - small_count and not is_footnote:
            has_mark = first.has_footnote_mark or bool(_FOOTNOTE_START.match(text))
            is_below_body, is_low = small_count < len(groups), first.baseline > 0.8 * page_height
            is_note = has_mark or not first.cells
            is_footnote = is_note and has_mark + is_below_body + is_low >= 2
        is_prominent = first.size > 1.12 * body_size or all(line.is_bold for line in lines)
        if CONTENTS_ENTRY_END.search(lines[-1].text):
            yield "front_matter"
        elif _CAPTION.match(text):
            yield "caption"
        elif all(line.is_monospace for line in lines):
            yield "code"
        elif is_footnote or (first.has_footnote_mark and first.baseline > 0.7 * page_height):
            yield "reference"
        elif first.cells:
            yield "table_row" if first.size > 0.7 * body_size else "caption"
        elif is_prominent and len(text) < _MAX_HEADING_LENGTH and not text.endswith((".", ",")):
            yield "heading"
        elif first.size < 0.85 * body_size and len(text) < 40 and not SENTENCE_END.search(text):
            yield "caption"
        elif LIST_MARKER.match(text) or _is_in_indented_list(groups, index):
            yield "list_item"
        else:
            yield "paragraph"


def _is_in_indented_list(groups: list[list[Line]], index: int) -> bool:
    """Detect a list whose bullets are drawn as shapes, as a browser prints them."""
    left, size = groups[index][0].left, groups[index][0].size
    is_aligned = [
        all(abs(line.left - left) < 0.5 for line in lines)
        for lines in groups[max(index - 1, 0) : index + 2]
    ]
    margin = min(lines[-1].left for lines in groups[max(index - 9, 0) : index + 9])
    return 2 * size < left - margin < 4 * size and is_aligned[min(index, 1)] and sum(is_aligned) > 1


def rejoin_blocks(blocks: list[TextBlock]) -> list[TextBlock]:
    """Merge each paragraph of `blocks` that continues an unfinished one after a break."""
    result: list[TextBlock] = []
    unfinished, column, skipped_count = None, 0, 0
    for block in blocks:
        is_body = block.kind in ("paragraph", "list_item", "heading")
        if unfinished and (not is_body or block.size < 0.93 * unfinished.size):
            skipped_count += 1
            if skipped_count < _MAX_INTERRUPTING_BLOCKS and block.kind != "code":
                result.append(block)
                continue
            unfinished = None
        is_next_column = block.column != column
        if unfinished and (skipped_count or is_next_column) and _is_rest(unfinished, block):
            unfinished.lines += block.lines
        else:
            result.append(unfinished := block)
        column, skipped_count = block.column, 0
        if block.kind not in ("paragraph", "list_item") or SENTENCE_END.search(
            block.lines[-1].text
        ):
            unfinished = None
    return result


def _is_rest(unfinished: TextBlock, block: TextBlock) -> bool:
    last, first = unfinished.lines[-1], block.lines[0]
    if block.kind != "paragraph" or not has_same_size(last.size, first.size):
        return False
    is_wrapped = len(last.text) > 15 and not is_short_line(last, first)
    if unfinished.kind == "list_item":
        is_wrapped &= len(unfinished.lines) > 1 or last.free_width < last.size
    return continues_sentence(first.text) or (is_wrapped and not last.text.endswith(":"))


def mark_sections(blocks: list[TextBlock]) -> None:
    """Mark the plain headings, title, front matter and reference lists among `blocks`."""
    for block, following in pairwise(blocks):
        is_label = len(block.lines) == 1 and regex.fullmatch(r"[\p{Lu}\d].{,60}[\w)]", block.text)
        if block.kind == following.kind == "paragraph" and is_label and _is_prose(following):
            block.kind = "heading"
    _mark_contents(blocks)
    _mark_front_matter(blocks)
    heading = ""
    for is_heading, group in groupby(blocks, lambda block: block.kind == "heading"):
        section = list(group)
        if is_heading:
            heading = section[-1].text
        else:
            _mark_references(section, heading)


def _is_prose(block: TextBlock) -> bool:
    """Tell sentences from names, affiliations and dates, which have few lowercase words."""
    text = block.text
    words = text.capitalize().split() if text.isupper() else text.split()
    lowercase_count = sum(continues_sentence(word) and "@" not in word for word in words)
    has_sentence = bool(SENTENCE_END.search(text)) or text.endswith(":") or len(words) > 25
    is_address = text.count(",") > 1 or "@" in text
    min_count = len(words) * (0.45 if is_address else 0.2)
    return block.kind != "heading" and has_sentence and lowercase_count >= min_count


def _mark_front_matter(blocks: list[TextBlock]) -> None:
    """Take the largest text before the first content for the title, and the rest for authors."""

    def is_front(block: TextBlock) -> bool:
        is_data = any(not regex.search(r"\p{L}", text) for _, text in block.lines[0].cells)
        is_content = is_data or block.kind == "list_item" or _is_prose(block)
        return block.page == blocks[0].page and not is_content

    front = list(takewhile(is_front, blocks))
    candidates = [block for block in front if block.kind in ("heading", "paragraph")]
    if not candidates or len(blocks) == 1:
        return
    title = max(candidates, key=lambda block: block.size)
    for block in front:
        words = block.text.split()
        is_statement = len(words) > 4 and sum(map(str.islower, words)) > 0.6 * len(words)
        is_last = block is front[-1] and (len(words) == 1 or block.lines[0].is_bold)
        if block is title and (block.kind == "heading" or not is_statement):
            block.kind = "title"
        elif block.kind == "heading":
            if not (is_last or regex.match(r"1[. ]", block.text)):
                block.kind = "front_matter"
        elif not is_statement:
            block.kind = "front_matter"


def _mark_contents(blocks: list[TextBlock]) -> None:
    """Mark sequences of numbered entries that have dot leaders or that repeat headings."""

    def get_letters(block: TextBlock) -> str:
        return regex.sub(r"\P{L}+", "", block.text).casefold()

    def is_entry(block: TextBlock) -> bool:
        return bool(regex.search(r"[ .](?:\d+|[ivx]+)$", block.lines[-1].text))

    headings = {get_letters(b) for b in blocks if b.kind == "heading" and not is_entry(b)} - {""}
    preceding: list[TextBlock] = []
    for are_entries, group in groupby(blocks, is_entry):
        if not are_entries:
            preceding = [block for block in list(group)[-1:] if block.text.count(" ") < 3]
            continue
        entries = list(group)
        match_count = sum(b.kind == "front_matter" or get_letters(b) in headings for b in entries)
        if match_count >= max(2, len(entries) / 3):
            for block in preceding + entries:
                block.kind = "front_matter"


def _mark_references(section: list[TextBlock], heading: str) -> None:
    """Mark a stretch of `section` in which most blocks have a list of authors and a year."""
    dated = [index for index, block in enumerate(section) if _YEAR.search(block.text)]
    entries = [index for index in dated if _REFERENCE_ENTRY.match(section[index].text)]
    if _REFERENCE_HEADING.fullmatch(heading) and dated and 4 * len(dated) > dated[-1]:
        entries = [0, dated[-1]]
    elif len(entries) < 3 or 2 * len(entries) <= entries[-1] - entries[0]:
        return
    for block in section[entries[0] : entries[-1] + 1]:
        block.kind = "reference"
