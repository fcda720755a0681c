import pytest

import gistmill
from gistmill.errors import GistmillError
from gistmill.faithfulness.numerals import extract_numbers, find_missing_numbers
from gistmill.faithfulness.support import split_summary
from support.nli import WordScorer

DOCUMENT = (
    "The port of Bergen reopened on Monday. Rain fell all week. "
    "Mayor Ida Berg thanked the 40 divers. Tickets are cheap."
)
EMAIL = (
    'From: "Lopez, Maria" <maria@example.com>\nTo: dev@example.com\nSubject: Budget\n\n'
    "I have approved the budget for the new laptops.\n"
)


def check_sentence(document, summary, **options):
    """Return the result of the one sentence `summary`, and the premises that were scored."""
    scorer = WordScorer()
    [sentence] = gistmill.check(document, summary, checker=scorer, **options).sentences
    return sentence, [premise for premise, _ in scorer.pairs]


def test_row_support_is_its_lowest_sentence():
    result = gistmill.check(DOCUMENT, "The port reopened. The port burned.", checker=WordScorer())
    assert [sentence.support for sentence in result.sentences] == [0.9, 0.25]
    assert (result.support, result.mean_support) == (0.25, 0.575)


def test_fused_sentence_has_one_premise_of_both_sources():
    sentence, premises = check_sentence(DOCUMENT, "Ida Berg reopened the port of Bergen.")
    expected = ["The port of Bergen reopened on Monday.", "Mayor Ida Berg thanked the 40 divers."]
    assert [DOCUMENT[evidence.start : evidence.end] for evidence in sentence.evidence] == expected
    assert premises == [" ".join(expected)]


def test_paraphrase_gets_adjacent_sentences():
    _, premises = check_sentence(DOCUMENT, "Heavy showers lasted a week.")
    assert premises == [DOCUMENT.removesuffix(" Tickets are cheap.")]


def test_premise_does_not_grow_with_the_document():
    filler = " ".join(f"Ship {number} left the port at dawn." for number in range(500))
    _, premises = check_sentence(f"{filler} {DOCUMENT} {filler}", "The port of Bergen reopened.")
    assert premises == ["The port of Bergen reopened on Monday."]


def test_title_is_evidence():
    document = "# Bergen wins the cup\n\nRain fell all week. The fans stayed until the end."
    sentence, _ = check_sentence(document, "Bergen wins.", format="markdown")
    assert sentence.is_supported


def test_verbatim_sentence_needs_no_model():
    sentence, premises = check_sentence(DOCUMENT, "rain fell all week .")
    assert (sentence.support, premises) == (1, [])


def test_sentence_that_drops_a_sign_is_not_verbatim():
    assert check_sentence("Growth was -3.5%.", "Growth was 3.5%.")[1] == ["Growth was -3.5%."]


def test_missing_number_fails_an_entailed_sentence():
    sentence, _ = check_sentence(DOCUMENT, "Ida Berg thanked the 45 divers.")
    assert (sentence.is_supported, sentence.missing_numbers) == (False, ["45"])


@pytest.mark.parametrize(
    ("document", "sentence", "expected"),
    [
        ("It cost $2,000,000.", "It cost $2m, or 2 million.", []),
        ("It cost 1.5bn.", "It cost 1,500,000,000.", []),
        ("Twenty-one came third.", "21 came 3rd.", []),
        ("It opens at 9 and costs 3.50.", "It opens at 9:00 and costs 3.5.", []),
        ("it cost $ 1. 7 million for 1, 200 seats", "It cost $1.7 million for 1,200 seats.", []),
        ("有３０人", "有30人", []),
        ("It rose 3.5% in 2019.", "It rose 35% in 2019 and 5% in 201.", ["35", "5", "201"]),
    ],
)
def test_numbers_are_compared_by_value(document, sentence, expected):
    assert find_missing_numbers(sentence, extract_numbers(document)) == expected


def test_turn_names_its_speaker_and_brings_its_answer():
    dialogue = "Anna: Hello.\nTom: Hi.\nAnna: Is my parcel there?\nTom: No, I'm sorry.\nAnna: Bye."
    sentence, premises = check_sentence(dialogue, "The parcel is there.", format="transcript")
    assert premises == ["Tom: Hi. Anna: Is Anna's parcel there? Tom: No, Tom is sorry."]
    assert [evidence.speaker for evidence in sentence.evidence] == ["Tom", "Anna", "Tom"]


@pytest.mark.parametrize("format_name", [None, "email"])
def test_first_person_of_an_email_is_its_sender(format_name):
    _, [premise] = check_sentence(EMAIL, "Maria approved new laptops.", format=format_name)
    assert "Maria Lopez has approved the budget" in premise


def test_each_message_of_a_thread_has_its_own_sender():
    thread = f"{EMAIL}\nFrom: dev.patel@example.com\nSubject: Quotes\n\nI collected three quotes.\n"
    _, [premise] = check_sentence(thread, "Dev collected three quotes.")
    assert "Dev Patel collected three quotes." in premise


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("It rained. Dr. Lee left.", ["It rained.", "Dr. Lee left."]),
        (
            "- Rain fell\n- the port closed\n\n2. Lee left",
            ["Rain fell", "the port closed", "Lee left"],
        ),
        ("Rain fell on the\nport.", ["Rain fell on the port."]),
        ("rain fell .\nlee left .\n---", ["rain fell .", "lee left ."]),
    ],
)
def test_summary_is_split_into_sentences(summary, expected):
    assert split_summary(summary) == expected


def test_empty_texts():
    results = gistmill.check(["", DOCUMENT], ["Rain fell.", " "], checker=WordScorer())
    assert [result.support for result in results] == [0, None]


def test_results_keep_their_order_across_windows():
    summaries = [f"The port {'reopened' if n % 3 else 'burned'}." for n in range(40)]
    results = gistmill.check(DOCUMENT, summaries, checker=WordScorer())
    assert [result.support for result in results] == [0.9 if n % 3 else 0.25 for n in range(40)]


@pytest.mark.parametrize(
    ("documents", "summaries", "options", "message"),
    [
        (["a", "b"], ["a"], {}, "documents has 2 rows, but summaries has 1"),
        (["a", None], ["a", "b"], {}, "Row 2 of documents must be text"),
        (["a"], {"a": "b"}, {}, "summaries must be a list"),
        ("a", "a", {"format": "pdf"}, "format must be one of"),
        ("a", "a", {"checker": 3}, "checker must be"),
    ],
)
def test_invalid_arguments(documents, summaries, options, message):
    with pytest.raises(GistmillError, match=message):
        gistmill.check(documents, summaries, **options)


def test_evaluate_reports_the_supported_share_on_request():
    systems = {"mine": ["The port reopened.\nThe port burned.", "Rain fell.\nTickets are cheap."]}
    pairs = [(DOCUMENT, "The port of Bergen reopened on Monday.")] * 2
    checked = gistmill.evaluate(systems, pairs, checker=WordScorer())
    assert [system.supported for system in checked.systems.values()] == [75, 100]
    assert gistmill.evaluate(systems, pairs).systems["mine"].supported is None
