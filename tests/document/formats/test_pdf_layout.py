import pytest

from support.pdf_builder import BRIDGE, FERRY, SHOPS, Text, parse_pages, stack_lines, wrap_text

ARTICLE = f"{BRIDGE} {FERRY} {SHOPS}"


def build_columns(text, column_count, y=100):
    """Return `text` in balanced columns, drawn row by row."""
    lines = wrap_text(text, 96 // column_count)
    height = -(-len(lines) // column_count)
    texts = [
        line
        for index in range(column_count)
        for line in stack_lines(
            lines[index * height :][:height], 60 + index * 510 / column_count, y
        )
    ]
    return sorted(texts, key=lambda line: line.y)


@pytest.mark.parametrize("column_count", [2, 3])
def test_columns_drawn_row_by_row_are_read_in_order(column_count):
    assert parse_pages(build_columns(ARTICLE, column_count)) == [("paragraph", ARTICLE)]


def test_columns_with_offset_baselines_are_read_in_order():
    page = [t._replace(y=t.y + 5 * (t.x > 300)) for t in build_columns(ARTICLE, 2)]
    assert parse_pages(page) == [("paragraph", ARTICLE)]


def test_single_line_in_last_column_is_read_last():
    *left, last = wrap_text(ARTICLE, 45)
    assert parse_pages([Text(last, 320), *stack_lines(left)]) == [("paragraph", ARTICLE)]


@pytest.mark.parametrize("column_count", [2, 3])
def test_full_width_blocks_divide_column_sections(column_count):
    caption = (
        "Figure 1: The cracks in the north pier, as they were measured in the spring of last year."
    )
    page = [
        Text("Repairs to the Old Bridge over the River", 120, 80, 18),
        *stack_lines(wrap_text(SHOPS, 100), 60, 110),
        *build_columns(f"{BRIDGE} {FERRY}", column_count, 170),
        Text(caption, 100, 400),
        *build_columns(f"{FERRY} {BRIDGE}", column_count, 430),
    ]
    assert parse_pages(page[::-1]) == [
        ("title", "Repairs to the Old Bridge over the River"),
        ("paragraph", SHOPS),
        ("paragraph", f"{BRIDGE} {FERRY}"),
        ("caption", caption),
        ("paragraph", f"{FERRY} {BRIDGE}"),
    ]


def test_figure_without_text_divides_column_sections():
    page = build_columns(BRIDGE, 2) + build_columns(FERRY, 2, 400)
    assert parse_pages(page) == [("paragraph", BRIDGE), ("paragraph", FERRY)]


@pytest.mark.parametrize("x", [40, 560])
@pytest.mark.parametrize("step", [1, 5])
def test_line_numbers_are_removed(x, step):
    body = stack_lines(wrap_text(ARTICLE, 40))
    numbers = [Text(str(n), x, line.y, 8) for n, line in enumerate(body, 1) if n % step == 0]
    assert parse_pages(numbers + body) == [("paragraph", ARTICLE)]


def test_consecutive_years_in_table_are_kept():
    years = ["2019", "2020", "2021", "2022"]
    page = stack_lines(years) + stack_lines(["Open", "Closed", "Repaired", "Sold"], 200)
    assert [text for _, text in parse_pages(page)][::2] == years


def test_drop_capital_joins_first_word():
    lines = stack_lines(wrap_text(BRIDGE[1:], 60))
    indented = [line._replace(x=95) for line in lines[:3]]
    page = [Text("T", 72, lines[2].y, 36), *indented, *lines[3:]]
    assert parse_pages(page) == [("paragraph", BRIDGE)]
