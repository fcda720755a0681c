"""Turn the XML of a Word document into blocks of text."""

import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from gistmill.document.document import BlockKind, ExtractedBlock
from gistmill.document.formats.docx_styles import (
    Style,
    StyleTable,
    get_attribute,
    get_name,
    get_outline_kind,
    is_enabled,
    read_properties,
)
from gistmill.document.formats.lines import Line, join_lines
from gistmill.document.formats.superscripts import FOOTNOTE_MARK, Run, Script, join_runs
from gistmill.document.formats.tables import Cell, classify_cells
from gistmill.errors import ParseError

if TYPE_CHECKING:
    from lxml.etree import _Element

_MAX_HEADING_LENGTH = 200
"""Contracts give whole clauses a heading style, for its numbering."""
_MAX_INSTRUCTION_LENGTH = 100
_SKIPPED_NAMES = {"del", "moveFrom", "rt", "pPr", "rPr", "sdtPr", "sectPr", "tblPr", "tcPr"}
_CHARACTERS_BY_NAME = {"tab": " ", "ptab": " ", "noBreakHyphen": "-"}
_SYMBOL_FONT = dict(
    zip(
        b"abgdelmpqstwDSW-+=<>\xa3\xb0\xb1\xb3\xb4\xb9\xbb",
        "αβγδελμπθστωΔΣΩ−+=<>≤°±≥×≠≈",
        strict=True,
    )
)
_SCRIPTS: dict[str, Script] = {
    "baseline": "baseline",
    "superscript": "superscript",
    "subscript": "subscript",
    "sup": "exponent",
    "sub": "subscript",
}
_CONTENTS_FIELD = re.compile(r"\s*(?:TOC|TOA|INDEX|Table of Contents)\b", re.IGNORECASE)
_BIBLIOGRAPHY_FIELD = re.compile(r"\s*(?:ADDIN\s[^{<]{0,40}?)?(?:BIBL|REFLIST)", re.IGNORECASE)
_CITATION_FIELD = re.compile(r"\s*(?:NOTEREF|CITATION|ADDIN\s[^{<]{0,40}?CIT)", re.IGNORECASE)
_CITATION_RESULT = re.compile(r"\s*(?:[(\[\d*†]|[a-z]{1,4}\s*$)")


class _Piece(NamedTuple):
    run: Run | None
    """None for a line break."""
    kind: BlockKind | None = None
    """The kind that the enclosing field, content control or formula gives."""
    is_bold: bool = False


@dataclass(slots=True)
class _Paragraph:
    style: Style
    pieces: list[_Piece]
    nested_blocks: list[tuple[ExtractedBlock, Cell | None]] = field(default_factory=list)
    """The blocks of the text boxes in this paragraph, which follow its own."""


@dataclass(slots=True)
class _Field:
    instruction: str = ""
    kind: BlockKind | None = None
    result_start: tuple[list[_Piece], int] | None = None
    """The paragraph's pieces and an index into them; None until the instruction has ended."""


class _Context(NamedTuple):
    """What an open element passes on to its descendants."""

    kind: BlockKind | None = None
    cell: Cell | None = None
    script: Script = "baseline"
    is_bold: bool = False
    is_omitted: bool = False


class _BlockBuilder:
    def __init__(self, styles: StyleTable) -> None:
        self.styles = styles
        self.contexts = [_Context()]
        # A sentinel paragraph collects the blocks of the body.
        self.paragraphs = [_Paragraph(styles.resolve_style(""), [])]
        self.fields: list[_Field] = []
        self.carried_pieces: list[_Piece] = []

    def open_element(self, element: _Element, name: str) -> None:
        self.contexts.append(self._derive_context(element, name))
        match name:
            case "p":
                self._open_paragraph(element)
            case "t":
                self._add_text(element.text or "")
            case "br" | "cr":
                self._add_run(None)
            case "tab" | "ptab" | "noBreakHyphen":
                self._add_text(_CHARACTERS_BY_NAME[name])
            case "sym" if get_attribute(element, "font") == "Symbol":
                self._add_text(_SYMBOL_FONT.get(int(get_attribute(element, "char"), 16) % 256, ""))
            case "den":
                self._add_text("/")
            case "footnoteReference" | "endnoteReference":
                self._add_run(FOOTNOTE_MARK)
            case "instrText" if self.fields:
                instruction = self.fields[-1].instruction + (element.text or "")
                self.fields[-1].instruction = instruction[:_MAX_INSTRUCTION_LENGTH]
            case "fldSimple":
                self.fields.append(_Field(get_attribute(element, "instr")))
                self._advance_field("separate")
            case "fldChar":
                self._advance_field(get_attribute(element, "fldCharType"))
            case "altChunk":
                raise ParseError("it has embedded files to import; open and save it in Word")

    def close_element(self, element: _Element, name: str) -> None:
        if name == "p":
            self._close_paragraph(element)
        elif name == "fldSimple":
            self._advance_field("end")
        self.contexts.pop()

    def _derive_context(self, element: _Element, name: str) -> _Context:
        parent = self.contexts[-1]
        match name:
            case "r":
                # A run in a formula has its m:rPr before its w:rPr.
                run_properties = next(element.iterchildren("{*}rPr", reversed=True), None)
                properties = self.styles.resolve_run(self.paragraphs[-1].style, run_properties)
                is_omitted = any(is_enabled(properties, p) for p in ("vanish", "strike", "dstrike"))
                return parent._replace(
                    script=_SCRIPTS.get(properties.get("vertAlign", ""), parent.script),
                    is_bold=is_enabled(properties, "b"),
                    is_omitted=parent.is_omitted or is_omitted,
                )
            case "sup" | "sub":
                return parent._replace(script=_SCRIPTS[name])
            case "tc":
                return parent._replace(cell=(element.getparent(), element))
            case "tr" if is_enabled(read_properties(element.find("{*}trPr")), "tblHeader"):
                return parent._replace(kind="heading")
            case "txbxContent":
                return parent._replace(cell=None, script="baseline")
            case "footnotes" | "endnotes":
                return parent._replace(kind="reference")
            case "oMathPara":
                return parent._replace(kind="code")
            case "sdt":
                gallery = get_attribute(element.find("{*}sdtPr/{*}docPartObj/{*}docPartGallery"))
                return parent._replace(kind=_get_field_kind(gallery) or parent.kind)
        return parent

    def _add_text(self, text: str) -> None:
        self._add_run(Run(text, self.contexts[-1].script))

    def _add_run(self, run: Run | None) -> None:
        context = self.contexts[-1]
        innermost = self.fields[-1] if self.fields else None
        if not context.is_omitted and (innermost is None or innermost.result_start):
            kind = (innermost and innermost.kind) or context.kind
            self.paragraphs[-1].pieces.append(_Piece(run, kind, context.is_bold))

    def _advance_field(self, step: str) -> None:
        pieces = self.paragraphs[-1].pieces
        if step == "begin":
            self.fields.append(_Field())
        elif self.fields and step == "separate":
            *outer, current = self.fields[-2:]
            # The result of a field inside another's instruction is an argument, not text.
            if all(other.result_start for other in outer):
                current.result_start = (pieces, len(pieces))
                current.kind = _get_field_kind(current.instruction) or (
                    outer[0].kind if outer else None
                )
        elif self.fields:
            current = self.fields.pop()
            if current.result_start and _CITATION_FIELD.match(current.instruction):
                pieces, start = current.result_start
                if _CITATION_RESULT.match("".join(p.run.text for p in pieces[start:] if p.run)):
                    pieces[start:] = [_Piece(FOOTNOTE_MARK)]

    def _open_paragraph(self, element: _Element) -> None:
        style = self.styles.resolve_style(get_attribute(element.find("{*}pPr/{*}pStyle")))
        self.paragraphs.append(_Paragraph(style, self.carried_pieces))
        self.carried_pieces = []

    def _close_paragraph(self, element: _Element) -> None:
        paragraph = self.paragraphs.pop()
        if _is_joined_to_next(element):
            self.carried_pieces, paragraph.pieces = paragraph.pieces, []
        kind = paragraph.style.kind or get_outline_kind(element.find("{*}pPr")) or "paragraph"
        blocks = [
            (block._replace(level=paragraph.style.level), self.contexts[-1].cell)
            for block in _build_blocks(paragraph.pieces, kind)
        ]
        self.paragraphs[-1].nested_blocks += blocks + paragraph.nested_blocks
        while self.fields and not self.fields[-1].result_start:
            self.fields.pop()


def _is_joined_to_next(paragraph: _Element) -> bool:
    """Return whether the mark that ends `paragraph` is deleted, and another paragraph follows."""
    mark = read_properties(paragraph.find("{*}pPr/{*}rPr"))
    if "del" not in mark and "moveFrom" not in mark:
        return False
    following = next(paragraph.itersiblings("{*}p", "{*}tbl", "{*}sdt"), None)
    return following is not None and get_name(following) == "p"


def _get_field_kind(instruction: str) -> BlockKind | None:
    """Return the kind of the result of a field `instruction`, or of a building block gallery."""
    if _CONTENTS_FIELD.match(instruction):
        return "front_matter"
    return "reference" if _BIBLIOGRAPHY_FIELD.match(instruction) else None


def _build_blocks(pieces: list[_Piece], kind: BlockKind) -> list[ExtractedBlock]:
    piece_kinds = {piece.kind for piece in pieces if piece.run and piece.run.text.strip()}
    if len(piece_kinds) == 1:
        kind = piece_kinds.pop() or kind
    groups: list[list[_Piece]] = [[]]
    for piece in pieces:
        if piece.run is None:
            groups.append([])
        else:
            groups[-1].append(piece)
    lines = [
        Line(join_runs(p.run for p in group if p.run), all(p.is_bold for p in group))
        for group in groups
    ]
    if kind == "heading" and sum(len(line.text) for line in lines) > _MAX_HEADING_LENGTH:
        kind = "paragraph"
    return list(join_lines(lines, kind))


def _is_skipped(element: _Element, name: str) -> bool:
    """Return whether `element` holds properties, a deletion, a placeholder or a duplicate."""
    if name == "tr":
        return element.find("{*}trPr/{*}del") is not None
    if name == "tc":
        return element.find("{*}tcPr/{*}cellDel") is not None
    if name == "sdt":
        return is_enabled(read_properties(element.find("{*}sdtPr")), "showingPlcHdr")
    if name in ("Choice", "Fallback"):
        alternatives = element.itersiblings(preceding=True)
        return any(other.find(".//{*}t") is not None for other in alternatives)
    return name in _SKIPPED_NAMES


def extract_blocks(root: _Element, styles: StyleTable) -> list[ExtractedBlock]:
    """Return the blocks of the document part `root`, with tracked changes accepted."""
    from lxml import etree

    builder = _BlockBuilder(styles)
    walker = etree.iterwalk(root, events=("start", "end"))
    skipped = None
    for event, element in walker:
        name = get_name(element)
        if event == "end":
            if element is not skipped:
                builder.close_element(element, name)
        elif _is_skipped(element, name):
            skipped = element
            walker.skip_subtree()
        else:
            builder.open_element(element, name)
    pairs = builder.paragraphs[0].nested_blocks
    kinds = classify_cells([block.kind for block, _ in pairs], [cell for _, cell in pairs])
    return [block._replace(kind=kind) for (block, _), kind in zip(pairs, kinds, strict=True)]
