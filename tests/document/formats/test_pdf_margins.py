from itertools import batched

import pytest

from support.pdf_builder import BRIDGE, FERRY, SHOPS, Text, parse_pages, stack_lines, wrap_text

ARTICLE = f"{BRIDGE} {FERRY} {SHOPS}"
LINES = wrap_text(ARTICLE, 60)


def build_pages(page_count):
    page_length = -(-len(LINES) // page_count)
    return [stack_lines(lines) for lines in batched(LINES, page_length, strict=False)]


@pytest.mark.parametrize("page_count", [2, 4])
@pytest.mark.parametrize("size", [8, 10])
@pytest.mark.parametrize("footer", ["%d", "- %d -", "Page %d of 4", "Annual report, sheet %d"])
def test_running_text_is_removed(page_count, size, footer):
    pages = [
        [Text("Works Department", y=40, size=size), *page, Text(footer % n, y=750, size=size)]
        for n, page in enumerate(build_pages(page_count), 1)
    ]
    assert parse_pages(*pages) == [("paragraph", ARTICLE)]


def test_changing_heads_with_page_numbers_are_removed():
    heads = ["Closure 11", "12 Ferries", "Parking 13", "14 Floods"]
    pages = [[Text(head, y=60), *page] for head, page in zip(heads, build_pages(4), strict=True)]
    assert parse_pages(*pages) == [("paragraph", ARTICLE)]


def test_running_text_without_gap_is_removed():
    pages = [
        stack_lines(["Energy Weekly", *lines, f"Page {6 * index}"], y=32)
        for index, lines in enumerate(batched(LINES, 5, strict=False))
    ]
    assert parse_pages(*pages) == [("paragraph", ARTICLE)]


def test_title_that_equals_running_head_is_kept():
    first, *others = build_pages(4)
    pages = [[Text("Bridge Report", y=40), *page] for page in others]
    blocks = parse_pages([Text("Bridge Report", y=70, size=18), *first], *pages)
    assert blocks == [("title", "Bridge Report"), ("paragraph", ARTICLE)]


def test_sentence_repeated_on_every_page_is_kept():
    refrain = Text("The motion was carried.", y=200)
    pages = [[*stack_lines(wrap_text(text)), refrain] for text in (BRIDGE, FERRY, SHOPS)]
    assert parse_pages(*pages).count(("paragraph", refrain.text)) == 3


def test_numbered_chapter_headings_are_kept():
    pages = [
        [Text(f"Chapter {number}", y=90, size=16), *stack_lines(wrap_text(text), y=140)]
        for number, text in enumerate((BRIDGE, FERRY, SHOPS), 1)
    ]
    assert [text for _, text in parse_pages(*pages)][::2] == ["Chapter 1", "Chapter 2", "Chapter 3"]


def test_numeric_rows_at_page_edges_are_kept():
    values = [str(7 * index) for index in range(48)]
    pages = [
        stack_lines(cells[::2]) + stack_lines(cells[1::2], 200)
        for cells in batched(values, 12, strict=True)
    ]
    assert parse_pages(*pages) == [("table_row", value) for value in values]
