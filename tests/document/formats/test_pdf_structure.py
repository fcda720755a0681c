import pytest

from support.pdf_builder import BRIDGE, FERRY, SHOPS, Text, parse_pages, stack_lines, wrap_text

BODY = stack_lines(wrap_text(BRIDGE))
LOWER_BODY = stack_lines(wrap_text(FERRY), y=220)
TITLE = Text("Cracks in Concrete Piers", y=100, size=18)


def get_kinds(*pages):
    return [kind for kind, _ in parse_pages(*pages)]


def test_author_block_is_front_matter():
    authors = [
        "Ana Lindqvist{1} and Ravi Menon{2}",
        "Dept. of Works, Marlow, Northland.",
        "a@b.edu",
    ]
    abstract = Text("Abstract", y=205, font="Helvetica-Bold")
    kinds = get_kinds([TITLE, *stack_lines(authors, y=130, leading=2), abstract, *LOWER_BODY])
    assert kinds == ["title", *["front_matter"] * 3, "heading", "paragraph"]


@pytest.mark.parametrize(
    "lead",
    [
        "Mayor Nora Pell met Governor Ida Brandt in Marlow on Monday.",
        "THE BRIDGE IS CLOSED TO ALL.",
    ],
)
def test_first_sentence_after_title_is_paragraph(lead):
    assert get_kinds([TITLE, Text(lead, y=140), *LOWER_BODY]) == ["title", "paragraph", "paragraph"]


@pytest.mark.parametrize("style", [{"size": 14}, {"font": "Helvetica-Bold"}, {}])
def test_heading_is_marked(style):
    page = [*BODY, Text("2 Other ways across", y=200, **style), *LOWER_BODY]
    assert get_kinds(page) == ["paragraph", "heading", "paragraph"]


def test_monospace_block_is_code():
    page = [*BODY, Text("plan.close(strict=True)", y=180, font="Courier"), *LOWER_BODY]
    assert get_kinds(page) == ["paragraph", "code", "paragraph"]


def test_monospace_document_is_prose():
    assert get_kinds([line._replace(font="Courier") for line in BODY]) == ["paragraph"]


def test_contents_with_dot_leaders_is_front_matter():
    lines = ["Inhalt", f"1 Background {'.' * 60} 2", f"2 Cost {'. ' * 35} 3"]
    assert get_kinds(stack_lines(lines), BODY) == [*["front_matter"] * 3, "paragraph"]


def test_contents_without_dot_leaders_is_front_matter():
    sections = {"Closure": BRIDGE, "Ferries": FERRY, "Shops": SHOPS}
    contents = stack_lines(sections) + stack_lines("234", 500)
    pages = [
        [Text(heading, size=14), *stack_lines(wrap_text(text), y=130)]
        for heading, text in sections.items()
    ]
    assert get_kinds(contents, *pages) == ["front_matter"] * 3 + ["heading", "paragraph"] * 3


@pytest.mark.parametrize("line_count", [1, 2, 3])
def test_paragraph_is_rejoined_around_footnote_then_caption(line_count):
    lines, caption = wrap_text(BRIDGE, 60), "Figure 2: The north pier."
    first = [*stack_lines(lines[:line_count], y=650), Text("{1}See the minutes.", y=710, size=8)]
    second = [Text(caption, y=200), *stack_lines(lines[line_count:], y=230)]
    assert parse_pages(first, second) == [
        ("paragraph", BRIDGE),
        ("reference", "See the minutes."),
        ("caption", caption),
    ]


def test_sentence_about_figure_is_paragraph():
    assert get_kinds([*BODY, Text("Figure 2 shows the cracks.", y=200)]) == ["paragraph"] * 2


@pytest.mark.parametrize(
    "template",
    [
        "Lindqvist, A. and Menon, R. (%d). Vibration of old piers. Bridges, 12, 44-59.",
        "Ana Lindqvist and Ravi Menon. %d. Vibration of old piers. In Bridges.",
        "[1] A. Lindqvist and R. Menon, “Vibration of old piers,” Bridges, %d.",
        "1. Lindqvist A, Menon R. Vibration of old piers. Bridges. %d;12:44-59.",
    ],
)
def test_reference_list_is_marked_without_heading(template):
    entries = stack_lines([template % year for year in (1998, 2007, 2019)], y=200, leading=2)
    assert get_kinds(BODY + entries) == ["paragraph", *["reference"] * 3]


@pytest.mark.parametrize(
    "template",
    ["[1] The appellant bought the land in %d.", "Nora Pell, the mayor, closed the bridge in %d."],
)
def test_dated_statements_are_not_references(template):
    entries = stack_lines([template % year for year in (1998, 2007, 2019)], y=200, leading=2)
    assert "reference" not in get_kinds(BODY + entries)


def test_section_after_reference_list_is_content():
    page = [
        *BODY,
        Text("References", y=170, size=14),
        Text("Annual report of the works department, 2019.", y=190),
        Text("Appendix", y=230, size=14),
        *stack_lines(wrap_text(FERRY), y=250),
    ]
    assert get_kinds(page) == ["paragraph", "heading", "reference", "heading", "paragraph"]
