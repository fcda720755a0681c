"""The CSS properties that change what a text says: visibility, strikethrough and position."""

import re
from collections.abc import Iterable, Iterator

from gistmill.document.formats.html_tokens import Element

type Style = dict[str, str]

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_DECLARATION = re.compile(
    r"(?:^|;)\s*(display|visibility|text-decoration|vertical-align|font-weight|white-space|mso-list)"
    r"(?:-line)?\s*:([^;!]*)",
    re.IGNORECASE,
)
_SIMPLE_SELECTOR = re.compile(r"(?:[a-z][a-z\d]*)?[.#][\w-]+")
_CLASS_OR_ID = re.compile(r"[.#][\w-]+")


class Stylesheet:
    """The unconditional rules of a page whose selector is one class or id, with an optional tag."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._styles: dict[str, Style] = {}
        self._revealed_names: set[str] = set()
        for source in sources:
            for selector, style, is_conditional in _parse_rules(source):
                if not is_conditional and _SIMPLE_SELECTOR.fullmatch(selector):
                    self._styles.setdefault(selector, {}).update(style)
                elif style.get("display", "none") != "none" or style.get("visibility") == "visible":
                    self._revealed_names.update(_CLASS_OR_ID.findall(selector.split()[-1]))

    def compute_style(self, element: Element) -> Style:
        """Return the properties that this stylesheet and its `style` attribute give `element`.

        A rule does not hide an element that a conditional or complex rule may reveal.
        """
        style: Style = {}
        if self._styles:
            names = [f".{name}" for name in element.attributes.get("class", "").split()]
            names.append(f"#{element.attributes.get('id')}")
            for name in names:
                style |= self._styles.get(name, {}) | self._styles.get(element.tag + name, {})
            if not self._revealed_names.isdisjoint(names):
                style.pop("display", None)
                style.pop("visibility", None)
        return style | _parse_declarations(element.attributes.get("style", ""))


def _parse_declarations(source: str) -> Style:
    return {name.lower(): value.strip().lower() for name, value in _DECLARATION.findall(source)}


def _parse_rules(source: str) -> Iterator[tuple[str, Style, bool]]:
    """Yield each selector, its style, and whether it is nested in a rule such as `@media`."""
    preludes: list[str] = []
    parts = re.split("([{}])", _COMMENT.sub("", source))
    for text, brace in zip(parts[::2], parts[1::2], strict=False):
        if brace == "{":
            preludes.append(text.rpartition(";")[2])
        elif preludes:
            selectors = filter(None, map(str.strip, preludes.pop().split(",")))
            if style := _parse_declarations(text):
                yield from ((selector, style, bool(preludes)) for selector in selectors)
