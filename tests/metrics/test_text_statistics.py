import pytest

from gistmill.metrics.text_statistics import DocumentIndex, StatisticsAccumulator


def compute_statistics(summary, document):
    accumulator = StatisticsAccumulator()
    accumulator.add(summary, DocumentIndex(document))
    return accumulator.compute()


def test_statistics_of_a_worked_example():
    result = compute_statistics("The cat, sat UNK.\nthe cat sat down", "The cat sat on the mat.")
    assert result._asdict() == {
        "novel_1grams": 25,
        "novel_2grams": pytest.approx(100 / 3),
        "novel_3grams": 50,
        "unknown": 12.5,
        "repeated_3grams": 25,
        "unsupported": None,
        "words": 8,
    }


@pytest.mark.parametrize(
    ("summary", "share"),
    [
        ("Later the mayor met Okafor in Lima with 3000 guests", 100 / 3),
        ("Later the mayor, 54, flew to the US", 0),
        ("Mayor Meets Okafor With 12 Guests", 100),
        ('Guests cheered. "Never again," they said', None),
    ],
)
def test_entities_are_checked_against_the_document(summary, share):
    source = "The 54-year-old mayor left the U.S. for Lima with 3,000 guests."
    assert compute_statistics(summary, source).unsupported == pytest.approx(share)
