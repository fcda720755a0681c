"""Find the parts of a pasted e-mail or letter that are not its message."""

import re
from collections.abc import Sequence
from itertools import groupby

from gistmill.document.document import CONTENT_KINDS, BlockKind
from gistmill.document.lines import Line, ends_sentence

MAX_SIGNATURE_BLOCK_COUNT = 12
MAX_SIGNATURE_PROSE_LENGTH = 300

_HEADER_FIELD = re.compile(r"\**([^\W\d][\w-]{0,30})\s?[:：]")
_ENGLISH_FIELDS = frozenset({"from", "to", "cc", "sent", "date", "subject", "re"})
_ADDRESS = re.compile(r"\w@[\w-]{1,63}\.\w")
_DATE = re.compile(r"\b(?:19|20)\d\d\b|\d[/.]\d\d?[/.]\d\d")
_TIME = re.compile(r"\d:\d\d")
_BANNER = re.compile(r"[-_]{2,40} ?[^\W\d_][\w '’]{3,40}[-_]{2,40}|Begin forwarded message:")
_FORWARDED = re.compile(r"forward|weitergeleitet|transféré|reenviado|inoltrato", re.IGNORECASE)
_POSTSCRIPT = re.compile(r"P\.? ?P?\.?S\b")


def mark_headers(lines: list[Line]) -> None:
    """Mark each block of mail or memo header fields in `lines`, with the banner above it."""
    start = 0
    for is_field, group in groupby(lines, _is_field):
        fields = list(group)
        if is_field and len(fields) >= 2 and _is_header_block(fields):
            banner = [line for line in lines[start - 1 : start] if _BANNER.fullmatch(line.text)]
            # A memo has neither a time nor an address, and never follows a reply.
            is_mail = any(_TIME.search(line.text) or _ADDRESS.search(line.text) for line in fields)
            for line in (*banner, *fields):
                line.kind, line.is_mail_header = "front_matter", is_mail
        start += len(fields)


def _is_field(line: Line) -> bool:
    """Match a field, or a line that continues its list of addresses."""
    if line.kind:
        return False
    if ":" in line.text[:32] or "：" in line.text[:32]:
        return _HEADER_FIELD.match(line.text) is not None
    return not line.follows_blank and "@" in line.text and line.text[-1] in ">,;"


def _is_header_block(fields: list[Line]) -> bool:
    names = {match[1].lower() for line in fields if (match := _HEADER_FIELD.match(line.text))}
    if "from" in names and len(names & _ENGLISH_FIELDS) >= 3 - ("subject" in names):
        return True
    # In any other language, the sender's address comes first, and a later field has the time.
    has_time = any(_TIME.search(line.text) for line in fields[1:])
    return len(names) >= 3 and has_time and _ADDRESS.search(fields[0].text) is not None


def is_attribution(text: str) -> bool:
    """Return whether `text` introduces a quoted message by its sender's address or its time."""
    if len(text) > 200 or not text.endswith((":", "：")):
        return False
    has_date = _DATE.search(text) is not None
    if _ADDRESS.search(text):
        return has_date or "<" in text
    return has_date and _TIME.search(text) is not None and text.endswith(" wrote:")


def mark_correspondence(
    kinds: list[BlockKind], texts: Sequence[str], first_lines: Sequence[Line]
) -> None:
    """Mark attribution lines, signatures and unquoted earlier messages in `kinds`.

    `texts` and `first_lines` give each block's text and its first line.
    """
    has_message = False
    for index, text in enumerate(texts):
        if kinds[index] in ("reference", "code"):
            continue
        if text[-1] in ":：" and text.count(" ") < 4 and _is_above_quote(first_lines, index):
            kinds[index] = "front_matter"
        elif _starts_earlier_message(text, first_lines[index]):
            kinds[index] = "front_matter"
            if _BANNER.fullmatch(text) and _FORWARDED.search(text):
                has_message = False
            elif has_message and not _is_above_quote(first_lines, index):
                kinds[index + 1 :] = ["reference"] * (len(kinds) - index - 1)
                return
        elif has_message and kinds[index] == "front_matter":
            end = _find_signature_end(kinds, texts, first_lines, index)
            kinds[index:end] = ["front_matter"] * (end - index)
        # A line such as "Here is the message:" introduces the text to be summarized.
        has_message |= kinds[index] in CONTENT_KINDS and text[-1] != ":"


def _is_above_quote(first_lines: Sequence[Line], index: int) -> bool:
    return any(line.marker.startswith(">") for line in first_lines[index + 1 : index + 2])


def _starts_earlier_message(text: str, first_line: Line) -> bool:
    is_banner = text[0] == "-" and text.strip("- ").casefold() == "original message"
    return first_line.is_mail_header or is_banner or is_attribution(text)


def _find_signature_end(
    kinds: list[BlockKind], texts: Sequence[str], first_lines: Sequence[Line], start: int
) -> int:
    """Return the index after the signature that begins at `start`, or `start` if none does.

    A signature follows its delimiter, or a sign-off with a comma, and runs to the message's end.
    """
    is_sign_off = texts[start][-1] == "," and len(texts[start]) < 40
    if not (is_sign_off or texts[start] == "--") or start + 1 == len(texts):
        return start
    end = start + 1
    while end < len(kinds) and not _ends_signature(kinds[end], texts[end], first_lines[end]):
        end += 1
        if end - start > MAX_SIGNATURE_BLOCK_COUNT:
            return start
    name = texts[start + 1]
    is_name = name.count(" ") < 3 and name.istitle() and not ends_sentence(name)
    if is_sign_off:
        return end if is_name or kinds[start + 1] not in CONTENT_KINDS else start
    prose_length = sum(len(texts[i]) for i in range(start, end) if kinds[i] in CONTENT_KINDS)
    return start if ends_sentence(name) or prose_length > MAX_SIGNATURE_PROSE_LENGTH else end


def _ends_signature(kind: BlockKind, text: str, first_line: Line) -> bool:
    is_postscript = _POSTSCRIPT.match(text) is not None
    return kind == "reference" or is_postscript or _starts_earlier_message(text, first_line)
