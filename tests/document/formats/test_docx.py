import io
import zipfile

import docx as python_docx
import pytest

from gistmill import GistmillError
from gistmill.document.formats import docx
from gistmill.document.formats.docx import parse_docx
from support.blocks import list_blocks, list_texts

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)
SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'


def build_relationships(**targets):
    prefix = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    items = (f'<Relationship Type="{prefix}/{k}" Target="{v}"/>' for k, v in targets.items())
    return f"<Relationships>{''.join(items)}</Relationships>"


def build_archive(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    return file


def parse_body(body, styles="", footnotes=""):
    parts = {
        "_rels/.rels": build_relationships(officeDocument="/word/main.xml"),
        "word/_rels/main.xml.rels": build_relationships(styles="s.xml", footnotes="f.xml"),
        "word/main.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
        "word/s.xml": f"<w:styles {NAMESPACES}>{styles}</w:styles>",
        "word/f.xml": f"<w:footnotes {NAMESPACES}>{footnotes}</w:footnotes>",
    }
    return parse_docx(build_archive(parts))


def build_run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def build_paragraph(*parts, properties=""):
    content = "".join(part if part.startswith("<") else build_run(part) for part in parts)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def build_style(style_id, name, base="", content=""):
    return (
        f'<w:style w:styleId="{style_id}"><w:name w:val="{name}"/>'
        f'<w:basedOn w:val="{base}"/>{content}</w:style>'
    )


def build_field_character(step):
    return f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>'


def build_field_start(instruction, argument=""):
    code = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>{argument}"
    return build_field_character("begin") + code + build_field_character("separate")


def build_field(instruction, result, argument=""):
    start = build_field_start(instruction, argument)
    return start + build_run(result) + build_field_character("end")


def build_row(*cells, properties=""):
    content = "".join(f"<w:tc>{cell}</w:tc>" for cell in cells)
    return f"<w:tr><w:trPr>{properties}</w:trPr>{content}</w:tr>"


def test_builtin_styles_give_kinds():
    kinds = {
        "Title": "title",
        "Heading 2": "heading",
        "Normal": "paragraph",
        "List Bullet": "list_item",
        "Caption": "caption",
        "Intense Quote": "quotation",
        "TOC Heading": "front_matter",
    }
    source, file = python_docx.Document(), io.BytesIO()
    for style in kinds:
        source.add_paragraph(style, style)
    source.save(file)
    assert list_blocks(parse_docx(file)) == [(kind, style) for style, kind in kinds.items()]


@pytest.mark.parametrize(
    ("styles", "kind"),
    [
        (build_style("A", "heading 1"), "heading"),
        (build_style("A", "Bildtext", "B") + build_style("B", "caption"), "caption"),
        (build_style("A", "Kopf", content='<w:pPr><w:outlineLvl w:val="1"/></w:pPr>'), "heading"),
        (build_style("A", "toc 2"), "front_matter"),
        (build_style("A", "Bibliography"), "reference"),
        (build_style("A", "Eins", "B") + build_style("B", "Zwei", "A"), "paragraph"),
    ],
)
def test_localized_style_gives_a_kind(styles, kind):
    body = build_paragraph("x", properties='<w:pStyle w:val="A"/>')
    assert list_blocks(parse_body(body, styles)) == [(kind, "x")]


@pytest.mark.parametrize(("number_id", "kind"), [(3, "list_item"), (0, "paragraph")])
def test_numbering_gives_a_list_item(number_id, kind):
    body = build_paragraph("x", properties=f'<w:numPr><w:numId w:val="{number_id}"/></w:numPr>')
    assert list_blocks(parse_body(body)) == [(kind, "x")]


def test_clause_in_a_heading_style_is_a_paragraph():
    body = build_paragraph("The buyer pays. " * 20, properties='<w:pStyle w:val="Heading2"/>')
    assert parse_body(body).blocks[0].kind == "paragraph"


@pytest.mark.parametrize(
    "content",
    [
        build_run("40", "<w:strike/>"),
        build_run("40", '<w:dstrike w:val="true"/>'),
        build_run("40", "<w:vanish/>"),
        build_run("40", '<w:rStyle w:val="Derived"/>'),
        "<w:del><w:r><w:delText>40</w:delText></w:r></w:del>",
        f"<w:moveFrom>{build_run('40')}</w:moveFrom>",
        f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{build_run('Click here')}</w:sdt>",
    ],
)
def test_removed_text_is_left_out(content):
    styles = build_style("Secret", "a", content="<w:rPr><w:vanish/></w:rPr>")
    styles += build_style("Derived", "b", "Secret")
    assert list_texts(parse_body(build_paragraph("£", content, "50"), styles)) == ["£50"]


def test_run_can_override_a_hidden_paragraph_style():
    styles = build_style("A", "a", content="<w:rPr><w:vanish/></w:rPr>")
    visible = build_run("shown", '<w:vanish w:val="0"/>')
    body = build_paragraph("hidden", visible, properties='<w:pStyle w:val="A"/>')
    assert list_texts(parse_body(body, styles)) == ["shown"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"<w:ins>{build_run('0')}</w:ins>", "100."),
        (f"<w:moveTo>{build_run('0')}</w:moveTo>", "100."),
        (build_run("0", "<w:rPrChange><w:rPr><w:strike/></w:rPr></w:rPrChange>"), "100."),
        (f"<w:sdt><w:sdtContent>{build_run('0')}</w:sdtContent></w:sdt>", "100."),
        (build_run("6", SUPERSCRIPT), "10⁶."),
        (f'<w:r><w:rPr>{SUPERSCRIPT}</w:rPr><w:footnoteReference w:id="2"/></w:r>', "10."),
        ("<w:r><w:noBreakHyphen/><w:t>20</w:t><w:br/><w:t>months</w:t></w:r>", "10-20 months."),
        ('<w:r><w:tab/><w:sym w:font="Symbol" w:char="F06D"/><w:t>g</w:t></w:r>', "10 μg."),
        ("<m:oMath><m:sSup><m:sup><m:r><m:t>3</m:t></m:r></m:sup></m:sSup></m:oMath>", "10³."),
        (build_field("HYPERLINK x", " days"), "10 days."),
        (build_field("IF", " days", build_field("MERGEFIELD a", "argument")), "10 days."),
        (build_field("ADDIN ZOTERO_ITEM CSL_CITATION {}", " (Pell 2020)"), "10."),
        (build_field("ADDIN EN.CITE", " by Pell (2020)"), "10 by Pell (2020)."),
        (f'<w:fldSimple w:instr="NOTEREF a">{build_run("2", SUPERSCRIPT)}</w:fldSimple>', "10."),
    ],
)
def test_inline_content(content, expected):
    assert list_texts(parse_body(build_paragraph("10", content, "."))) == [expected]


def test_deleted_paragraph_mark_joins_paragraphs():
    first = build_paragraph("He did not ", properties="<w:rPr><w:del/></w:rPr>")
    assert list_texts(parse_body(first + build_paragraph("pay."))) == ["He did not pay."]


@pytest.mark.parametrize(
    ("instruction", "kind"), [("TOC \\o", "front_matter"), ("BIBLIOGRAPHY", "reference")]
)
def test_field_across_paragraphs_gives_their_kind(instruction, kind):
    body = (
        build_paragraph(build_field_start(instruction), "One ", build_field("PAGEREF a", "1"))
        + build_paragraph("Two")
        + build_paragraph(build_field_character("end"), "Body")
    )
    assert list_blocks(parse_body(body)) == [(kind, "One 1"), (kind, "Two"), ("paragraph", "Body")]


def test_unclosed_field_does_not_hide_later_paragraphs():
    body = build_paragraph("One", build_field_character("begin")) + build_paragraph("Two")
    assert list_texts(parse_body(body)) == ["One", "Two"]


def test_text_box_is_read_once_after_its_paragraph():
    box = f"<w:txbxContent>{build_paragraph('Box')}</w:txbxContent>"
    alternatives = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    run = f"<w:r><mc:AlternateContent>{alternatives}</mc:AlternateContent></w:r>"
    assert list_texts(parse_body(build_paragraph("One ", run, "two"))) == ["One two", "Box"]


def test_data_cells_are_separate_blocks():
    row = build_row(build_paragraph("The mayor"), build_paragraph("took money"))
    assert list_blocks(parse_body(f"<w:tbl>{row}</w:tbl>")) == [
        ("table_row", "The mayor"),
        ("table_row", "took money"),
    ]


def test_deleted_row_is_left_out():
    rows = build_row(build_paragraph("Old"), properties="<w:del/>")
    rows += build_row(build_paragraph("New"))
    assert list_texts(parse_body(f"<w:tbl>{rows}</w:tbl>")) == ["New"]


def test_deeply_nested_tables_are_read():
    body = build_paragraph("Inner")
    for _ in range(400):
        body = f"<w:tbl>{build_row(body)}</w:tbl>"
    assert list_blocks(parse_body(body)) == [("paragraph", "Inner")]


def test_footnote_is_a_reference():
    footnotes = f"<w:footnote>{build_paragraph('Note')}</w:footnote>"
    document = parse_body(build_paragraph("Body"), footnotes=footnotes)
    assert list_blocks(document) == [("paragraph", "Body"), ("reference", "Note")]


def test_unimported_content_is_refused():
    with pytest.raises(GistmillError, match="save it in Word"):
        parse_body("<w:altChunk/>")


def test_archive_without_a_document_is_refused():
    with pytest.raises(GistmillError, match="no Word document"):
        parse_docx(build_archive({"a.txt": "x"}))


def test_part_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(docx, "MAX_PART_BYTES", 1000)
    with pytest.raises(GistmillError, match="the limit is 1,000"):
        parse_body(build_paragraph("x" * 1000))
