import pytest

from gistmill import GistmillError
from gistmill.document.content import Content
from gistmill.document.document import Document, ExtractedBlock
from gistmill.document.parsing import parse_text, refine_blocks
from support.plain_blocks import LEAD


def test_extracted_paragraphs_are_reclassified():
    texts = ["By Nora Pell", "The bridge at dusk. Photograph: Ida Brandt/EPA", LEAD]
    document = Document.from_extracted(ExtractedBlock("paragraph", text, page=2) for text in texts)
    kinds_and_pages = [(block.kind, block.page) for block in refine_blocks(document).blocks]
    assert kinds_and_pages == [("front_matter", 2), ("caption", 2), ("paragraph", 2)]


def test_extracted_kinds_other_than_paragraph_are_kept():
    blocks = [("title", "Repairs"), ("list_item", "March 5, 2024"), ("paragraph", LEAD)]
    document = Document.from_extracted(ExtractedBlock(*block) for block in blocks)
    assert refine_blocks(document) == document


@pytest.mark.parametrize(
    ("text", "format_name"),
    [
        (f"<p>{LEAD}[2]</p>", None),
        (f"1\n00:00:01,000 --> 00:00:04,000\n<i>{LEAD}</i>\n", None),
        (f"WEBVTT\n\n00:01.000 --> 00:04.000\n{LEAD}\n", None),
        (f"# Repairs\n\n**{LEAD}**", "MarkDown"),
        (f"Subject: Repairs\n\n{LEAD}", "email"),
        (f"Ann: {LEAD}", "transcript"),
    ],
)
def test_format_gives_only_the_content(text, format_name):
    assert Content(parse_text(text, format_name)).text == LEAD


def test_text_format_keeps_markup():
    assert Content(parse_text(f"<p>{LEAD}</p>", "text")).text == f"<p>{LEAD}</p>"


def test_email_string_keeps_its_characters():
    text = "Subject: Café\nContent-Type: text/plain; charset=iso-8859-1\n\nThe café is shut."
    assert Content(parse_text(text, "email")).text == "The café is shut."


def test_unknown_format_is_refused():
    with pytest.raises(GistmillError, match="format must be one of text, markdown"):
        parse_text(LEAD, "latex")


def test_parse_error_names_the_location():
    with pytest.raises(GistmillError, match=r"Can't read row 3: it has no e-mail header"):
        parse_text(LEAD, "email", "row 3")


def test_colour_codes_are_omitted():
    document = parse_text(
        "\x1b[1;32mThe \x1b[31mbridge\x1b[0m is closed.\x1b[0m\n\nIt reopens in May."
    )
    texts = list(map(document.get_block_text, document.blocks))
    assert texts == ["The bridge is closed.", "It reopens in May."]


@pytest.mark.parametrize("label", ["Ines\xa0Varga", "\x1b[32mInes Varga\x1b[0m"])
def test_speaker_name_is_normalized(label):
    text = f"Ines Varga: It is closed.\nTom Oakley: Until when?\n{label}: Until May."
    speakers = [block.speaker for block in parse_text(text, "transcript").blocks]
    assert speakers == ["Ines Varga", "Tom Oakley", "Ines Varga"]
