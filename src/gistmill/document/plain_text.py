"""Find the blocks of plain text."""

from gistmill.document.document import Block, Document
from gistmill.document.inline_marks import OmissionFinder
from gistmill.document.layout import build_blocks
from gistmill.document.lines import split_lines
from gistmill.document.thread import mark_posts
from gistmill.document.transcript import build_transcript_blocks


def parse_plain_text(text: str) -> Document:
    """Return `text`, unchanged, with its blocks. A single line is one paragraph."""
    lines, finder = split_lines(text), OmissionFinder(text)
    if blocks := build_transcript_blocks(lines, finder, is_declared=False):
        return Document(text, blocks)
    if len(lines) == 1:
        start, end = lines[0].start, lines[0].end
        return Document(text, [Block("paragraph", start, end, finder.find_omissions(start, end))])
    return Document(text, mark_posts(text, build_blocks(lines, finder)))
