"""Attribute the text of an e-mail to its sender, so that "I" has a referent."""

import re
from bisect import bisect_right
from dataclasses import replace

from gistmill.document.document import Document
from gistmill.document.parsing import parse_text

_SENDER_LINE = re.compile(
    r"^[> ]{0,9}(?:From:[ \t]+(?P<header>\S.{0,200})"
    r"|On .{0,60}\d(?: ?[AP]M)?,? (?P<quoted>\D.{0,100}?) wrote:)\r?$",
    re.MULTILINE,
)
_HEADER_LINE = re.compile(r"^[> ]{0,9}(?:To|Subject|Sent|Date):", re.MULTILINE)


def _extract_name(address: str) -> str | None:
    """Return the display name of `address`, or else its local part."""
    display_name = address.partition("<")[0].strip(' "\r')
    if "=?" in display_name:
        from email.policy import default

        display_name = str(default.header_factory("Subject", display_name))  # decodes RFC 2047
    if display_name and "@" not in display_name:
        return " ".join(reversed(display_name.split(", ", 1)))
    return re.sub(r"[\W_]+", " ", address.partition("@")[0]).strip().title() or None


def parse_with_senders(text: str, format_name: str | None, location: str) -> Document:
    """Parse `text`. If it is e-mail, the speaker of each block is the sender of its message."""
    document = parse_text(text, format_name, location)
    matches = list(_SENDER_LINE.finditer(text)) if _HEADER_LINE.search(text) else []
    if not matches or (document.is_extracted and (format_name or "").lower() != "email"):
        return document
    names = [None, *(_extract_name(match["header"] or match["quoted"]) for match in matches)]
    # The e-mail parser extracts only the first message's text, at other offsets.
    offsets = [0] if document.is_extracted else [match.end() for match in matches]
    blocks = [
        block._replace(speaker=names[bisect_right(offsets, block.start)])
        for block in document.blocks
    ]
    return replace(document, blocks=blocks)
