import pytest

import gistmill
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text

TEMPLATE = "The {} voted on Tuesday to close the old bridge for six months of repairs."
EXPECTED = TEMPLATE.format("town council")


@pytest.mark.parametrize(
    "markup",
    [
        "**town council**",
        "*town* ***council***",
        "**town _council_**",
        "**town *council***",
        "***town** council*",
        "__town council__",
        "_town_ `council`",
        "town ~~mayor~~ council",
        '[town council](https://example.org/Council_(town)_page "Title")',
        "[**town** council](/a_b_c)![A seal](seal.png)",
        "<b>town council",
        "<mark>town</mark> council",
    ],
)
def test_markup_is_omitted_from_the_unchanged_text(markup):
    document = parse_text(TEMPLATE.format(markup))
    assert (Content(document).text, document.text) == (EXPECTED, TEMPLATE.format(markup))


@pytest.mark.parametrize(
    "phrase",
    [
        "2 * 3 * 4",
        "2*3*4",
        "$_{K}C_{2}$",
        "COUNT(*) or SUM(*)",
        "f(*args, **kwargs)",
        "*.txt and *.md",
        "__init__ of snake_case_name",
        "_private and _hidden",
        "``quoted'' or `quoted' and `more'",
        "f**k and s**t",
        "handlers[name](event)",
        "<b> tag and </b> tag",
        "~5 and ~6",
    ],
)
def test_symbols_that_are_not_markup_are_kept(phrase):
    assert Content(parse_text(TEMPLATE.format(phrase))).text == TEMPLATE.format(phrase)


def test_code_span_keeps_its_symbols():
    assert Content(parse_text(TEMPLATE.format("`*a*`"))).text == TEMPLATE.format("*a*")


def test_text_format_keeps_markdown():
    text = TEMPLATE.format("**town council**")
    assert Content(parse_text(text, "text")).text == text


def test_block_of_only_markup_is_dropped():
    assert Content(parse_text(f"{EXPECTED}\n\n![A seal](seal.png)")).text == EXPECTED


def test_markdown_with_tags_is_parsed_as_markdown():
    text = "## Repairs\n\n" + TEMPLATE.format("<b>town</b> *council*")
    assert Content(parse_text(text)).text == EXPECTED


def test_headline_has_no_markup_and_indexes_the_input():
    model, text = gistmill.load("headline-fast"), TEMPLATE.format("**town** [council](/a)")
    summary = model.summarize(text)
    assert summary.text == model.summarize(EXPECTED).text
    assert [text[slice(*w.source)] for w in summary.words if w.text == "council"] == ["council"]
