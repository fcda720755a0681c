import pytest

import gistmill
from gistmill import GistmillError
from support.synthetic import (
    generate_copy_pairs,
)

PAIRS = generate_copy_pairs(30, seed=2)
HALVES = [summary.splitlines()[0] for _, summary in PAIRS]


@pytest.fixture(scope="module")
def result(copy_task_model):
    return gistmill.evaluate({"model": copy_task_model, "half": HALVES}, PAIRS)


def test_lead_is_the_last_system(result):
    assert list(result.systems) == ["model", "half", "Lead (7 words)"]


def test_systems_rank_as_expected(result):
    model, half, lead = (system.rouge.rouge1.f1 for system in result.systems.values())
    assert model > 98 > half > lead


def test_scores_match_rouge(result):
    expected = gistmill.rouge(HALVES, [summary for _, summary in PAIRS])
    assert result.systems["half"].rouge.rouge1 == expected.rouge1


def test_only_models_have_a_throughput(result):
    assert result.systems["model"].documents_per_second > 0
    assert result.systems["half"].documents_per_second is None


def test_every_pair_of_systems_is_compared(result):
    lead = "Lead (7 words)"
    pairs = [comparison[:2] for comparison in result.comparisons]
    assert pairs == [("model", "half"), ("model", lead), ("half", lead)]


def test_difference_is_first_minus_second(result):
    model, half, _ = (system.rouge.rouge1.f1 for system in result.systems.values())
    difference = result.comparisons[0].differences["rouge1"]
    assert (difference.wins, difference.ties, difference.losses) == (30, 0, 0)
    assert difference.mean == pytest.approx(model - half)


def test_generation_options_are_passed_to_the_model(copy_task_model):
    system = gistmill.evaluate(copy_task_model, PAIRS, max_words=4).systems["model"]
    assert system.summaries == HALVES


def evaluate_with_seed(seed):
    documents = [document for document, _ in PAIRS]
    return gistmill.evaluate({"a": documents}, PAIRS, seed=seed).systems["a"]


def test_seed_determines_the_intervals():
    first, second, third = (evaluate_with_seed(seed).intervals for seed in (0, 0, 1))
    assert first == second != third


def test_seed_does_not_affect_scores():
    assert evaluate_with_seed(0).rouge.rouge1 == evaluate_with_seed(1).rouge.rouge1


def test_duc2004_reports_recall():
    system = gistmill.evaluate({"half": HALVES}, PAIRS, "duc2004").systems["half"]
    assert system.intervals["rouge1"] == pytest.approx([300 / 7] * 2, abs=1e-3)


def test_identical_systems_tie():
    comparison = gistmill.evaluate({"a": HALVES, "b": HALVES}, PAIRS).comparisons[0]
    assert comparison.differences["rougeL"] == (0, 1, 1, 0, 30, 0)


def test_single_row_is_not_significant():
    result = gistmill.evaluate({"a": HALVES[:1]}, PAIRS[:1]).comparisons[0].differences["rouge1"]
    assert (result.wins, result.t_test_p, result.bootstrap_p) == (1, 1, 1)


def test_note_on_references_appears_once():
    pairs = [("x", "Dogs bark loudly. Cats sleep well.")]
    (note,) = gistmill.evaluate({"a": ["x"], "b": ["y"]}, pairs, "cnndm").notes
    assert note.startswith("The references have several sentences")


def test_note_on_summaries_names_the_system():
    systems = {"a": ["x"], "b": ["Dogs bark loudly. Cats sleep well."]}
    (note,) = gistmill.evaluate(systems, [("x", "y")], "cnndm").notes
    assert note.startswith("b: The summaries have several sentences")


@pytest.mark.parametrize(
    ("systems", "pairs", "message"),
    [
        ({"a": HALVES[1:]}, PAIRS, "lacks row 30"),
        ({"a": {"key": "summary"}}, PAIRS[:1], "a must be a list of texts; got dict"),
        (["headline", "headline"], PAIRS, "given twice: headline"),
        ("headline", [], "no pairs"),
    ],
)
def test_invalid_input_is_rejected(systems, pairs, message):
    with pytest.raises(GistmillError, match=message):
        gistmill.evaluate(systems, pairs)
