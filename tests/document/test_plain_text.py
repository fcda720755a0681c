from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gistmill.document.plain_text import parse_plain_text
from gistmill.document.transcript import parse_transcript
from support.plain_blocks import DETAIL, LEAD, parse_blocks
from support.timing import measure_cpu_seconds

FRAGMENTS = [
    *("\n", "\n", "\n\n", "\r\n", " ", "\t", "\xa0", "\xad", "\ufeff", "\u2028", "\x0c", "\x00"),
    *("> ", ">>", "- ", "-", "--", "---", "1. ", "2. ", "[1]", "[2] ", "|", "```", "# ", ".", ":"),
    *("Ann: ", "Bob: ", "0:04 ", "[0:08]", "From: a@b.c", "Subject: x", "Best,", "wrote:", ".1"),
    *("word", "The", "橋", "²", "٣", "Photo: Jane Roe/AP", "References", "(", LEAD),
]


@pytest.mark.parametrize(
    "text",
    [
        "by nora pell . ( cnn ) the council voted on tuesday , officials said .",
        "key facts about the UNK bridge , which closes on monday :",
        "By Nora Pell",
        "1. Close the bridge",
        "Note: the ferry is free. Update: it is not.",
        "9:30 is when the bridge closes, and 11:00 when it opens.",
    ],
)
def test_one_line_is_one_paragraph(text):
    assert parse_blocks(f" {text}\n") == [("paragraph", text)]


@pytest.mark.parametrize("text", ["", " \n\t\r\n"])
def test_blank_text_has_no_blocks(text):
    assert parse_blocks(text) == []


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n", "\xa0\r\n\t\r\n"])
def test_line_ending_does_not_change_blocks(newline):
    lines = ["\ufeffEastgate bridge to shut for repairs", "By\xa0Nora Pell", LEAD, DETAIL]
    assert [kind for kind, _ in parse_blocks(newline.join(lines))] == [
        "title",
        "front_matter",
        "paragraph",
        "paragraph",
    ]


@pytest.mark.parametrize("parse", [parse_plain_text, parse_transcript])
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(fragments=st.lists(st.sampled_from(FRAGMENTS), max_size=30))
def test_spans_ascend_within_unchanged_text(parse, fragments):
    text = "".join(fragments)
    document = parse(text)
    edges = [
        edge
        for block in document.blocks
        for edge in (block.start, *(edge for span in block.omissions for edge in span), block.end)
    ]
    assert document.text == text
    assert all(a <= b for a, b in pairwise([0, *edges, len(text)]))
    assert all(block.start < block.end for block in document.blocks)


@pytest.mark.parametrize(
    "unit",
    ["a", " ", ". ", "[1", "[1]", "a-\n", "1:11 ", "A: b\n", "> ", "- a\n", "x |", "The end\n"],
)
def test_time_is_linear_in_length(unit):
    def measure_seconds(repeat_count):
        text = f"{unit * repeat_count}x\n{unit * repeat_count}x"
        return measure_cpu_seconds(parse_plain_text, text)

    assert measure_seconds(4_000) < 30 * measure_seconds(400) + 0.05
