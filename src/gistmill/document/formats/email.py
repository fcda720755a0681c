"""Parse e-mail messages and mbox files."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from email import message_from_bytes, policy
from email.message import MIMEPart
from itertools import chain, pairwise
from typing import cast

from gistmill.document.document import CONTENT_KINDS, Document, ExtractedBlock
from gistmill.document.formats.html import parse_html
from gistmill.document.plain_text import parse_plain_text
from gistmill.errors import ParseError

MAX_COVER_NOTE_WORDS = 8
"""A forward's own text of at most this many words, such as "FYI, see below", is no comment."""
MAX_PLACEHOLDER_CHARACTERS = 300
"""A text alternative this short may only point to the HTML one."""

# Mail programs write these supersets under the narrower name.
_CHARSETS = {
    "us-ascii": "utf-8",
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
}
_FORWARD_SUBJECT = re.compile(r"(?:\[[^]]*+\] *)?(?:fwd?|wg|tr|rv|enc|转发) ?[:：]", re.IGNORECASE)
_ESCAPED_FROM = re.compile(rb"^>(?=>*From )", re.MULTILINE)
_SOFT_BREAK = re.compile(rb"=[ \t]*+(?:\r\n?|\n)")
"""RFC 2045 allows white space before the line end, which `quopri` does not."""
_HEADER = re.compile(rb"[\w-]++:")


def parse_email(data: bytes | str) -> Document:
    """Return the subject of the RFC 5322 message `data` as a `title`, then its body's blocks.

    Raises `ParseError` if `data` has no header, is encrypted or has an unknown charset.
    """
    content = data if isinstance(data, bytes) else data.encode(errors="replace")
    content = _SOFT_BREAK.sub(b"=\n", content.removeprefix(BOM_UTF8).lstrip())
    try:
        message = message_from_bytes(content, policy=policy.default)
        if not message.keys():
            raise ParseError("it has no e-mail header, such as 'From:' or 'Subject:'")
        for part in message.walk() if isinstance(data, str) else ():  # it is already decoded
            if str(part["content-transfer-encoding"]).lower() not in ("base64", "quoted-printable"):
                part.set_param("charset", "utf-8")
        return Document.from_extracted(_extract_message(message))
    except RecursionError:
        raise ParseError("its MIME parts are nested too deeply") from None


def split_mailbox(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each message in the `lines` of an mbox file. Raises `ParseError` for another format.

    The `mailbox` module needs a path, and splits at any body line that starts with "From ".
    """
    message: list[bytes] = []
    for line, next_line in pairwise(chain(lines, [b""])):
        if line.startswith(b"From ") and _HEADER.match(next_line):
            if message:
                yield b"".join(message)
            message = [line]
        elif message:
            message.append(_ESCAPED_FROM.sub(b"", line))
        elif line.strip():
            raise ParseError("it is not an mbox file, whose first line starts with 'From '")
    if message:
        yield b"".join(message)


def _extract_message(message: MIMEPart) -> list[ExtractedBlock]:
    subject = str(message.get("subject", "")).strip()
    is_forward = _FORWARD_SUBJECT.match(subject) is not None
    blocks = _extract_body(message, is_forward)
    if _count_message_words(blocks) <= (MAX_COVER_NOTE_WORDS if is_forward else 0):
        for attached in _find_attached_messages(message):
            blocks += _extract_message(attached)
    if not subject:
        return blocks
    blocks = [each._replace(kind="heading") if each.kind == "title" else each for each in blocks]
    return [ExtractedBlock("title", subject), *blocks]


def _find_attached_messages(part: MIMEPart) -> Iterator[MIMEPart]:
    if part.get_content_type() == "message/rfc822":
        yield part.get_content()
    elif part.get_content_maintype() == "multipart":
        for child in part.iter_parts():
            yield from _find_attached_messages(child)


def _count_message_words(blocks: list[ExtractedBlock]) -> int:
    return sum(len(block.text.split()) for block in blocks if block.kind in CONTENT_KINDS)


def _extract_body(part: MIMEPart, is_forward: bool) -> list[ExtractedBlock]:
    content_type = part.get_content_type()
    if content_type in (
        "multipart/encrypted",
        "application/pkcs7-mime",
        "application/x-pkcs7-mime",
    ):
        raise ParseError(f"its body is encrypted or encoded as {content_type}")
    if part.is_attachment() or (part.get_filename() and not part.is_multipart()):
        return []
    if content_type in ("text/plain", "text/html"):
        return _extract_text(part, is_forward)
    if part.get_content_maintype() != "multipart":
        return []
    children = list(part.iter_parts())
    if content_type != "multipart/alternative":
        return [block for child in children for block in _extract_body(child, is_forward)]
    blocks: list[ExtractedBlock] = []
    for child in sorted(children, key=lambda child: child.get_content_type() != "text/plain"):
        character_count = sum(len(block.text) for block in blocks)
        if character_count <= MAX_PLACEHOLDER_CHARACTERS:
            alternative = _extract_body(child, is_forward)
            if sum(len(block.text) for block in alternative) > 3 * character_count:
                blocks = alternative
    return blocks


def _extract_text(part: MIMEPart, is_forward: bool) -> list[ExtractedBlock]:
    text, is_html = _decode_text(part), part.get_content_subtype() == "html"
    blocks = _extract_html(text) if is_html else _list_blocks(parse_plain_text(text))
    if not is_forward or _count_message_words(blocks) > MAX_COVER_NOTE_WORDS:
        return blocks
    # The forwarded message is marked up as a quoted reply, so it is parsed again, unquoted.
    first = next((i for i, block in enumerate(blocks) if block.kind == "reference"), len(blocks))
    quoted = "\n\n".join(block.text for block in blocks[first:])
    return blocks[:first] + _list_blocks(parse_plain_text(quoted))


def _extract_html(markup: str) -> list[ExtractedBlock]:
    """Return the blocks of `markup`, marking the greetings and signatures that have no tag."""
    blocks = _list_blocks(parse_html(markup, is_fragment=True))
    indices = [index for index, block in enumerate(blocks) if block.kind == "paragraph"]
    paragraphs = Document.from_extracted(blocks[index] for index in indices)
    kinds = {(each.start, each.end): each.kind for each in parse_plain_text(paragraphs.text).blocks}
    for index, paragraph in zip(indices, paragraphs.blocks, strict=True):
        kind = kinds.get((paragraph.start, paragraph.end))
        if kind in ("front_matter", "reference"):
            blocks[index] = blocks[index]._replace(kind=kind)
    return blocks


def _list_blocks(document: Document) -> list[ExtractedBlock]:
    return [
        ExtractedBlock(block.kind, document.get_block_text(block), None, block.speaker, block.time)
        for block in document.blocks
    ]


def _decode_text(part: MIMEPart) -> str:
    charset = part.get_content_charset() or "utf-8"
    payload = cast(bytes, part.get_payload(decode=True))
    try:
        text = payload.decode(_CHARSETS.get(charset, charset), "replace")
    except LookupError, ValueError:
        raise ParseError(f"its body has the unknown charset {charset!r}") from None
    if str(part.get_param("format")).lower() != "flowed":
        return text
    return _unwrap_flowed(text, deletes_space=str(part.get_param("delsp")).lower() == "yes")


def _unwrap_flowed(text: str, deletes_space: bool) -> str:
    """Join the soft line breaks of RFC 3676 `text`. `deletes_space` is its DelSp parameter."""
    pieces, open_depth = [], None
    for line in text.splitlines():
        unquoted = line.lstrip(">")
        depth, content = len(line) - len(unquoted), unquoted.removeprefix(" ")
        if depth != open_depth or content == "-- " or not content:
            pieces.append("\n" + ">" * depth + " " * bool(depth))
        is_soft = content.endswith(" ") and content != "-- "
        pieces.append(content[:-1] if is_soft and deletes_space else content)
        open_depth = depth if is_soft else None
    return "".join(pieces)[1:]
