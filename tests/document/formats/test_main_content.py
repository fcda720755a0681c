import pytest

from gistmill.document.formats.html import parse_html
from support.blocks import list_blocks, list_texts

PARAGRAPHS = [
    "The town council voted on Tuesday to close the river bridge for six months of repairs.",
    "Engineers found deep cracks in two of its concrete piers during an inspection last month.",
    "Nobody objected.",
    "Drivers will be sent along the ring road, which adds twenty minutes to every crossing.",
    "A free ferry will carry pedestrians and cyclists every half hour until the work ends.",
]
ELEMENTS = [f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS]
BODY = "".join(ELEMENTS)
OTHER = "<p>This other text is a full sentence as well, yet it is no part of the story.</p>"
MENU = "<nav><a href='/'>Home</a> <a href='/news'>News</a></nav>"
TEASER = f"<div><h3><a href='/other'>Another story</a></h3>{OTHER}</div>"


def parse_body(markup):
    return parse_html(f"<!doctype html><html><head></head><body>{markup}</body></html>")


@pytest.mark.parametrize(
    "markup",
    [
        f"{MENU}<article>{BODY}</article><footer>{OTHER}</footer>",
        f"{MENU}{BODY}<aside>{OTHER}</aside>",
        f"<div class='cookie-banner'>{OTHER}</div><div>{BODY}</div>",
        f"<article>{BODY}<section id=comments>{OTHER * 40}</section></article>",
        f"<article>{BODY}<div class=relatedStories>{OTHER}</div></article>",
        f"<div>{BODY}</div><div>{TEASER * 10}</div>",
    ],
)
def test_boilerplate_is_left_out(markup):
    assert list_texts(parse_body(markup)) == PARAGRAPHS


@pytest.mark.parametrize(
    "markup",
    [
        f"<form><div>{BODY}</div></form>",
        f"<div class='sidebar-layout'><main>{BODY}</main></div>",
        f"<div class='post tag-social category-comment'>{BODY}</div>",
        f"{MENU}{ELEMENTS[0]}<div>{''.join(ELEMENTS[1:])}</div>",
        f"<section>{''.join(ELEMENTS[:3])}</section>"
        f"<section id=related-work>{''.join(ELEMENTS[3:])}</section>",
        MENU + "".join(f"<div>{paragraph}</div>" for paragraph in PARAGRAPHS),
        MENU + "".join(f"<div class=part>{element}</div>" for element in ELEMENTS),
        f"<table><tr><td>{MENU}<td>{'<br><br>'.join(PARAGRAPHS)}</table>",
        f"<div hidden id='S:1'>{BODY}</div>",
    ],
)
def test_whole_article_is_read(markup):
    assert list_texts(parse_body(markup)) == PARAGRAPHS


def test_title_outside_the_article_is_read():
    document = parse_body(
        f"<header><h1>Bridge to shut</h1></header>{MENU}<article>{BODY}</article>"
    )
    assert list_blocks(document)[:2] == [("title", "Bridge to shut"), ("paragraph", PARAGRAPHS[0])]


def test_bare_link_is_a_reference():
    document = parse_body(
        f"<article>{BODY}<p>More: <a href=/a>The ferry's long history</a></article>"
    )
    assert document.blocks[-1].kind == "reference"


def test_list_article_keeps_entries_with_linked_headings():
    document = parse_body(f"<article>{BODY}{TEASER * 3}</article>")
    assert list_texts(document).count("Another story") == 3


def test_page_of_only_boilerplate_is_read():
    assert list_texts(parse_body(f"<footer>{BODY}</footer>")) == PARAGRAPHS
