"""Turn HTML tokens into blocks of text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gistmill.document.document import BlockKind, ExtractedBlock
from gistmill.document.formats import html_semantics as semantics
from gistmill.document.formats.html_styles import Style, Stylesheet
from gistmill.document.formats.html_tokens import Element, Token
from gistmill.document.formats.lines import Line, join_lines
from gistmill.document.formats.superscripts import FOOTNOTE_MARK, Run, Script, join_runs
from gistmill.document.formats.tables import Cell, classify_cells

_FINAL_KINDS = ("reference", "front_matter", "caption")
"""Kinds that descendants do not override."""
_NOTE_MARK = re.compile(r"[\[(]?(?:\d{1,3}|[a-z]|[ivx]+|[*†‡↩]+)[\])]?\W?")
_MAX_SYMBOLS_PER_WORD = 0.25
_CODE_NAME = re.compile("code|lang|highlight|brush|pretty|literal|listing|screen|output")
_CODE_SYMBOL = re.compile(r"[{}=<>_$\\|#]|\w[(\[]|;$|\s--?\w|(?<!:)//|/\*", re.MULTILINE)
_SENTENCE_END = re.compile(r"\w\w[.?!][\"”’)]?(?:\s|$)|[。？！]")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_BLANK_LINE_BEFORE_SENTENCE = re.compile(r"\n[^\S\n]*\n(?=[^\sa-z])")
"""Separates paragraphs in plain text that has a few tags."""
_HEADING_LEVELS, _LOWEST_LEVEL = {f"h{level}": level for level in range(1, 7)}, 7


class HtmlBlock(NamedTuple):
    """A block of text and its position in the page."""

    kind: BlockKind
    text: str
    element: Element
    """The innermost block element."""
    link_density: float
    """The fraction of the text that is inside links."""
    cell: Cell | None


class _Context(NamedTuple):
    """What an open element passes on to its descendants."""

    block_element: Element
    kind: BlockKind = "paragraph"
    inline_kind: BlockKind | None = None
    """The kind of a block that has no text outside this inline element."""
    script: Script = "baseline"
    cell: Cell | None = None
    is_block: bool = False
    is_omitted: bool = False
    is_link: bool = False
    is_note_link: bool = False
    is_bold: bool = False
    is_preformatted: bool = False


class _BlockBuilder:
    def __init__(self, root: Element, stylesheet: Stylesheet) -> None:
        self.blocks: list[HtmlBlock] = []
        self.stylesheet = stylesheet
        self.stack = [_Context(root)]
        self.lines: list[list[tuple[str, _Context]]] = [[]]
        self.is_quoted_message = False

    def open_element(self, element: Element) -> None:
        parent = self.stack[-1]
        if parent.is_omitted:
            self.stack.append(parent)
            return
        style = self.stylesheet.compute_style(element)
        if semantics.is_omitted(element, style):
            self.stack.append(parent._replace(is_omitted=True, is_block=False))
            return
        context = _derive_context(parent, element, style)
        if context.is_block:
            self.flush_block()
            self.is_quoted_message |= semantics.starts_quoted_message(element)
        elif element.tag == "br":
            self.lines.append([])
        elif element.sibling_index and element.parent and element.parent.tag == "mfrac":
            self.add_text("/")
        self.stack.append(context)

    def close_element(self) -> None:
        if self.stack[-1].is_block:
            self.flush_block()
        self.stack.pop()

    def add_text(self, text: str) -> None:
        context = self.stack[-1]
        if context.is_omitted:
            return
        texts = [text]
        if context.is_preformatted:
            texts = _BLANK_LINE.split(text)
        elif context.block_element.tag == "body":
            texts = _BLANK_LINE_BEFORE_SENTENCE.split(text)
        self.lines[-1].append((texts[0], context))
        for other in texts[1:]:
            self.lines += [[], [(other, context)]]

    def flush_block(self) -> None:
        lines, self.lines = self.lines, [[]]
        pieces = [(text, context) for line in lines for text, context in line if text.strip()]
        if not pieces:
            return
        context = self.stack[-1]
        kind = "reference" if self.is_quoted_message else _get_block_kind(context, pieces)
        link_length = sum(len(text.strip()) for text, context in pieces if context.is_link)
        link_density = link_length / sum(len(text.strip()) for text, _ in pieces)
        may_be_prose = kind == "code" and not _is_marked_as_code(context, pieces)
        for block in join_lines([_build_line(line) for line in lines], kind):
            block_kind = "paragraph" if may_be_prose and _is_prose(block.text) else block.kind
            text = " ".join(block.text.split())
            self.blocks.append(
                HtmlBlock(block_kind, text, context.block_element, link_density, context.cell)
            )


def _derive_context(parent: _Context, element: Element, style: Style) -> _Context:
    tag, names = element.tag, semantics.get_names(element)
    is_block = semantics.is_block(element, style)
    kind = None if parent.kind in _FINAL_KINDS else semantics.get_kind(element, names)
    href = element.attributes.get("href", "")
    is_link = tag == "a" and href != "" and not (href[0] == "#" and parent.kind == "heading")
    is_bold = tag in ("b", "strong") or style.get("font-weight") in ("bold", "700")
    is_preformatted = style.get("white-space") in ("pre", "pre-wrap", "pre-line") or tag == "pre"
    if is_block:
        context = parent._replace(
            block_element=element,
            kind=kind or parent.kind,
            inline_kind=None if kind else parent.inline_kind,
            script="baseline",
            cell=(element.parent, element) if tag in ("td", "th") else parent.cell,
        )
    else:
        context = parent._replace(
            inline_kind=parent.inline_kind or kind,
            script=semantics.get_script(element, style) or parent.script,
            is_note_link=parent.is_note_link or semantics.is_note_link(element, names),
        )
    return context._replace(
        is_block=is_block,
        is_link=parent.is_link or is_link,
        is_bold=parent.is_bold or is_bold,
        is_preformatted=parent.is_preformatted or is_preformatted,
    )


def _get_block_kind(context: _Context, pieces: list[tuple[str, _Context]]) -> BlockKind:
    """Return the kind of the block in `context` whose non-blank text is `pieces`."""
    inline_kinds = {piece.inline_kind for text, piece in pieces if any(map(str.isalnum, text))}
    if context.kind == "paragraph" and len(inline_kinds) == 1:
        return inline_kinds.pop() or context.kind
    return context.kind


def _is_marked_as_code(context: _Context, pieces: list[tuple[str, _Context]]) -> bool:
    names = semantics.get_names(context.block_element)
    return bool(_CODE_NAME.search(names)) or any(piece.inline_kind for _, piece in pieces)


def _is_prose(text: str) -> bool:
    """Return whether preformatted `text`, such as an archived e-mail, consists of sentences."""
    max_symbol_count = _MAX_SYMBOLS_PER_WORD * len(text.split())
    return bool(_SENTENCE_END.search(text)) and len(_CODE_SYMBOL.findall(text)) <= max_symbol_count


def _build_line(pieces: list[tuple[str, _Context]]) -> Line:
    runs: list[Run] = []
    for text, context in pieces:
        is_linked = context.is_note_link or (context.is_link and context.script == "superscript")
        is_mark = is_linked and _NOTE_MARK.fullmatch(text.strip())
        runs.append(FOOTNOTE_MARK if is_mark else Run(text, context.script))
    return Line(join_runs(runs), all(context.is_bold for text, context in pieces if text.strip()))


def extract_blocks(tokens: Sequence[Token]) -> list[HtmlBlock]:
    """Return every visible block of `tokens`, in source order."""
    elements = [token for token in tokens if isinstance(token, Element)]
    stylesheet = Stylesheet(
        element.raw_text
        for element in elements
        if element.tag == "style"
        and element.attributes.get("media", "all") in ("all", "screen")
        and not (element.parent and element.parent.tag == "noscript")
    )
    builder = _BlockBuilder(elements[0], stylesheet)
    for token in tokens:
        if token is None:
            builder.close_element()
        elif isinstance(token, str):
            builder.add_text(token)
        else:
            builder.open_element(token)
    return builder.blocks


def convert_blocks(blocks: Sequence[HtmlBlock]) -> list[ExtractedBlock]:
    """Return `blocks` with their final kinds: a leading or sole `h1` is the title."""
    kinds = classify_cells([block.kind for block in blocks], [block.cell for block in blocks])
    h1_indices = [i for i, b in enumerate(blocks) if b.element.tag == "h1" and b.kind == "heading"]
    if len(h1_indices) == 1 or h1_indices[:1] == [0]:
        kinds[h1_indices[0]] = "title"
    return [
        ExtractedBlock(
            kind, block.text, level=_HEADING_LEVELS.get(block.element.tag, _LOWEST_LEVEL)
        )
        if kind == "heading"
        else ExtractedBlock(kind, block.text)
        for kind, block in zip(kinds, blocks, strict=True)
    ]
