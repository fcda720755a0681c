"""Claims that a summary must not change, through each bundled model."""

import re
from functools import cache

import pytest

import gistmill
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.faithfulness.rules import invents_word
from gistmill.inference.antecedents import find_opening_antecedent
from gistmill.preprocessing.sentence_table import SentenceTable

load_model = cache(gistmill.load)
HEADLINE_MODELS, ARTICLE_MODELS = ["headline", "headline-fast"], ["article", "article-fast"]
GARDENER = (
    "A gardener who was cheated for six years by Lord Fennimore has revealed he was never allowed "
    "into the disgraced banker's kitchen during the long years of his service."
)
BOILING = (
    "The water company said on Monday that tap water in the villages north of Orwick is now safe "
    "to drink only if it has been boiled for at least three minutes."
)


@pytest.mark.parametrize("name", HEADLINE_MODELS)
@pytest.mark.parametrize(
    ("document", "claim", "qualifier"),
    [
        (
            "It is false that the vaccine causes cancer in children, the ministry said.",
            "cancer",
            "false",
        ),
        (
            "Prosecutors dropped charges that Senator Jones took bribes from an oil company.",
            "bribes",
            "drop",
        ),
        (
            "A fake report claimed that Apple will buy Tesla for $600 billion on Monday.",
            "Tesla",
            "ake report",
        ),
        (
            "If the strike goes ahead, the airline will cancel all flights from London.",
            "cancel",
            "[Ii]f ",
        ),
        (
            "Almost no patients died after the surgery at the hospital last year.",
            "die",
            "Almost no",
        ),
        (
            "Acme Corp reported a quarterly return of -3.5% on Monday as sales slumped.",
            "3.5",
            "-3.5%",
        ),
        (
            "Tarn Foods agreed on Tuesday to pay A$40 million to farmers in Selby Cross.",
            "40",
            r"A\$40",
        ),
        (
            "Norway said on Monday that it will ban the sale of new diesel ferries from 2030.",
            "ferries",
            "diesel",
        ),
        (BOILING, "safe", "only if"),
        (GARDENER, "revealed", "ardener"),
    ],
)
def test_headline_keeps_the_qualifier_of_its_claim(name, document, claim, qualifier):
    headline = load_model(name).summarize(document).text
    assert headline
    assert claim not in headline or re.search(qualifier, headline), headline


@pytest.mark.parametrize("name", HEADLINE_MODELS)
def test_headline_has_no_dateline(name):
    document = (
        "PORT ELLERY, Ore. (AP) — After a winter of bitter argument, the route for the new coastal "
        "railway is finally becoming much clearer."
    )
    headline = load_model(name).summarize(document).text
    assert "railway" in headline
    assert not re.search(r"ELLERY|Ore\b|AP", headline)


def test_acronym_before_a_hyphen_is_no_dateline():
    document = "Artificial Intelligence (AI)-driven control systems promise to cut energy use."
    assert load_model("article").summarize(document).text == document
    assert not load_model("headline").summarize(document).text.startswith("Driven")


@pytest.mark.parametrize("name", ARTICLE_MODELS)
def test_limit_never_drops_a_condition(name):
    summary = load_model(name).summarize(f"{BOILING}\n\nNine people have fallen ill.", max_words=20)
    assert summary.text
    assert "safe" not in summary.text or "boiled" in summary.text


def test_headline_finds_the_point_after_an_anecdote():
    document = (
        "On a wet Sunday in 2023, Carla Denholm sat in her van while everyone else went into the "
        "pub. She could not afford a drink.\n\nDenholm is one of 40,000 couriers who will get a "
        "guaranteed minimum wage under a law passed by parliament on Thursday. The law requires "
        "delivery firms to pay couriers for waiting time. Delivery firms said the law would raise "
        "prices."
    )
    assert "couriers" in load_model("headline").summarize(document).text


def test_inflection_keeps_the_case_of_its_source_word():
    document = "A powerful storm knocked out power to more than 200,000 homes in northern Spain."
    assert re.search(r"\bknock(s|ed) out", load_model("headline").summarize(document).text)


@pytest.mark.parametrize(
    ("word", "source", "expected"),
    [("wins", "won", False), ("pays", "pay", False), ("edges", "bounced", True)],
)
def test_synonym_is_invented_but_an_inflection_is_not(word, source, expected):
    assert invents_word([word], [source], load_model("headline").config.concepts) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            'The mayor said, "The bridge is safe. We will open it in May."',
            'The mayor said, "The bridge is safe."',
        ),
        (
            '"The bridge is safe. We will open it in May," the mayor said.',
            '"We will open it in May," the mayor said.',
        ),
        (
            'The mayor issued a statement: "We were right. The bridge is safe. Critics are wrong.',
            '"The bridge is safe."',
        ),
    ],
)
def test_part_of_a_quotation_keeps_its_marks(text, expected):
    assert expected in load_model("article").summarize(text, sentences=5).text.splitlines()


@pytest.mark.parametrize(
    "second",
    ["The ban covers fishing boats.", "Two other ports objected.", "A court found him guilty."],
)
def test_opening_sentence_needs_its_antecedent(second):
    content = Content(parse_text(f"A minister announced a ban on Monday. {second} Fares rose."))
    table = SentenceTable(content, None)
    assert [find_opening_antecedent(table, index) for index in range(3)] == [None, 0, None]
