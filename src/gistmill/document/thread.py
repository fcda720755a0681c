"""Find the turns of an issue or forum thread, whose posts each have a header line."""

import re

from gistmill.document.document import Block

_POST_HEADER = re.compile(
    r"@?(?P<author>\w[\w.'-]*(?: \w[\w.'-]*){0,2}?)(?: [·•|–—] | (?:commented|replied|opened) )"
    r".{0,60}\d.{0,20}"
)
"""An author and then a date, as in "ann · comment · 2026-02-03" or "ann commented on Feb 3"."""
_MAX_HEADER_LENGTH, _MIN_POSTS = 120, 3


def mark_posts(text: str, blocks: list[Block]) -> list[Block]:
    """Return `blocks` with each post's paragraphs as turns, if `text` is a thread."""
    authors = {
        index: match["author"]
        for index, block in enumerate(blocks[:-1])
        if block.kind in ("front_matter", "heading")
        and blocks[index + 1].kind == "paragraph"
        and block.end - block.start <= _MAX_HEADER_LENGTH
        and (match := _POST_HEADER.fullmatch(text, block.start, block.end))
    }
    if len(authors) < _MIN_POSTS or not 1 < len(set(authors.values())) < len(authors):
        return blocks  # in a thread, some author replies
    marked, author = [], None
    for index, block in enumerate(blocks):
        author = authors.get(index, author)
        kind = "turn" if author and block.kind == "paragraph" else block.kind
        marked.append(
            block._replace(kind="front_matter" if index in authors else kind, speaker=author)
        )
    return marked
