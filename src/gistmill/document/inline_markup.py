"""Find inline Markdown and HTML tags in a text whose format is not declared."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gistmill.document.document import Block, Document, Span
from gistmill.document.inline_marks import merge_spans

_FIRST_CHARACTERS = "*_`~[<"
_TARGET = r"\((?:[^()\s]{0,500}+(?:\([^()\s]{0,100}+\))?){2}(?: \"[^\"\n]{0,200}+\")?\)"
_INLINE_TAGS = "b|strong|i|em|u|mark|span|font|small|code"
# A match is markup, except for its group `content`.
_CODE = re.compile(r"`(?<![\w`]`)(?P<content>[^\s`][^`\n]{0,200}+(?<!\s))`(?![\w`])")
_MARKDOWN_PATTERNS = [
    _CODE,
    re.compile(r"~~(?<![\w~]~~)[^\s~][^~]{0,500}+~~ ?"),
    re.compile(rf"!\[[^][]{{0,500}}+\]{_TARGET}"),
    re.compile(rf"\[(?<![\w\]!]\[)(?P<content>[^][]{{1,500}}+)\]{_TARGET}"),
]
# A tag that touches no word on its inner side is a mention, and `List<b>` is a type argument.
_TAG = re.compile(rf"(?<!\w)<(?:{_INLINE_TAGS})>(?=[\w<*])|(?<=[^\s\"'“‘(])</(?:{_INLINE_TAGS})>")
# An identifier such as __init__ matches whole, and is too long to be a delimiter.
_DELIMITER_RUN = re.compile(r"\*++|__[^\W_]\w{0,50}__\b|_++")
_MAX_DELIMITER_COUNT = 3
_HEADING = re.compile(r"^#{1,6} \w", re.MULTILINE)
_BLOCK_TAG = re.compile(r"<(?:p|div|li|td|h[1-6]|br|pre|blockquote|article|section)\b", re.I)


def _find_emphasis(text: str) -> Iterator[Span]:
    """Yield the span of each asterisk or underscore that has a partner."""
    stacks: dict[str, list[int]] = {"*": [], "_": []}
    for match in _DELIMITER_RUN.finditer(text):
        (start, end), stack = match.span(), stacks[match[0][0]]
        if len(match[0]) > _MAX_DELIMITER_COUNT:
            continue
        before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
        if stack and not (before.isspace() or before in "\\/([" or after.isalnum() or after == "/"):
            for index in range(start, min(end, start + len(stack))):
                partner = stack.pop()
                yield from [(partner, partner + 1), (index, index + 1)]
        elif not (before.isalnum() or before in "\\/" or after.isspace() or after in ".,){"):
            stack += range(start, end)


def _find_markdown(text: str) -> Iterator[Span]:
    """Yield the spans of the inline Markdown syntax in `text`. A code span contains none."""
    masked = _CODE.sub(lambda match: f"`{'x' * len(match['content'])}`", text)
    yield from _find_emphasis(masked)
    for pattern in _MARKDOWN_PATTERNS:
        for match in pattern.finditer(masked):
            if "content" in pattern.groupindex:
                yield match.start(), match.start("content")
                yield match.end("content"), match.end()
            else:
                yield match.span()


def is_markdown_with_tags(text: str) -> bool:
    """Return whether `text`, which has HTML tags, is Markdown: it has its syntax and no blocks."""
    if _BLOCK_TAG.search(text):
        return False
    return _HEADING.search(text) is not None or any(_find_markdown(text))


def _has_markup_character(text: str) -> bool:
    return any(character in text for character in _FIRST_CHARACTERS)


def _omit_block_markup(text: str, block: Block) -> Block:
    block_text = text[block.start : block.end]
    if block.kind == "code" or not _has_markup_character(block_text):
        return block
    markup = [*_find_markdown(block_text), *(match.span() for match in _TAG.finditer(block_text))]
    spans = [(block.start + start, block.start + end) for start, end in markup]
    return block._replace(omissions=merge_spans([*block.omissions, *spans]))


def omit_inline_markup(document: Document) -> Document:
    """Return `document` with its markup as omissions, so that spans still index its text."""
    if not _has_markup_character(document.text):
        return document
    blocks = (_omit_block_markup(document.text, block) for block in document.blocks)
    return replace(document, blocks=[b for b in blocks if document.get_block_text(b).strip()])
