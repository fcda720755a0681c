"""Choose the parser for a text, and complete its result. Parsers are imported on demand."""

import re
from dataclasses import replace

from gistmill.document.document import MAX_DOCUMENT_CHARACTERS, Document
from gistmill.document.front_matter import classify_blocks
from gistmill.document.inline_marks import OmissionFinder
from gistmill.document.inline_markup import is_markdown_with_tags, omit_inline_markup
from gistmill.document.plain_text import parse_plain_text
from gistmill.document.thread import mark_posts
from gistmill.document.transcript import parse_transcript
from gistmill.errors import GistmillError, ParseError

FORMATS = ("text", "markdown", "html", "email", "subtitles", "transcript")
_SUBTITLES_START = re.compile(r"\ufeff?\s*(?:WEBVTT\b|\d+\s+[\d:]+[,.]\d+ *--> )")


def normalize_format(name: str | None) -> str | None:
    """Return the format `name` in lower case. Raises `GistmillError` if it is not in `FORMATS`."""
    if name is not None and str(name).lower() not in FORMATS:
        raise GistmillError(f"format must be one of {', '.join(FORMATS)}, not {name!r}.")
    return name and name.lower()


def _detect_format(text: str) -> str:
    if _SUBTITLES_START.match(text):
        return "subtitles"
    if "<" in text:
        from gistmill.document.formats.html import is_html, is_html_page

        if is_html(text):
            return "markdown" if not is_html_page(text) and is_markdown_with_tags(text) else "html"
    return "text"


def parse_text(
    text: str, format_name: str | None = None, location: str = "the document"
) -> Document:
    """Parse `text` as `format_name`. By default it is plain text, unless it is HTML or subtitles.

    Without `format_name`, inline Markdown and tags in plain text are omitted.

    Raises `GistmillError`, naming `location`, if `text` is too long or can't be parsed.
    """
    try:
        if len(text) > MAX_DOCUMENT_CHARACTERS:
            raise ParseError(f"it has over {MAX_DOCUMENT_CHARACTERS:,} characters")
        if declared_format := normalize_format(format_name):
            return _parse_as(text, declared_format)
        document = _parse_as(text, _detect_format(text))
        return document if document.is_extracted else omit_inline_markup(document)
    except ParseError as error:
        raise GistmillError(f"Can't read {location}: {str(error).rstrip('.')}.") from None


def _parse_as(text: str, format_name: str) -> Document:
    match format_name:
        case "markdown":
            from gistmill.document.formats.markdown import parse_markdown

            return refine_blocks(parse_markdown(text))
        case "html":
            from gistmill.document.formats.html import is_html_page, parse_html

            return refine_blocks(parse_html(text, is_fragment=not is_html_page(text)))
        case "email":
            from gistmill.document.formats.email import parse_email

            return parse_email(text)
        case "subtitles":
            from gistmill.document.formats.subtitles import parse_subtitles

            return parse_subtitles(text)
        case "transcript":
            return parse_transcript(text)
    return parse_plain_text(text)


def refine_blocks(document: Document) -> Document:
    """Return `document` with the bylines, captions and citation marks that no markup identifies."""
    blocks, finder = document.blocks, OmissionFinder(document.text)
    kinds = classify_blocks([b.kind for b in blocks], list(map(document.get_block_text, blocks)))
    refined = [
        block._replace(kind=kind, omissions=finder.find_omissions(block.start, block.end))
        for block, kind in zip(blocks, kinds, strict=True)
    ]
    return replace(document, blocks=mark_posts(document.text, refined))
