import textwrap

import pytest

from support.plain_blocks import DETAIL, LEAD, parse_blocks, parse_content

ENGLISH = (
    "The auditors said on Monday that they had spoken at length to Mr. J. Smith, who chairs the "
    "Marlow Pension Fund, and to President Nora Pell - who declined to comment - about the money "
    "lost in 2019. The fund fell by 3.5% that year. It has since recovered."
)
GERMAN = (
    "Der Stadtrat hat am Dienstag nach langer Debatte die Sperrung der alten Brücke für sechs "
    "Monate beschlossen. Die Händler am Ostufer fürchten um ihr Sommergeschäft."
)
ARABIC = (
    "قرر مجلس المدينة يوم الثلاثاء إغلاق الجسر لمدة ستة أشهر لإجراء "
    "إصلاحات عاجلة بعد أن عثر المهندسون على شقوق عميقة."
)


@pytest.mark.parametrize("width", range(40, 101, 6))
@pytest.mark.parametrize("text", [ENGLISH, GERMAN, ARABIC], ids=["English", "German", "Arabic"])
def test_wrapped_paragraph_is_one_block(text, width):
    assert parse_blocks(textwrap.fill(text, width)) == [("paragraph", text)]


def test_script_without_spaces_gains_none():
    text = "市议会周二投票决定关闭东门大桥六个月以进行紧急维修工程，"
    text += "工程师在检查中发现两个桥墩有很深的裂缝。"
    assert parse_content(textwrap.fill(text, 20)) == [text]


def test_stray_line_break_is_no_boundary():
    rest = "take money from the pension fund, auditors said on Monday after a long inquiry."
    assert parse_content(f"The mayor did not\n{rest}") == [f"The mayor did not {rest}"]


def test_double_spaced_lines_are_joined():
    assert parse_content(textwrap.fill(LEAD, 50).replace("\n", "\n\n")) == [LEAD]


def test_short_last_line_ends_wrapped_paragraph():
    assert parse_content(f"{textwrap.fill(LEAD, 55)}\n{textwrap.fill(DETAIL, 55)}") == [
        LEAD,
        DETAIL,
    ]


def test_unpunctuated_paragraph_lines_stay_apart():
    lines = [LEAD[:-1], DETAIL[:-1], "Drivers will be sent along the ring road until the autumn"]
    assert parse_content("\n".join(lines)) == lines


@pytest.mark.parametrize("indent", ["", "  "])
def test_wrapped_list_item_is_one_block(indent):
    items = [textwrap.fill(f"- {text}", 45, subsequent_indent=indent) for text in (LEAD, DETAIL)]
    assert parse_blocks("\n".join(items)) == [("list_item", LEAD), ("list_item", DETAIL)]
