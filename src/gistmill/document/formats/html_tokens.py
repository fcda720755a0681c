"""Parse HTML into a flat list of tokens, so that no consumer needs recursion."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gistmill.errors import ParseError

MAX_ELEMENT_DEPTH = 20_000

_RAW_TEXT_TAGS = {"script", "style", "title", "textarea", "iframe", "noembed", "noframes"}


@dataclass(slots=True, eq=False)
class Element:
    """An element's start tag, with totals over its descendants."""

    tag: str
    attributes: Mapping[str, str]
    parent: Element | None
    depth: int = 0
    sibling_index: int = 0
    child_count: int = 0
    text_length: int = 0
    has_image: bool = False
    raw_text: str = ""
    """The content of an element that holds no markup, such as `style` or `title`."""


type Token = Element | str | None
"""A start tag, text, or None for the end of the innermost open element."""


class _TokenCollector:
    """An lxml parser target. Unlike lxml's tree builder, it does not stop at a depth of 2,048."""

    def __init__(self) -> None:
        root = Element("#document", {}, None)
        self.tokens: list[Token] = [root]
        self.stack = [root]
        self.text_parts: list[str] = []

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self.stack) > MAX_ELEMENT_DEPTH:
            raise ParseError(f"its elements are nested over {MAX_ELEMENT_DEPTH:,} deep")
        self._flush_text()
        parent = self.stack[-1]
        element = Element(tag, attributes or {}, parent, len(self.stack), parent.child_count)
        element.has_image = tag == "img"
        parent.child_count += 1
        self.stack.append(element)
        self.tokens.append(element)

    def end(self, _: str) -> None:
        self._flush_text()
        element = self.stack.pop()
        self.stack[-1].text_length += element.text_length
        self.stack[-1].has_image |= element.has_image
        self.tokens.append(None)

    def data(self, text: str) -> None:
        self.text_parts.append(text)

    def close(self) -> list[Token]:
        self._flush_text()
        return [*self.tokens, *[None] * len(self.stack)]

    def _flush_text(self) -> None:
        if text := "".join(self.text_parts):
            self.text_parts.clear()
            if self.stack[-1].tag in _RAW_TEXT_TAGS:
                self.stack[-1].raw_text = text
            else:
                self.stack[-1].text_length += len(text.strip())
                self.tokens.append(text)


def tokenize_html(markup: str) -> list[Token]:
    """Return the balanced tokens of `markup`, starting with a root element.

    Raises `ParseError` if elements are nested deeper than `MAX_ELEMENT_DEPTH`.
    """
    from lxml import etree

    target: Any = _TokenCollector()
    parser = etree.HTMLParser(target=target, huge_tree=True, encoding="utf-8")
    tokens: list[Token] = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    return tokens
