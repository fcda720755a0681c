"""Read a document's blocks as plain values."""

from gistmill.document.document import CONTENT_KINDS
from gistmill.document.plain_text import parse_plain_text

LEAD = "The council voted on Tuesday to close the bridge for six months of repairs."
DETAIL = "Engineers found deep cracks in two of the piers last month."


def list_blocks(document):
    """Return each block's kind and text, with white space collapsed."""
    return [(b.kind, " ".join(document.get_block_text(b).split())) for b in document.blocks]


def parse_blocks(text):
    return list_blocks(parse_plain_text(text))


def parse_content(text):
    """Return the text of each block of `text` that can be summarized."""
    return [text for kind, text in parse_blocks(text) if kind in CONTENT_KINDS]
