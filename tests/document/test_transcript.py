import pytest

from gistmill.document.plain_text import parse_plain_text
from gistmill.document.transcript import parse_transcript
from support.plain_blocks import DETAIL, LEAD, list_blocks, parse_blocks, parse_content

TURNS = [("Ines Varga", 3, LEAD), ("Tom", 9, "I agree."), ("Ines Varga", 75, DETAIL)]


def list_turns(document):
    return [
        (block.speaker, block.time, text)
        for block, (kind, text) in zip(document.blocks, list_blocks(document), strict=True)
        if kind == "turn"
    ]


def format_turns(template):
    return "".join(
        template.format(name=name, time=f"{seconds // 60}:{seconds % 60:02}", speech=speech)
        for name, seconds, speech in TURNS
    )


@pytest.mark.parametrize(
    "template",
    [
        "[00:0{time}] {name}: {speech}\n",
        "{time} - {name}: {speech}\r\n",
        "{name} ({time}):\n{speech}\n\n",
        "{name}  {time}\n{speech}\n\n",
        "[{name}] 00:0{time}\n{speech}\n\n",
        "{time}\n{name}\n{speech}\n",
        "[{time}] {name}: {speech} ",
    ],
)
def test_timed_label_gives_speaker_with_time(template):
    assert list_turns(parse_plain_text(format_turns(template))) == TURNS


@pytest.mark.parametrize(
    "template",
    [
        "{name}: {speech}\n",
        "**{name}:** {speech}\n\n",
        "{name} (chair):\t{speech}\n",
        "{name}：{speech}\n",
        "<{name}> {speech}\n",
        "{name}: {speech} ",
        "05/03/2024, 09:14 - {name}: {speech}\n",
    ],
)
def test_untimed_label_gives_speaker(template):
    expected = [(name, None, speech) for name, _, speech in TURNS]
    assert list_turns(parse_plain_text(format_turns(template))) == expected


@pytest.mark.parametrize("separator", ["\n", " "])
def test_times_inside_sentence_are_omitted(separator):
    parts = ["0:00", "We close", "0:04", "the bridge at 9:30 on", "0:08", "Tuesday."]
    assert list_turns(parse_plain_text(separator.join(parts))) == [
        (None, 0, "We close the bridge at 9:30 on Tuesday.")
    ]


def test_unlabelled_paragraph_keeps_speaker():
    text = f"Ann: I agree.\n\nBob: Why?\n\n{LEAD}\n\nAnn: {DETAIL}"
    assert list_turns(parse_plain_text(text))[2] == ("Bob", None, LEAD)


@pytest.mark.parametrize(
    ("label", "expected_speaker"),
    [
        ("Dr. de la Cruz: ", "Dr. de la Cruz"),
        ("Speaker 3: ", "Speaker 3"),
        ("The Chair (Ms Roe (Leeds, Lab.)): ", "The Chair"),
        (">> ", None),
    ],
)
def test_new_speaker_is_not_given_previous_name(label, expected_speaker):
    text = f"Ann: I agree.\nBob: Why?\nAnn: I said so\n{label}{LEAD}"
    assert list_turns(parse_plain_text(text))[-1] == (expected_speaker, None, LEAD)


def test_clause_before_colon_is_no_speaker():
    text = "Ann: I agree.\nBob: Why?\nAnn: Listen.\nThe reason is this: it is unsafe."
    assert list_turns(parse_plain_text(text))[-1][::2] == (
        "Ann",
        "Listen. The reason is this: it is unsafe.",
    )


def test_header_fields_are_no_speakers():
    text = f"Date: 5 March 2024\nPresent: Ines, Tom\n\n{format_turns('{name}: {speech}\n')}"
    assert [turn[0] for turn in list_turns(parse_plain_text(text))] == [turn[0] for turn in TURNS]


@pytest.mark.parametrize(
    "lines",
    [
        [LEAD, "Note: the ferry is free.", "Update: I was wrong.", "Note: you must book."],
        ["Background: Bridges crack.", "Methods: We measured ten.", "Results: Two had cracks."],
        ["9:00 Welcome and coffee", "9:30 Budget review", "11:00 Bridge repairs"],
    ],
)
def test_labelled_prose_keeps_its_labels(lines):
    assert parse_content("\n".join(lines)) == lines


def test_declared_transcript_needs_one_label():
    assert list_turns(parse_transcript(f"Ann: {LEAD}")) == [("Ann", None, LEAD)]


def test_declared_transcript_accepts_bare_names():
    turns = list_turns(parse_transcript(format_turns("{name}\n{speech}\n\n")))
    assert turns == [(name, None, speech) for name, _, speech in TURNS]


def test_declared_transcript_without_labels_is_plain_text():
    text = f"{LEAD}\n\n{DETAIL}"
    assert list_blocks(parse_transcript(text)) == parse_blocks(text)
