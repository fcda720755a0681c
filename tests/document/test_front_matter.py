import pytest

from support.plain_blocks import DETAIL, LEAD, parse_blocks, parse_content


@pytest.mark.parametrize("separator", ["\n", "\n\n"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Eastgate bridge to shut for repairs", "by Nora Pell", "March 5, 2024"],
        ["Nora Pell | Transport reporter", "Updated 3 hours ago", "4 min read", "Share"],
        ["Workers inspect the piers in Marlow on Monday. (AP Photo/Ida Brandt)"],
        ["Workers inspect the piers in Marlow on Monday.", "Ida Brandt/Getty Images"],
        ["By Nora Pell", "A worker stands at the gate of the depot in Marlow on Monday."],
        ["Getty Images", "The bridge was last repaired in 1990"],
        ["Von Nora Pell", "5. März 2024, 09:14 Uhr"],
    ],
)
def test_front_matter_is_not_content(lines, separator):
    assert parse_content(separator.join([*lines, LEAD, DETAIL])) == [LEAD, DETAIL]


def test_front_matter_is_not_joined_to_lower_case_text():
    body = f"{LEAD} {DETAIL}".lower()
    assert parse_content(f"By Nora Pell\nMarch 5, 2024\n{body}") == [body]


def test_caption_inside_article_is_not_content():
    caption = "The bridge has stood since 1890. Photo: Ida Brandt"
    assert parse_content(f"{LEAD}\n{DETAIL}\n{LEAD}\n{caption}\n{DETAIL}") == [LEAD, DETAIL] * 2


@pytest.mark.parametrize(
    "opening",
    [
        "It was over.",
        "By Tuesday, the cracks had doubled in length.",
        "MARLOW, March 5 (Reuters) - Drivers were told to avoid the town on Tuesday.",
        "We need to talk about the bridge before the end of the week",
        "A photo of the cracks was shown to the mayor (see Figure 2).",
        "Der Stadtrat hat am 5. März 2024 die Sperrung der Brücke beschlossen.",
    ],
)
def test_opening_below_byline_is_content(opening):
    assert parse_content(f"By Nora Pell\n\n{opening}\n\n{DETAIL}") == [opening, DETAIL]


def test_first_heading_is_title():
    blocks = parse_blocks(f"Bridge Closure Report\n\n{LEAD}\n\nNext steps\n\n{DETAIL}")
    assert [kind for kind, _ in blocks] == ["title", "paragraph", "heading", "paragraph"]


def test_line_above_list_is_title():
    assert parse_blocks(f"Notes from the bridge meeting\n- {LEAD}\n- {DETAIL}")[0][0] == "title"


def test_unpunctuated_notes_are_content():
    notes = ["Server down since 9am", "Customers cannot log in", "Please advise."]
    assert parse_content("\n".join(notes)) == notes


def test_lines_introduced_by_colon_are_content():
    lines = [
        "The following members of the council voted against the plan:",
        "Nora Pell",
        "Tom Oakley",
        LEAD,
    ]
    assert parse_content("\n".join(lines)) == lines


def test_reference_list_is_not_content():
    entry = "Smith, J. (2020). Cracks in concrete piers. Journal of Bridges, 3, 1-10."
    assert parse_blocks(f"{LEAD}\n\nReferences\n\n{entry}\n\n{DETAIL}")[2:] == [
        ("reference", entry),
        ("paragraph", DETAIL),
    ]
