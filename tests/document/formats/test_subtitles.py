import pytest

from gistmill.document.formats.subtitles import parse_subtitles
from gistmill.errors import GistmillError


def build_srt(*payloads):
    return "".join(
        f"{index + 1}\n00:00:{2 * index:02},000 --> 00:00:{2 * index + 2:02},000\n{payload}\n\n"
        for index, payload in enumerate(payloads)
    )


def build_vtt(*payloads):
    return "WEBVTT\n\n" + "".join(
        f"00:{2 * index:02}.000 --> 00:{2 * index + 2:02}.000 align:start\n{payload}\n\n"
        for index, payload in enumerate(payloads)
    )


def parse_turns(text, field):
    document = parse_subtitles(text)
    return [(getattr(block, field), document.get_block_text(block)) for block in document.blocks]


@pytest.mark.parametrize("build", [build_srt, build_vtt])
def test_block_has_time_of_cue_where_its_sentence_starts(build):
    text = build("We asked Dr.", "Amsel to close\nthe bridge. She", "agreed.", "Good. Go on.")
    assert parse_turns(text, "time") == [
        (0, "We asked Dr. Amsel to close the bridge."),
        (2, "She agreed."),
        (6, "Good. Go on."),
    ]


def test_sentence_continues_across_ellipses():
    assert len(parse_subtitles(build_srt("I think...", "...that it is shut.")).blocks) == 1


def test_blocks_are_turns():
    assert parse_turns(build_srt("Hello."), "kind") == [("turn", "Hello.")]


def test_unpunctuated_captions_give_short_blocks():
    turns = parse_turns(build_vtt(*(f"we looked at option {n} today" for n in range(25))), "time")
    assert max(len(text.split()) for _, text in turns) <= 30


@pytest.mark.parametrize(
    "convert",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Council meeting\n\n" + text,
        lambda text: text.replace(",000", ".000"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: "WEBVTT\n\n" + text,
    ],
)
def test_file_variant_equals_clean_file(convert):
    text = build_srt("The bridge is shut.", "Take the ferry.")
    assert parse_subtitles(convert(text)) == parse_subtitles(text)


def test_vtt_metadata_is_dropped():
    text = (
        "WEBVTT - Meeting\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000\nHello."
        "\n\nNOTE check this\nlater\n\noutro\n00:02.000 --> 00:03.000 line:0\nGoodbye.\n"
    )
    assert parse_subtitles(text).text == "Hello.\n\nGoodbye."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (build_srt('{\\an8}<i>Fish</i> &amp; <font color="red">chips</font>.'), "Fish & chips."),
        (build_srt("So 2 < 3 and 5 > 4."), "So 2 < 3 and 5 > 4."),
        (build_vtt("One<00:00:00.500><c> two</c><00:00:01.000><c> &lt; 3.</c>"), "One two < 3."),
        (build_srt("[door\nslams]", "(sighs) It is [coughs] late.", "♪ la la ♪"), "It is late."),
        (build_srt("It was (LAUGHING) fine. (applause)"), "It was fine."),
        (
            build_srt("The toll (not the tax) fell to\n-5 points."),
            "The toll (not the tax) fell to -5 points.",
        ),
    ],
)
def test_only_speech_is_kept(text, expected):
    assert parse_subtitles(text).text == expected


@pytest.mark.parametrize(
    "payloads",
    [
        ["we shut", "we shut\nthe old", "the old\nbridge today"],
        [" \nwe shut", "we shut\n ", "we shut\nthe old", "the old\n ", "the old\nbridge today"],
        ["we", "we shut", "we shut the old", "we shut the old\nbridge", "bridge today"],
    ],
)
def test_rolling_captions_give_each_line_once(payloads):
    assert parse_subtitles(build_vtt(*payloads)).text == "we shut the old bridge today"


def test_line_said_twice_stays_in_ordinary_captions():
    assert parse_subtitles(build_srt("Get down!", "Get down!", "Why?")).text.count("Get down!") == 2


def test_line_said_twice_stays_in_rolling_captions():
    text = build_vtt("he said", "he said\ngo on", "go on\ngo on", "go on\nand left")
    assert parse_subtitles(text).text == "he said go on go on and left"


@pytest.mark.parametrize(
    ("payloads", "expected"),
    [
        (["<v Ann Lee>It is", "<v Ann Lee>shut."], [("Ann Lee", "It is shut.")]),
        (["<v.loud Ann>It is</v> <v Bo>No.</v>"], [("Ann", "It is"), ("Bo", "No.")]),
        (["<v Ann>It is", "shut.", "Why?"], [("Ann", "It is shut."), (None, "Why?")]),
        (["<v Ann>It is</v> no way"], [("Ann", "It is"), (None, "no way")]),
        (
            ["ANN: Shut.", "Sorry.", "BO: Why?"],
            [("ANN", "Shut."), ("ANN", "Sorry."), ("BO", "Why?")],
        ),
        (["Ann: Shut. Bo Li: Why?"], [("Ann", "Shut."), ("Bo Li", "Why?")]),
        (["DR. LEE (on phone):\nIt is shut."], [("DR. LEE", "It is shut.")]),
        (["[SPEAKER_00]: Shut."], [("SPEAKER_00", "Shut.")]),
        (
            ["ann: shut", "bo: why", "ann: cracks"],
            [("ann", "shut"), ("bo", "why"), ("ann", "cracks")],
        ),
        (["ANN: It is", "- Why?"], [("ANN", "It is"), (None, "Why?")]),
        ([">> ANN: Shut. >> Why?"], [("ANN", "Shut."), (None, "Why?")]),
        (["ANN: Shut.", "[Bo] Why?"], [("ANN", "Shut."), (None, "Why?")]),
        (["-Hi.\n-ANN: Shut.", "Why?"], [(None, "Hi."), ("ANN", "Shut."), (None, "Why?")]),
        (["Ann: It is for", "Bo: No."], [("Ann", "It is for"), ("Bo", "No.")]),
        (["Remember: take the ferry."], [(None, "Remember: take the ferry.")]),
        (["We flew to\nParis: It rained."], [(None, "We flew to Paris: It rained.")]),
    ],
)
def test_speech_has_its_own_speaker(payloads, expected):
    assert parse_turns(build_vtt(*payloads), "speaker") == expected


@pytest.mark.parametrize("text", ["", "WEBVTT\n", "Just some prose."])
def test_text_without_cues_is_rejected(text):
    with pytest.raises(GistmillError, match="no subtitle cue"):
        parse_subtitles(text)


def test_invalid_timing_line_is_rejected():
    with pytest.raises(GistmillError, match="00:00:02 --> soon"):
        parse_subtitles(build_srt("Hello.") + "2\n00:00:02 --> soon\nGoodbye.\n")
