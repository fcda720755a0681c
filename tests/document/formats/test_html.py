import subprocess
import sys

import pytest

from gistmill import GistmillError
from gistmill.document.formats import html, html_tokens
from gistmill.document.formats.html import is_html, is_html_page, parse_html
from support.blocks import list_blocks, list_texts


def parse_fragment(markup):
    return parse_html(markup, is_fragment=True)


@pytest.mark.parametrize(
    "markup",
    [
        "<p>The mayor did not\ntake money.</p>",
        "<div>The mayor did not<br>take money.</div>",
        "The <b>may</b>or did&nbsp;not <a href='/a'>take</a> <!-- x -->money.",
        "The mayor did not <s>ever </s><del>once </del><strike>x </strike>take money.",
        "The mayor did not <span style='TEXT-DECORATION: line-through'>ever </span>take money.",
        "The mayor did not <span hidden>x</span><i style='display : none'>x</i>take money.",
        "The mayor did not <div style='visibility:hidden'><p>x</p></div>take money.",
        "<style>.c3{text-decoration:line-through}</style>The mayor did not <b class=c3>x</b>take money.",
        "<style>/* a */ p b, #x {display:none}</style>The mayor did not <b id=x>x</b>take money.",
        "<style>@media print{.a{display:none}}</style><p class=a>The mayor did not take money.",
        "<style>.a{display:none}.a.on{display:block}</style><p class='a on'>The mayor did not take money.",
        "The mayor did not take money.<script>var a = '<p>x</p>'</script><template>x</template>",
        "The mayor did not take money.<a href='#fn1'>1</a>",
        "The mayor did not take money <a href='#ref-3'>[3]</a>.",
        "The mayor did not take money [<a href='#bib3'>3</a>, <a href='#bib4'>4</a>].",
        "The mayor did not take money.<sup class=reference><a href=#c><b>[</b>1<b>]</b></a></sup>",
        "The mayor did not <a href='#notes'>take</a> money.",
        "<title>Site</title><article>The mayor did not take money.</article>",
        "<script src='a.js'/><p>The mayor did not take money.</p>",
        "<body style='display:none'>The mayor did not take money.",
        "\ufeff<?xml version='1.0' encoding='latin-1'?><p>The mayor did not take money.",
    ],
)
def test_markup_reduces_to_the_visible_sentence(markup):
    assert list_blocks(parse_fragment(markup)) == [("paragraph", "The mayor did not take money.")]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("10<sup>6</sup> and CO<sub>2</sub>", "10⁶ and CO₂"),
        ("<style>.a{vertical-align:super}</style>10<span class=a>6</span>", "10⁶"),
        ("aged 65<sup><a href='#x'>2</a></sup>", "aged 65"),
        ("so <math><msup><mi>ab</mi><mn>2</mn></msup><annotation>x</annotation></math>", "so ab²"),
        ("so <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", "so 1/2"),
        ("<ruby>東<rt>とう</rt></ruby>京", "東京"),
    ],
)
def test_scripts_become_plain_text(markup, expected):
    assert list_texts(parse_fragment(markup)) == [expected]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("one<br> \n <br>two", ["one", "two"]),
        ("said Mayor<br>Smith", ["said Mayor Smith"]),
        ("<b>Costs</b><br>They rose.", ["Costs", "They rose."]),
        ("Changes:<br>- no ads<br>- dark mode", ["Changes:", "no ads", "dark mode"]),
        ("Fixed login<br>Added search<br>Cut ads", ["Fixed login", "Added search", "Cut ads"]),
        (
            "Aides to Mayor<br>Smith met the Bishop of<br>London on Monday.",
            ["Aides to Mayor Smith met the Bishop of London on Monday."],
        ),
        ("By Nora Pell<br>March 5<br>It closed.", ["By Nora Pell", "March 5", "It closed."]),
        ("A <b>wrapped</b>\nline\n\nThe next one.", ["A wrapped line", "The next one."]),
        ("<ul><li>one<ul><li>two</ul><li>three</ul>", ["one", "two", "three"]),
        ("<p>one</p></body></html><p>two</p>", ["one", "two"]),
    ],
)
def test_block_boundaries(markup, expected):
    assert list_texts(parse_fragment(markup)) == expected


@pytest.mark.parametrize(
    ("markup", "kind"),
    [
        ("<h1>x</h1>", "title"),
        ("<h3>x</h3>", "heading"),
        ("<ol><li><p>x</p></li></ol>", "list_item"),
        ("<blockquote><p>x</p></blockquote>", "quotation"),
        ("<pre>plan = load(path)</pre>", "code"),
        ("<pre><code>It closed. It opened.</code></pre>", "code"),
        ("<pre>It closed.\nIt opened.</pre>", "paragraph"),
        ("<p>Call <code>load</code> first</p>", "paragraph"),
        ("<figure><img src=a><figcaption><p>x</p></figcaption></figure>", "caption"),
        ("<div class='lead-image'><img src=a><p>x</p></div>", "caption"),
        ("<p class=MsoCaption>x</p>", "caption"),
        ("<p class=byline>x</p>", "front_matter"),
        ("<p><time>5 March</time></p>", "front_matter"),
        ("<p>It closed on <time>5 March</time></p>", "paragraph"),
        ("<div class='post author-nora'><p>x.</p></div>", "paragraph"),
        ("<section role=doc-endnotes><ol><li>x</ol></section>", "reference"),
        ("<blockquote type=cite><ul><li>x</ul></blockquote>", "reference"),
        ("<div class='gmail_quote gmail_quote_container'><p>x</p></div>", "reference"),
        ("<div class=gmail_signature><p>x</p></div>", "front_matter"),
        ("<div id=Signature><p>x</p></div>", "front_matter"),
    ],
)
def test_block_kind(markup, kind):
    assert [block.kind for block in parse_fragment(markup).blocks] == [kind]


@pytest.mark.parametrize(
    "separator",
    ["<div id=divRplyFwdMsg>", "<div style='border:none;border-top:solid #E1E1E1 1.0pt'>"],
)
def test_text_after_an_outlook_separator_is_a_reference(separator):
    document = parse_fragment(f"<p>Yes.</p>{separator}From: Dana</div><p>Shall we?</p>")
    assert [block.kind for block in document.blocks] == ["paragraph", "reference", "reference"]


def test_data_cells_are_separate_blocks():
    document = parse_fragment("<table><tr><th>Who<th>What<tr><td>The mayor<td>took money</table>")
    assert list_blocks(document) == [
        ("heading", "Who"),
        ("heading", "What"),
        ("table_row", "The mayor"),
        ("table_row", "took money"),
    ]


def test_layout_table_is_read_as_paragraphs():
    document = parse_fragment("<table><tr><td><p>One.<p>Two.<td>Three.</table>")
    assert list_blocks(document) == [("paragraph", text) for text in ("One.", "Two.", "Three.")]


@pytest.mark.parametrize("is_fragment", [False, True])
@pytest.mark.parametrize("count", [300, 5000])
def test_unclosed_elements_are_read_to_the_end(count, is_fragment):
    entries = [f"Entry {index}: the council approved an item." for index in range(count)]
    markup = "<html><body>" + "".join(f"<div>{entry}\n" for entry in entries)
    assert list_texts(parse_html(markup, is_fragment)) == entries


def test_depth_past_the_limit_is_refused():
    with pytest.raises(GistmillError, match="nested over 20,000"):
        parse_fragment("<div>" * (html_tokens.MAX_ELEMENT_DEPTH + 1))


def test_size_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(html, "MAX_DOCUMENT_CHARACTERS", 10)
    with pytest.raises(GistmillError, match="over 10 characters"):
        parse_fragment("<p>A sentence.</p>")


@pytest.mark.parametrize("markup", ["", b"", " ", "<!-- x -->", "<html></html>"])
def test_empty_page_has_no_blocks(markup):
    assert parse_html(markup).blocks == []


@pytest.mark.parametrize(
    ("encoding", "declaration", "text"),
    [
        ("utf-8", "", "The café’s bill was £250."),
        ("utf-8-sig", "<meta charset=windows-1252>", "The café’s bill was £250."),
        ("utf-16", "", "The café’s bill was £250."),
        ("cp1252", "<meta charset=windows-1252>", "The café’s bill was £250."),
        ("cp1252", "<meta charset=iso-8859-1>", "The café’s bill was £250."),
        ("shift_jis", "<meta charset=shift_jis>", "東京の橋は四月に閉鎖される。"),
        ("cp1251", "<meta charset=windows-1251>", "Мост закроют в апреле."),
    ],
)
def test_page_bytes_are_decoded(encoding, declaration, text):
    markup = f"<html><head>{declaration}</head><body><p>{text}</p></body></html>"
    assert list_texts(parse_html(markup.encode(encoding))) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "<!DOCTYPE html><title>x</title>",
        "\ufeff\n<!-- saved -->\n<HTML lang=en>\n<body>x",
        "<p>The council voted.",
        "<p> the council voted.</p>",
        "The council voted.<br>It closed the bridge.",
        "The council voted. <br /><br /> it closed the bridge.",
        "The council <b>voted</b> today.",
        "It was the <b>first</b> vote.",
        "Read the <a href='https://example.org'>report</a>.",
        "It holds 10<sup>6</sup> litres.",
        "<div class='a'>" + "word " * 2000 + "</div>",
        "word " * 2000 + "end.<br><br>Next.",
    ],
)
def test_markup_is_html(text):
    assert is_html(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "The rate was p < 0.05 and n > 30.",
        "If a<b and c>d then stop.",
        "the <unk> bridge closes on <unk>",
        "<s> the bridge closes </s> <s> it opens </s>",
        "<t> the bridge closes </t>",
        "Dana <dana@example.org> wrote to <a@example.org> about <https://example.org>.",
        "Use the <p> tag for paragraphs and <br> for line breaks.",
        "Wrap it in <b> and </b> to make it bold.",
        "A paragraph starts with <p>. It ends with </p>.",
        "<div> is a block element.",
        "<html> is the root element.",
        "Write `<b>bold</b>` for bold.",
        "Set the <div class='a'> element to hidden.",
        "It returns a List<String> or a Box<T>.",
        "Both Vec<P> and Box<B> compile.",
    ],
)
def test_prose_is_not_html(text):
    assert not is_html(text)


@pytest.mark.parametrize(("text", "expected"), [("<!doctype html>\n<p>x", True), ("<p>x", False)])
def test_is_html_page(text, expected):
    assert is_html_page(text) is expected


def test_libraries_are_imported_only_when_needed():
    program = (
        "import sys; from gistmill.document.formats.html import is_html, parse_html\n"
        "assert is_html('<p>x</p>') and 'lxml' not in sys.modules\n"
        "assert parse_html('<p>x</p>', True).text == 'x' and 'trafilatura' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
