import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gistmill.document.segmentation import MAX_SENTENCE_WORDS, find_sentences
from gistmill.text.words import count_words
from support.timing import measure_cpu_seconds

SPEECH = [
    "the council voted on tuesday to close the old library for six months of repairs",
    "we know that this will be hard for many of the families who live in the area",
    "it is the only public building in the north of the town with free internet access",
    "i think we should open a reading room in the school until the work is finished",
]


def split(text):
    return [text[start:end] for start, end in find_sentences(text)]


@pytest.mark.parametrize(
    "marked",
    [
        "It holds ca. 4 million books.| Dr. Amsel counted them.",
        "See Eq. 12 for the proof.| Lt. Col. Brandt wrote it.",
        "The road closes at 9 p.m.| The diversion is signed.",
        "The work went to Corbin Steel Inc.| Engineers found more cracks.",
        "They asked the U.S. Board on Geographic Names for a ruling.",
        "The hearing starts at 10 a.m. Tuesday in the hall.",
        "A letter from Michael B. Young reached J. K. Rowling.",
        "Sie gilt ab dem 14. April für Fußgänger bzw. Radfahrer.| Das Land zahlt.",
        "It was... odd.| He waited…| Nobody came.",
        "They gave Save Eastgate! a seat.| It meets monthly.",
        '"Is it safe?" he asked.| She said, "It is."| They left.',
        "“The piers are cracked.| We must close it,” he said.",
        "The vote was close.| (Two were absent.)| It passed.",
        "System.Text.Json crashed.| See https://example.org/a.Html?x=1 for the fix.",
        "The road was shut.|The ferry ran.",
        "Give .5 mg a day.| Prices rose 3.5% to $4.20.",
        "1. Remove the cover.| Rinse it.",
        "We open on Friday! 🥐| Bring a bag. 🛍️| We are home. 👨‍👩‍👧",
        "他说：“桥很安全。”|工程师不同意。",
        "went to the shop.| it was shut.| can you go?| thanks",
        "The mayor did not\ntake money.|\r\nThey thanked Dr.\nOkafor.",
        "`` we will rebuild . ''| mr. smith is no. 1 in the u.s. today .| is he ?",
        "A lone \ud800 surrogate.| A \0 NUL.| The end.",
    ],
    ids=ascii,
)
def test_boundaries_match_labels(marked):
    assert split(marked.replace("|", "")) == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize("text", ["", " \n\t\u00a0"])
def test_blank_text_has_no_sentences(text):
    assert find_sentences(text) == []


def test_unpunctuated_text_splits_at_sentence_starts():
    assert split(" ".join(SPEECH)) == SPEECH


def test_unpunctuated_parts_are_sentence_sized():
    assert all(8 <= len(part.split()) <= 30 for part in split("lorem ipsum dolor " * 200))


def test_punctuated_sentence_below_word_limit_stays_whole():
    assert len(split(", ".join(SPEECH) + ".")) == 1


def test_overlong_sentence_splits_at_punctuation():
    parts = split("; ".join(SPEECH * 4) + ".")
    assert len(parts) > 2
    assert all(part[-1] in ";." for part in parts)


@pytest.mark.parametrize("clause", ["one, two, three, ", "大桥将关闭六个月，", "สะพานปิดซ่อม "])
def test_no_sentence_exceeds_word_limit(clause):
    assert max(map(count_words, split(clause * 200))) <= MAX_SENTENCE_WORDS


def test_boundaries_do_not_depend_on_window_position():
    sentences = ["Dr. Amsel paid ca. 4 million for it.", "Was it worth that?", "Nobody knows."]
    assert split(" ".join(sentences * 500)) == sentences * 500


FRAGMENTS = [
    *".!?…。\"'”’()[]:;,\n\0\x1c\ud800😀大",
    " ",
    " . ",
    "The",
    "mr",
    "U.S.",
    "4",
    "a b " * 30,
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=30).map("".join))
def test_trimmed_spans_partition_non_space_characters(text):
    sentences = split(text)
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "unit", ["It rained. ", "word ", "大桥。", ". ", ".", "a . ", "! 😀", "🇧🇷", " "]
)
def test_time_is_linear(unit):
    def measure_seconds(character_count):
        text = "Go. " + unit * (character_count // len(unit)) + "x"
        return measure_cpu_seconds(find_sentences, text)

    assert measure_seconds(80_000) < 30 * measure_seconds(10_000) + 0.05
