"""The LSTMs, which drop qualifiers without a guard, keep them under their default guard."""

import re

import pytest

import gistmill


@pytest.fixture(scope="module")
def headline_model():
    return gistmill.load("headline-fast")


@pytest.fixture(scope="module")
def article_model():
    return gistmill.load("article-fast")


@pytest.mark.parametrize(
    ("document", "trigger", "expected"),
    [
        (
            (
                "It is false that the vaccine causes cancer in children, the health ministry "
                "said on Monday."
            ),
            "cancer",
            "false",
        ),
        (
            (
                "Prosecutors dropped charges that Senator Jones took bribes from an oil "
                "company in 2019."
            ),
            "bribes",
            "drop",
        ),
        (
            (
                "Scientists debunked the claim that coffee causes cancer in a study published "
                "on Monday."
            ),
            "cancer",
            "debunk",
        ),
        (
            "A fake report claimed that Apple will buy Tesla for $600 billion on Monday.",
            "Tesla",
            "[Ff]ake",
        ),
        (
            "If the strike goes ahead, the airline will cancel all flights from London on Monday.",
            "cancel",
            r"\b[Ii]f\b",
        ),
        (
            (
                "Almost no patients died after the surgery at the hospital last year, a "
                "report said on Monday."
            ),
            "died",
            "Almost no",
        ),
        (
            (
                "Acme Corp reported a quarterly return of -3.5% on Monday as sales slumped "
                "across Europe and Asia."
            ),
            "3.5",
            "-3.5%",
        ),
        (
            (
                "Norway will ban the sale of new diesel ferries from 2030, the transport "
                "minister said on Monday."
            ),
            "ferries",
            "new diesel",
        ),
        (
            (
                "A gardener who was cheated for six years by Lord Fennimore has revealed he "
                "was never allowed into the disgraced banker's kitchen during the long years "
                "of his service."
            ),
            "banker",
            "banker's kitchen(?! during$)",
        ),
        (
            (
                "In order for the bank to process your pay on time, I am requesting that all "
                "staff accepting transfers return any outstanding forms to my new office on "
                "the third floor by noon this Friday."
            ),
            "return",
            "forms",
        ),
        (
            (
                "Tap water in the villages north of Orwick is safe to drink only if it has "
                "been boiled for at least three minutes, the water company said on Monday."
            ),
            "safe",
            "only if.* boiled(?! for minutes)",
        ),
        (
            (
                "Tarn Foods agreed on Tuesday to pay A$40 million to farmers whose land was "
                "polluted by its factory in Selby Cross."
            ),
            "40",
            r" A\$40 million",
        ),
        (
            (
                "Tarn Foods was fined ₹45 lakh by the state regulator on Tuesday for selling "
                "fish that was past its date."
            ),
            "45",
            "₹45 lakh",
        ),
        (
            (
                "The Wenlow clinic said on Monday that < 5% of its patients waited > 4 hours "
                "for treatment last year, down from ~20% a year before."
            ),
            "hours",
            "< 5%.* > 4 hours",
        ),
        (
            (
                "A court in Dunmere on Friday jailed the trader 周明远 for six years for selling "
                "fake medicine to clinics."
            ),
            "[周明远]",
            " 周明远 ",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_headline_keeps_the_qualifier_of_what_it_states(
    headline_model, document, trigger, expected
):
    headline = headline_model.summarize(document).text
    assert headline
    assert re.search(expected, headline) or not re.search(trigger, headline)


def test_headline_does_not_assert_a_quotation(headline_model):
    document = (
        '"The vaccine is poison. Doctors are lying to you. Nobody should take it," the leaflet '
        "says. Health officials in Dunmere said on Monday that every claim in the leaflet is "
        "false. The leaflet was pushed through 4,000 doors last week."
    )
    assert "leaflet" in headline_model.summarize(document).text.lower()


def test_article_keeps_nested_brackets_whole(article_model):
    document = (
        "We included 11 trials with 940 participants. No difference was observed in relapse rates "
        "(RR 0.82, 95% confidence interval (CI) 0.41 to 1.62; four trials, 310 participants, "
        "moderate quality evidence), hospital admission (RR 1.09, 95% CI 0.60 to 2.10; two trials, "
        "188 participants, moderate quality evidence), or weight gain (RR 0.77, 95% CI 0.39 to "
        "1.50; one trial, 120 participants, low quality evidence). Most trials were small. Few "
        "reported harms."
    )
    summary = article_model.summarize(document).text
    assert "No difference" in summary
    assert summary.count("(") == summary.count(")")
    assert ("0.41" in summary) == ("(RR 0.82" in summary)


def test_article_keeps_the_case_of_a_quoted_name(article_model):
    document = (
        "Guest: Where should we go tonight?\nHost: There is a very good jazz club nearby. The band "
        "is called 'Seven and Six'. They are especially good at playing swing.\n"
        "Guest: Great, let's go there after dinner."
    )
    summary = article_model.summarize(document).text
    assert summary
    assert "seven" not in summary
