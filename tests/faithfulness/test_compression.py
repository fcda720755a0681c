"""Safe deletions. In a case, braces enclose each range that is expected."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistmill.faithfulness.compression import (
    apply_deletions,
    compress_like,
    compress_to_headline,
    list_safe_deletions,
    remove_asides,
)
from gistmill.faithfulness.meaning import preserves_meaning
from gistmill.text.words import tokenize_words

CASES = [
    "{PORT ELLERY, Ore. (AP) —} After a winter of argument, the route is becoming clearer.",
    "{LONDON (Reuters) -} {However,} the bank will cut its rates.",
    "{(CNN)} The bank will cut its rates.",
    "{On Monday,} the bank raised its rates.",
    "On Monday, the bank will be closed.",
    "Today, June 29, the bank raised its rates.",
    "In this case, the bank raised its rates.",
    "So far the bank has cut its rates twice.",
    "The bank said {on Monday} that it will cut its rates.",
    (
        "No difference was observed in relapse rates {(RR 0.82, 95% confidence interval (CI) "
        "0.41 to 1.62; four trials)}, hospital admission {(RR 1.09)}, or weight gain {(RR "
        "0.77 {(one trial)})}."
    ),
    "The rule in section 5(a) applies to all staff (except drivers).",
    "The new bridge {(opened in May)} will not carry lorries.",
    "Tolland{, 58,} has led the terminal since 2019.",
    "The rooms are 12, 14, and 16 in the east wing.",
    "Tolland{, who is a banker,} has led the terminal since 2019.",
    "Tolland{, a former banker,} has led the terminal since 2019.",
    "Tolland, who denies the charge, was held in Leeds.",
    "The mayor {-- a former teacher --} has resigned from the council.",
    "The mayor has resigned from the council {after a court rejected her appeal}.",
    (
        "Mayor Dana Quill has hit back {after a divided state appeals court upheld a broad "
        "right to street trading{, rejecting the mayor's emergency order declaring that "
        "vendors who work without a permit or a fixed stall are not lawful businesses}}."
    ),
    "Unions have described Tolland as the architect of the job cuts{, which cost 400 posts}.",
    "The leaflet linked the vaccine to cancer, which is not true.",
    (
        "Hours after Mira Tolland was named the new chair of the harbour authority on "
        "Tuesday, many in the port wondered how the appointment would affect the strike and "
        "the pay talks."
    ),
    "A young man from Leeds arrested after the crash has died.",
    "Police said the young man arrested after the crash has died.",
    "The man who was arrested after the crash has died.",
    "The mayor resigned from the council shortly after the vote.",
    "Lee said that the pool will open in June{, and that a trust will run it, under a lease}.",
    "The mayor did not resign from the council because she was ill.",
    "The water in the villages is safe to drink after it has been boiled.",
    "The water company said that tap water is now safe to drink only if it has been boiled.",
    "The council will pay every tenant a bonus, assuming the budget passes.",
    "The mayor left the town hall after the vote, but her deputy stayed.",
    "The club offers its members hiking, swimming and running.",
    "Two men were arrested in Leeds{, police said}.",
    "The mayor stole the money from the fund, her rival said.",
    "The mayor stole the money from the fund, police allege.",
    '"The mayor left the hall after the vote," police said.',
]


def split_words(text):
    return tokenize_words(text).words


def parse_case(case):
    words, openings, ranges = [], [], []
    for word in split_words(case):
        if word == "{":
            openings.append(len(words))
        elif word == "}":
            ranges.append(range(openings.pop(), len(words)))
        else:
            words.append(word)
    return words, sorted(ranges, key=lambda span: (span.start, span.stop))


@pytest.mark.parametrize("case", CASES, ids=[case[:40] for case in CASES])
def test_safe_deletions(case):
    words, expected = parse_case(case)
    assert list_safe_deletions(words) == expected
    assert preserves_meaning(apply_deletions(words, expected), words)


@given(
    st.lists(st.sampled_from([w for case in CASES for w in parse_case(case)[0]]), max_size=30)
    | st.lists(st.sampled_from(["(", ")", ",", "--", '"', "after", "the", "rose", "34", "said"]))
)
def test_deletions_are_balanced_and_keep_the_terminator(words):
    for deletion in list_safe_deletions([*words, "."]):
        deleted = words[deletion.start : deletion.stop]
        assert 0 <= deletion.start < deletion.stop <= len(words)
        assert deleted.count("(") == deleted.count(")")


SENTENCE = split_words(
    "LEEDS (Wire) -- Lee, 34, has left the council after a court jailed her son."
)


@pytest.mark.parametrize(
    ("generated", "expected"),
    [
        ("Lee has left", "lee has left the council ."),
        ("Lee, 34, has left the council", "lee , 34 , has left the council ."),
        ("Court jailed her son", "lee has left the council after a court jailed her son ."),
    ],
)
def test_compress_like_deletes_what_the_model_omitted(generated, expected):
    assert " ".join(compress_like(SENTENCE, split_words(generated))) == expected


def test_remove_asides_keeps_trailing_clauses():
    expected = "lee has left the council after a court jailed her son ."
    assert " ".join(remove_asides(SENTENCE)) == expected


@pytest.mark.parametrize(("target_length", "expected_length"), [(6, 5), (12, 11)])
def test_compress_to_headline_approaches_target_length(target_length, expected_length):
    expected = split_words("lee has left the council after a court jailed her son")
    assert compress_to_headline(SENTENCE, target_length) == expected[:expected_length]
