import pytest

from support.plain_blocks import DETAIL, LEAD, parse_blocks, parse_content


@pytest.mark.parametrize(
    "markers",
    [
        ("- ", "- "),
        ("•\t", "•\t"),
        ("* [x] ", "* [ ] "),
        ("1. ", "2. "),
        ("1. ", "1. "),
        ("(a) ", "(b) "),
        ("iv. ", "v. "),
        ("2.1. ", "2.2. "),
    ],
)
def test_list_marker_is_outside_block(markers):
    text = f"{LEAD}\n{markers[0]}close the bridge\n{markers[1]}hire a ferry"
    assert parse_blocks(text)[1:] == [
        ("list_item", "close the bridge"),
        ("list_item", "hire a ferry"),
    ]


@pytest.mark.parametrize(
    "line",
    [
        "J. Smith chaired the meeting.",
        "14. März ist der Stichtag.",
        "-3.5% was the change.",
        ">5 mg is unsafe.",
    ],
)
def test_initial_or_sign_is_no_marker(line):
    assert parse_content(f"{LEAD}\n\n{line}") == [LEAD, line]


@pytest.mark.parametrize(
    "table",
    [
        "Item\tCost\nSteel beams\t£2m",
        "| Item | Cost |\n|---|--:|\n| Steel beams | £2m |",
        "Item | Cost\n--- | ---\nSteel beams | £2m",
    ],
)
def test_each_table_cell_is_one_block(table):
    assert parse_blocks(table) == [
        ("table_row", cell) for cell in ("Item", "Cost", "Steel beams", "£2m")
    ]


def test_contents_lines_are_not_content():
    assert parse_content(f"1 Background ........ 2\n2 Cost . . . . . . 3\n{LEAD}") == [LEAD]


@pytest.mark.parametrize("heading", ["What we did\n===========", "## What we did"])
def test_typed_heading_excludes_its_marks(heading):
    assert parse_blocks(f"{LEAD}\n\n{heading}\n{DETAIL}")[1] == ("heading", "What we did")


def test_numbered_line_above_paragraph_is_heading():
    blocks = parse_blocks(f"1. Introduction\n\n{LEAD}\n\n2. Methods\n\n{DETAIL}")
    assert blocks[2] == ("heading", "Methods")


def test_fenced_lines_are_code():
    assert parse_blocks(f"{LEAD}\n```\nx = a[1]\n- y\n```\n{DETAIL}")[1] == ("code", "x = a[1] - y")


def test_stray_tabs_make_no_table():
    text = f"{LEAD.replace(' ', '\t', 1)}\n{DETAIL.replace(' ', '\t', 3)}"
    assert parse_content(text) == [LEAD, DETAIL]
