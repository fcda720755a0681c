"""Recognize and parse HTML pages and fragments."""

import re
import warnings

from gistmill.document.document import MAX_DOCUMENT_CHARACTERS, Document
from gistmill.document.formats.html_blocks import convert_blocks, extract_blocks
from gistmill.document.formats.html_tokens import Element, tokenize_html
from gistmill.document.formats.main_content import select_main_content
from gistmill.errors import ParseError
from gistmill.extras import require_extra

_WINDOWS_1252_CHARACTERS = {
    code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)
}
"""The HTML standard reads a page that declares ISO-8859-1 as Windows-1252."""
_SNIFF_LENGTH = 4096
_PAGE_START = re.compile(
    r"[\ufeff\s]*+(?:<\?xml[^<>]*>\s*|<!--(?>.*?-->)\s*)*+"
    r"(?:<!doctype\s+html[^<>]*>|<(?:html|head|body)\b[^<>]*>)\s*(?:<|\Z|(?<=\n))",
    re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(
    r"<(/?)(a|article|b|blockquote|body|br|center|code|del|div|em|figure|font|h[1-6]|html|i|img|li"
    r"|main|ol|p|pre|section|small|span|strike|strong|su[bp]|table|t[dhr]|u|ul)"
    r"(\s+[\w:-]+\s*=[^<>]*+|\s*/?)>",
    re.IGNORECASE,
)
_CODE_SPAN = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_MENTION_PREFIX = re.compile(r"(?:\b(?:a|an|the|and|or|use|with|like|as)\s+|[\"'“‘])\Z", re.I)


def is_html(text: str) -> bool:
    """Return whether `text` is an HTML page or fragment, judging by the text near its first "<".

    A tag counts if it is used rather than mentioned: it touches the text or the tag that it marks
    up, and it is closed, has an attribute, or separates lines or paragraphs.
    """
    if (first_index := text.find("<")) < 0:
        return False
    if is_html_page(text):
        return True
    sample = text[max(0, first_index - _SNIFF_LENGTH) : first_index + _SNIFF_LENGTH]
    sample = _CODE_SPAN.sub("code", sample)
    open_tags = set()
    for match in _TAG.finditer(sample):
        tag, (start, end) = match[2].lower(), match.span()
        before, after = sample[max(0, start - 12) : start], sample[end : end + 2]
        is_in_sentence = after[:1] == " " and after[1:].islower()
        if match[1]:
            is_empty = before.endswith(f"<{match[2]}>")
            if tag in open_tags and not (is_empty or _MENTION_PREFIX.search(before)):
                return True
        elif not (_MENTION_PREFIX.search(before) and (is_in_sentence or after[:1] in ".,\"'”’")):
            is_type_argument = before[-1:].isalnum() and match[2] == "P"
            is_separator = tag in ("br", "p", "li", "div") and not is_type_argument
            is_subject = is_in_sentence and before[-1:] in " \n"
            if "=" in match[3] or "/" in match[3] or (is_separator and not is_subject):
                return True
            open_tags.add(tag)
    return False


def is_html_page(text: str) -> bool:
    """Return whether `text` starts as a whole page does, with a doctype or a root element."""
    return bool(_PAGE_START.match(text, 0, _SNIFF_LENGTH))


def parse_html(markup: str | bytes, is_fragment: bool = False) -> Document:
    """Return the main content of the page `markup`, or all of its text if `is_fragment`.

    A page needs the `documents` extra. A fragment given as bytes must be UTF-8. Raises
    `ParseError` past `MAX_DOCUMENT_CHARACTERS` of markup or `MAX_ELEMENT_DEPTH`.
    """
    if not is_fragment:
        require_extra("documents", "Reading a web page", "trafilatura")
        with warnings.catch_warnings(action="ignore"):  # about SOCKS proxies, which are not used
            import trafilatura  # noqa: F401
    text = markup if isinstance(markup, str) else _decode_markup(markup, is_fragment)
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise ParseError(f"its markup has over {MAX_DOCUMENT_CHARACTERS:,} characters")
    tokens = tokenize_html(text.removeprefix("\ufeff"))
    blocks = extract_blocks(tokens)
    if blocks and not is_fragment:
        elements = [token for token in tokens if isinstance(token, Element)]
        blocks = select_main_content(blocks, elements, text)
    return Document.from_extracted(convert_blocks(blocks))


def _decode_markup(markup: bytes, is_fragment: bool) -> str:
    if is_fragment:
        return markup.decode()
    from trafilatura.utils import decode_file

    return decode_file(markup).translate(_WINDOWS_1252_CHARACTERS)
