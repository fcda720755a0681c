import re

import pytest

from gistmill.document.formats.superscripts import Run, join_runs


def join_marked_text(text):
    """Join `text`, in which ^{...} is a superscript and _{...} is a subscript."""
    scripts = {"^{": "superscript", "_{": "subscript"}
    return join_runs(
        Run(part[2:-1], scripts[part[:2]]) if part[:2] in scripts else Run(part)
        for part in re.split(r"([_^]\{.*?\})", text)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10^{6} cells", "10⁶ cells"),
        ("10^{1}^{2} cells", "10¹² cells"),
        ("3 × 10^{-3} g", "3 × 10⁻³ g"),
        ("$2 × 10^{6}", "$2 × 10⁶"),
        ("40 m^{2} of floor", "40 m² of floor"),
        ("£40/km^{2}", "£40/km²"),
        ("5 mol L^{−1}", "5 mol L⁻¹"),
        ("E = mc^{2}", "E = mc²"),
        ("an R^{2} of 0.9", "an R² of 0.9"),
        ("(a + b)^{2}", "(a + b)²"),
        ("2^{n} states", "2ⁿ states"),
        ("2^{k} states", "2^k states"),
        ("2^{k+1} states", "2^(k+1) states"),
        ("10^{2.5} times", "10^2.5 times"),
        ("Ca^{2+} ions", "Ca²⁺ ions"),
        ("dated by ^{14}C decay", "dated by ¹⁴C decay"),
        ("3^{1}/_{2} cups", "3¹/₂ cups"),
        ("CO_{2} fell -3.5%", "CO₂ fell -3.5%"),
        ("V_{max}", "Vmax"),
        ("the 1^{st} and 22^{nd}", "the 1st and 22nd"),
        ("le XIX^{e} siècle", "le XIXe siècle"),
        ("Acme^{TM} glue", "AcmeTM glue"),
        ("10⁶ and m² and 10⁻³", "10⁶ and m² and 10⁻³"),
    ],
)
def test_exponent_is_kept(text, expected):
    assert join_marked_text(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("£250^{1} a day", "£250 a day"),
        ("£250¹ a day", "£250 a day"),
        ("$40m^{2} a year", "$40m a year"),
        ("250^{1} beds", "250 beds"),
        ("in 2019^{3} it rose", "in 2019 it rose"),
        ("12,000^{4} people", "12,000 people"),
        ("by 5%^{2} a year", "by 5% a year"),
        ("It rose.^{12} It fell.", "It rose. It fell."),
        ("It rose.^{12}It fell.", "It rose. It fell."),
        ("It rose ^{3}.", "It rose."),
        ("studies^{1,2} show", "studies show"),
        ("studies^{3–5} show", "studies show"),
        ("studies^{a} show", "studies show"),
        ("the council's^{2} plan", "the council's plan"),
        ("hepatitis B^{[4]} spread", "hepatitis B spread"),
        ("a claim^{[citation needed]}.", "a claim."),
        ("free^{*} entry", "free entry"),
        ("(see the report)^{2}", "(see the report)"),
        ("^{1} The source.", " The source."),
    ],
)
def test_footnote_mark_is_dropped(text, expected):
    assert join_marked_text(text) == expected
