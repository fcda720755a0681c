import pytest

from support.pdf_builder import BRIDGE, FERRY, Text, parse_pages, stack_lines, wrap_text

BODY = stack_lines(wrap_text(BRIDGE))
PARAGRAPHS = [("paragraph", BRIDGE), ("paragraph", FERRY)]


@pytest.mark.parametrize("leading", [1.1, 1.5, 2.4])
def test_short_last_line_ends_paragraph(leading):
    page = stack_lines(wrap_text(BRIDGE, 70) + wrap_text(FERRY, 70), leading=leading)
    assert parse_pages(page) == PARAGRAPHS


def test_indent_starts_paragraph():
    first, *others = stack_lines(wrap_text(FERRY, 85), y=137.5)
    page = [*stack_lines(wrap_text(BRIDGE, 85)), first._replace(x=84), *others]
    assert parse_pages(page) == PARAGRAPHS


def test_wrapped_line_before_name_continues_paragraph():
    lines = [
        "Auditors said on Monday that they had found no evidence that",
        "Nora Pell took money.",
    ]
    assert parse_pages(stack_lines(lines)) == [("paragraph", " ".join(lines))]


@pytest.mark.parametrize("marker", ["•", "-", "1.", "(a)"])
def test_list_items_stay_apart(marker):
    items = [
        *(Text(marker, 72, y) for y in (170, 195)),
        *stack_lines(["close the bridge to all traffic", "until May", "hire a ferry"], 100, 170),
    ]
    assert parse_pages(BODY + items)[1:] == [
        ("list_item", "close the bridge to all traffic until May"),
        ("list_item", "hire a ferry"),
    ]


def test_table_cells_stay_apart():
    rows = [("Pier", "Depth", "Cost"), ("North pier", "12", "4,000"), ("South pier", "-7", "250")]
    table = [
        Text(cell, 72 + 110 * column_index, 170 + 14 * row_index)
        for row_index, row in enumerate(rows)
        for column_index, cell in enumerate(row)
    ]
    assert parse_pages(BODY + table)[1:] == [("table_row", cell) for row in rows for cell in row]


def test_wrapped_cell_is_one_block():
    names = [Text("North", y=170), Text("South", y=195)]
    states = stack_lines(["Closed until the end", "of May", "Open"], 200, 170)
    texts = [text for _, text in parse_pages(BODY + names + states)[1:]]
    assert texts == ["North", "Closed until the end of May", "South", "Open"]


def test_justified_lines_are_not_table_rows():
    lines = ["Several regional transport offices", "have always supported these", "plans."]
    page = [
        Text(word, 72 + 6 * (line.index(word) + 3 * index), 100 + 12 * line_index, font="Courier")
        for line_index, line in enumerate(lines)
        for index, word in enumerate(line.split())
    ]
    assert parse_pages(page) == [("paragraph", " ".join(lines))]
