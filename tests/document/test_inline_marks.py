import pytest

from gistmill.document.inline_marks import OmissionFinder, merge_spans


def remove_omissions(text):
    for start, end in reversed(OmissionFinder(text).find_omissions(0, len(text))):
        text = text[:start] + text[end:]
    return text


@pytest.mark.parametrize(
    "mark",
    ["[2]", "[2][3]", " [4, 5]", "[7–9]", "[citation needed]", "[a]", "1", "2,3", "4-6", "²"],
)
def test_citation_mark_is_omitted(mark):
    assert (
        remove_omissions(f"It needs repairs.{mark} Engineers agree.")
        == "It needs repairs. Engineers agree."
    )


def test_footnote_after_year_must_continue_sequence():
    assert remove_omissions("It was built.1 It shut in 2019.2 It cost 2019.5 Euros.") == (
        "It was built. It shut in 2019. It cost 2019.5 Euros."
    )


@pytest.mark.parametrize(
    "text",
    [
        "It found 10⁶ cells in 5 m² and fell -3.5% on .5 mg.",
        "Version 3.1 Beta, v2.1 Final and Python3.12 Docs.",
        "See Fig.2 Above, or the No.1 Seed.",
        "Use a[1], sys.argv[1] or row[i] in the range [1, 5].",
        "As shown in [3], it works. [4] disagrees.",
        'He said "[t]he bridge [sic] is [very] old" in [2019].',
        "The short-\nand long-term plans.",
    ],
)
def test_meaningful_mark_is_kept(text):
    assert remove_omissions(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("its founda-\ntions", "its foundations"),
        ("its founda- \r\n  tions", "its foundations"),
        ("its founda\xad\ntions", "its foundations"),
        ("a thous-\nand", "a thousand"),
        ("для сроч-\nного ремонта", "для срочного ремонта"),
        ("long-\nterm", "long-term"),
        ("10-\n20 months", "10-20 months"),
        ("co-operate or co-\noperate", "co-operate or co-operate"),
    ],
)
def test_word_broken_at_line_end_is_whole(text, expected):
    assert remove_omissions(text) == expected


def test_overlapping_spans_are_merged():
    assert merge_spans([(7, 9), (0, 3), (2, 5), (3, 4)]) == ((0, 5), (7, 9))
