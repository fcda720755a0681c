"""markdown-it rules for the syntax of Pandoc, Quarto, MDX and site generators."""

import re
from html import escape
from html.entities import html5

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath import dollarmath_plugin

_MAX_CONSTRUCT_LENGTH = 20_000
"""Bounds the search for a closing delimiter, to keep time linear."""

_BRACES = r"\{(?:[^{}]++|\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\})*+\}"
_JSX_TAG = (
    r"</?(?:[A-Z][a-z][\w.]*+|[A-Z]{2,}[a-z][\w.]*+|[a-z]\w*+(?=[^<>{]*=\{))"
    rf"(?:\s+(?:[\w:-]++(?:=(?:\"[^\"]*+\"|'[^']*+'|{_BRACES}))?|{_BRACES}))*+\s*/?>"
)
_JSX_COMMENT = r"\{/\*(?s:(?!\{/\*).)*?\*/\}"
_JSX_LINE = re.compile(rf"(?:(?:{_JSX_TAG}|{_JSX_COMMENT})[ \t]*)++(?=\n|\Z)")
_MODULE_STATEMENT = re.compile(
    r"(?:import\s+(?:[\w\s{},*$]{1,1000}?\sfrom\s+)?[\"'][^\s\"']+[\"'];?[ \t]*(?=\n|\Z)"
    r"|export\s+(?:(?:const|let|var)\s+[\w$]+\s*=|(?:async\s+)?function\b|default\s|[{*])"
    rf"(?:{_BRACES}|[^\n]|\n(?!\s*\n))*+)"
)
_DIV_FENCE = re.compile(r":{3,}[ \t]*([^\n]*)")
_HIDDEN_DIV = re.compile(r"(?:^|\.)(?:content-)?hidden\b(?!.*(?:when|unless)-)")
_CONTENTS_MARKER = re.compile(r"(?:\[TOC\]|\[\[_?toc_?\]\]|\\newpage|\\pagebreak)(?=\n|\Z)", re.I)

_ATTRIBUTE = r"(?:[#.][^\W\d][\w:.-]*+|[\w-]++=(?:\"[^\"\n]*+\"|[^\s{}]++)|-)"
_INLINE_RULES = [
    (re.compile(pattern), template)
    for pattern, template in (
        (r"\[(?:[^\[\]@]*[\s;])?-?@\w[^\[\]]*+\](?![(\[])", "<sup>[]</sup>"),
        (r"\[\[(?:[^\[\]|\n]++\|)?([^\W\d][^\[\]|\n]*+)\]\](?!\()", "{}"),
        (r"\^([-−+]?\w{1,8}[-+]?|\d[\d,–-]{1,20})\^", "<sup>{}</sup>"),
        (r"(?<=[^\W\d])~(\w{1,8})~", "<sub>{}</sub>"),
        (r"(?<!\S)~[^\W\d][^~\n]*+(?<!\s)~(?![\w~])", ""),
        (rf"\{{:?\s*{_ATTRIBUTE}(?:\s+{_ATTRIBUTE})*+\s*\}}(?=\s*\Z)", ""),
        (r"\{\{[<%][^{}]*+\}\}|\{%[^{}]*+\}", ""),
        (_JSX_COMMENT, ""),
        (rf"(?=</|<[^<>]*[=/]|<\w+>[^<]*</){_JSX_TAG}", ""),
    )
]
_BARE_TAG = re.compile(r"<([\w-]+)>")
_END_TAG = re.compile(r"</([\w-]+)")
_TAGS_WITHOUT_END = {"br", "hr", "li", "p", "wbr"}
_TEX_TOKEN = re.compile(r"([_^])(?:\{([^{}]*)\}|(\w))|\\([a-zA-Z]+|.)|\{[.,]\}")
_TEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
_TEX_FONT = re.compile(r"\\(?:text\w*|math\w+|operatorname)\{([^{}]*)\}|\\(?:left|right)\b")


def register_dialect_rules(parser: MarkdownIt) -> None:
    """Add the rules of this module, and TeX formulas, to `parser`."""
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "dialect_block", _parse_block, {"alt": interrupts})
    parser.inline.ruler.after("text", "dialect_inline", _parse_inline)
    parser.core.ruler.after("inline", "mentioned_tags", _escape_mentioned_tags)
    dollarmath_plugin(parser, allow_space=False, allow_digits=False, allow_blank_lines=False)
    parser.add_render_rule("math_inline", lambda _, tokens, i, *__: _render_tex(tokens[i].content))
    for name in ("math_block", "math_block_label"):
        parser.add_render_rule(
            name, lambda _, tokens, i, *__: f"<pre><code>{escape(tokens[i].content)}</code></pre>"
        )


def _parse_block(state: StateBlock, start_line: int, end_line: int, is_silent: bool) -> bool:
    """Consume a `:::` fence, a line of JSX tags, a module statement or a contents marker."""
    if state.is_code_block(start_line):
        return False
    start = state.bMarks[start_line] + state.tShift[start_line]
    bounds = (state.src, start, min(start + _MAX_CONSTRUCT_LENGTH, state.eMarks[end_line - 1]))
    if match := _DIV_FENCE.match(*bounds):
        markup = "<div hidden>" if _HIDDEN_DIV.search(match[1]) else "<div>"
        markup = markup if match[1].strip() else "</div>"
    elif match := _JSX_LINE.match(*bounds):
        markup, state.env["has_jsx"] = "<hr>", True
    elif not is_silent and (
        match := _MODULE_STATEMENT.match(*bounds) or _CONTENTS_MARKER.match(*bounds)
    ):
        markup = "<hr>"
    else:
        return False
    if not is_silent:
        state.push("html_block", "", 0).content = markup
        state.line = start_line + match[0].count("\n") + 1
    return True


def _parse_inline(state: StateInline, is_silent: bool) -> bool:
    if state.src[state.pos] not in "[^~{<":
        return False
    end = min(state.posMax, state.pos + _MAX_CONSTRUCT_LENGTH)
    for pattern, template in _INLINE_RULES:
        if match := pattern.match(state.src, state.pos, end):
            if not is_silent:
                content = template.format(*map(escape, match.groups()))
                state.push("html_inline", "", 0).content = content
            state.pos = match.end()
            return True
    return False


def _escape_mentioned_tags(state: StateCore) -> None:
    """Keep a tag that its paragraph never closes as text: `<title>` would hide all that follows."""
    for block in state.tokens:
        tags = [token for token in block.children or () if token.type == "html_inline"]
        closed = {match[1].lower() for tag in tags if (match := _END_TAG.match(tag.content))}
        closed |= _TAGS_WITHOUT_END
        for tag in tags:
            if (match := _BARE_TAG.fullmatch(tag.content)) and match[1].lower() not in closed:
                tag.type = "text"


def _render_tex(formula: str) -> str:
    """Render scripts as MathML, and each command that shares its name with an HTML entity."""

    def render_token(match: re.Match[str]) -> str:
        if match[1]:
            tag = "msup" if match[1] == "^" else "msub"
            content = _TEX_TOKEN.sub(render_token, match[2] or match[3] or "")
            return f"<{tag}><mi></mi><mi>{content}</mi></{tag}>"
        if (command := match[4]) is None:
            return match[0][1:-1]
        if not command.isalpha():
            return " " if command in ",;:!" else command
        return html5.get(f"{command};", match[0])

    formula = _TEX_FONT.sub(r"\1", formula)
    formula = _TEX_FRACTION.sub(lambda m: "/".join(map(_parenthesize, m.groups())), formula)
    return _TEX_TOKEN.sub(render_token, escape(formula, quote=False))


def _parenthesize(operand: str) -> str:
    return operand if operand.isalnum() else f"({operand})"
