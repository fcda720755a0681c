"""Resolve the styles of a Word document into block kinds and run properties."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from gistmill.document.document import BlockKind

if TYPE_CHECKING:
    from lxml.etree import _Element

type Properties = Mapping[str, str]

_TOGGLES = ("vanish", "strike", "dstrike", "b")
_FALSE_VALUES = ("0", "false", "off")
_KIND_PATTERNS: dict[BlockKind, str] = {
    "title": "title",
    "heading": r"heading\d|subtitle|tableheading|abstracttitle",
    "list_item": r"list(?:bullet|number|continue|paragraph)?\d?",
    "caption": "(?:image|table|figure)?caption",
    "quotation": "(?:intense|block)?quote|quotations|blocktext",
    "code": "(?:source)?code(?:block)?|htmlpreformatted|macro(?:text)?",
    "front_matter": r"(?:toc|contents|index)(?:\d|heading)|tableoffigures|author|byline|date",
    "reference": r"(?:endnote)?bibliography\d?|references?|(?:foot|end)note(?:text)?",
}
_STYLE_NAME = re.compile("|".join(f"(?P<{k}>{pattern})" for k, pattern in _KIND_PATTERNS.items()))
_KINDS_BY_GROUP: dict[str | None, BlockKind] = {kind: kind for kind in _KIND_PATTERNS}


class Style(NamedTuple):
    """A style, with everything that it inherits."""

    kind: BlockKind | None
    run_properties: Properties
    level: int | None = None
    """Of a heading, from 1."""


_EMPTY_STYLE = Style(None, {})


def get_name(element: _Element) -> str:
    """Return the tag of `element` without its namespace, which differs in Strict Open XML."""
    return str(element.tag).rpartition("}")[2]


def get_attribute(element: _Element | None, name: str = "val") -> str:
    """Return the attribute `name` of `element` in any namespace, or "" if either is missing."""
    items = element.items() if element is not None else ()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")


def read_properties(element: _Element | None) -> dict[str, str]:
    """Return the value of each child of a property list such as `w:rPr`."""
    return {} if element is None else {get_name(child): get_attribute(child) for child in element}


def is_enabled(properties: Properties, name: str) -> bool:
    """Return whether `properties` turns the toggle `name` on."""
    return properties.get(name, "0") not in _FALSE_VALUES


def get_outline_kind(paragraph_properties: _Element | None) -> BlockKind | None:
    """Return the kind that the outline level or the numbering in a `w:pPr` implies."""
    if paragraph_properties is None:
        return None
    if get_attribute(paragraph_properties.find("{*}outlineLvl")) not in ("", "9"):
        return "heading"
    is_numbered = get_attribute(paragraph_properties.find("{*}numPr/{*}numId")) not in ("", "0")
    return "list_item" if is_numbered else None


class StyleTable:
    """The styles of a document, by id."""

    def __init__(self, root: _Element | None) -> None:
        styles = [] if root is None else root.findall("{*}style")
        self._elements = {get_attribute(style, "styleId"): style for style in styles}
        self._resolved = {"": _EMPTY_STYLE}

    def resolve_style(self, style_id: str) -> Style:
        """Return the style `style_id`, merged with the styles that it is based on."""
        chain: dict[str, _Element | None] = {}
        while style_id not in self._resolved and style_id not in chain:
            element = chain[style_id] = self._elements.get(style_id)
            style_id = read_properties(element).get("basedOn", "")
        style = self._resolved.get(style_id, _EMPTY_STYLE)
        for style_id, element in reversed(chain.items()):
            style = self._resolved[style_id] = _derive_style(style, style_id, element)
        return style

    def resolve_run(self, paragraph_style: Style, element: _Element | None) -> Properties:
        """Return the properties of a run with the `w:rPr` `element`, in `paragraph_style`."""
        direct = read_properties(element)
        outer = paragraph_style.run_properties
        inner = self.resolve_style(direct.get("rStyle", "")).run_properties
        if not inner:
            return {**outer, **direct}
        # A toggle that both styles turn on is off (ECMA-376 part 1, 17.7.3).
        toggles = {t: str(int(is_enabled(outer, t) != is_enabled(inner, t))) for t in _TOGGLES}
        return {**outer, **inner, **toggles, **direct}


def _derive_style(base: Style, style_id: str, element: _Element | None) -> Style:
    """Word translates a built-in style's id, and keeps its name in English."""
    names = (read_properties(element).get("name", ""), style_id)
    matches = (_STYLE_NAME.fullmatch(re.sub(r"[\s_-]", "", name.lower())) for name in names)
    kind = next((_KINDS_BY_GROUP[match.lastgroup] for match in matches if match), None)
    digits = [match[1] for name in names if (match := re.fullmatch(r"(?i)heading ?(\d)", name))]
    level = int(digits[0]) if digits else base.level
    if element is None:
        return Style(kind, {}, level)
    return Style(
        kind or base.kind or get_outline_kind(element.find("{*}pPr")),
        {**base.run_properties, **read_properties(element.find("{*}rPr"))},
        level,
    )
