from hypothesis import given
from hypothesis import strategies as st

from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from support.plain_blocks import DETAIL, LEAD

FRAGMENTS = [
    LEAD,
    DETAIL,
    "[2]",
    "founda-\ntions",
    "\xad",
    "\n",
    "\n\n",
    " ",
    "- item",
    "Ann: ",
    "語",
]


def list_sentences(text):
    content = Content(parse_text(text))
    return [content.text[start:end] for start, end in content.sentence_spans]


def test_no_sentence_crosses_a_block():
    assert list_sentences("- fix the piers\n- close the road") == [
        "fix the piers.",
        "close the road.",
    ]


def test_wrapped_line_is_no_boundary():
    wrapped = LEAD.replace(" to close ", " to\nclose ")
    assert list_sentences(wrapped) == [wrapped]


def test_document_without_content_blocks_is_read_whole():
    assert Content(parse_text("# Bridge to shut", "markdown")).text == "Bridge to shut"


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join))
def test_each_character_maps_to_itself_in_the_document(text):
    content = Content(parse_text(text))
    for offset, character in enumerate(content.text):
        if character.isalnum():
            assert text[slice(*content.to_document_span(offset, offset + 1))] == character
