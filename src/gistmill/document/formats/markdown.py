"""Parse Markdown and its dialects, by rendering them as an HTML fragment."""

import re
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from gistmill.document.document import MAX_DOCUMENT_CHARACTERS, Document
from gistmill.document.formats.html import parse_html
from gistmill.errors import ParseError

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_NESTING = 128
"""In markdown-it's levels: one for each quotation, and two for each list."""

_FRONT_MATTER = re.compile(
    r"\s*+(?:---[ \t]*\n(?P<yaml>(?:[ \t]*(?:#[^\n]*)?\n)*+[\w\"'-]++[ \t]*:.*?\n)(?:---|\.\.\.)"
    r"|\+\+\+[ \t]*\n(?P<toml>.*?\n)\+\+\+)[ \t]*(?:\n|\Z)",
    re.DOTALL,
)
_TAGS_BY_FIELD = {
    "title": "h1",
    "subtitle": "h2",
    "author": "address",
    "date": "address",
    "abstract": "p",
}


def parse_markdown(text: str) -> Document:
    """Return the blocks of `text`, which is GitHub, Pandoc, Quarto or R Markdown, or MDX.

    Raises `ParseError` past `MAX_DOCUMENT_CHARACTERS` or `MAX_NESTING`.
    """
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise ParseError(f"it has over {MAX_DOCUMENT_CHARACTERS:,} characters")
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    if match := _FRONT_MATTER.match(text):
        markup = _render_metadata(_load_metadata(match)) + _render_body(text[match.end() :])
    else:
        markup = _render_body(text)
    return parse_html(markup, is_fragment=True)


def _load_metadata(match: re.Match[str]) -> dict[str, Any]:
    """Return the fields of the front matter in `match`, or none if its syntax is invalid."""
    import tomllib

    import yaml

    try:
        if match["toml"]:
            fields = tomllib.loads(match["toml"])
        else:
            fields = yaml.load(match["yaml"], yaml.BaseLoader)
    except tomllib.TOMLDecodeError, yaml.YAMLError, RecursionError:
        return {}
    return {key.lower(): value for key, value in fields.items()} if isinstance(fields, dict) else {}


def _render_metadata(fields: dict[str, Any]) -> str:
    return "".join(
        f"<{tag}>{_create_parser(True).renderInline(escape(value, quote=False))}</{tag}>"
        for field, tag in _TAGS_BY_FIELD.items()
        if isinstance(value := fields.get(field), str)
    )


def _render_body(text: str) -> str:
    parser = _create_parser(True)
    environment: dict[str, Any] = {}
    tokens = parser.parse(text, environment)
    if environment.get("has_jsx") and any(token.type == "code_block" for token in tokens):
        parser, environment = _create_parser(False), {}
        tokens = parser.parse(text, environment)
    # markdown-it silently drops the rest of the text when it reaches its limit.
    if any(token.nesting > 0 and token.level >= MAX_NESTING - 1 for token in tokens):
        raise ParseError(f"its lists or quotations are nested over {MAX_NESTING // 2 - 1} deep")
    markup: str = parser.renderer.render(tokens, parser.options, environment)
    return markup


@cache
def _create_parser(has_indented_code: bool) -> MarkdownIt:
    """MDX indents the children of a component, so it has no indented code."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.admon import admon_plugin
    from mdit_py_plugins.attrs import attrs_plugin
    from mdit_py_plugins.deflist import deflist_plugin
    from mdit_py_plugins.footnote import footnote_plugin

    from gistmill.document.formats.markdown_dialects import register_dialect_rules

    options = {"maxNesting": MAX_NESTING, "tasklists": True, "alerts": True}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.use(admon_plugin).use(deflist_plugin).use(footnote_plugin, always_match_refs=True)
    parser.use(attrs_plugin, spans=True, allowed=["class", "style"]).use(register_dialect_rules)
    return parser if has_indented_code else parser.disable("code")
