from itertools import product

import pytest
from scipy import stats

from gistmill import GistmillError
from gistmill.evaluation.study import Item, Study
from gistmill.evaluation.tally import count_votes
from gistmill.reports.tables import build_tally_table

ITEMS = [Item(str(index), {"a": "A", "b": "B"}) for index in range(4)]


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "votes", ITEMS)


def test_tally_has_mean_selections_with_a_paired_test(study):
    for rater, votes in {"x": ["a", "ab", "a", "b"], "y": ["a", "a", "b", "ab"]}.items():
        for index, best in enumerate(votes):
            study.record(rater, index, {"abstraction": list(best), "quality": ["b"]})
    p = stats.ttest_rel([1, 1, 0.5, 0.5], [0, 0.5, 0.5, 1]).pvalue
    standings = count_votes(study).standings["abstraction"]
    assert standings == {"a": (3, None), "b": (2, pytest.approx(p))}


def test_tie_has_no_best_system(study):
    for index, best in enumerate(["a", "b", "ab"]):
        study.record("x", index, {"abstraction": list(best), "quality": ["b"]})
    tally = count_votes(study)
    assert tally.as_dict()["leaders"] == {"abstraction": ["a", "b"], "quality": ["b"]}
    assert [row[2::2] for row in build_tally_table(tally).rows] == [
        ["tied", "<0.001 *"],
        ["tied", "best"],
    ]


def test_tie_survives_rounding_errors(study):
    """0.1 + 0.2 exceeds 0.3 in floating point."""
    systems = {"a": "A", "b": "B", "c": "C"}
    study = Study(study.path.with_name("other"), [Item("Text", systems)] * 2)
    for rater, index in product(range(10), range(2)):
        best = ["a"] * (rater <= index) + ["b"] * (rater < 3 * index)
        study.record(str(rater), index, {"abstraction": best, "quality": ["c"]})
    assert count_votes(study).leaders["abstraction"] == ["a", "b"]


def test_id_is_stored_with_the_study(study, tmp_path):
    assert Study(study.path).id == study.id != Study(tmp_path / "other", ITEMS).id


def test_second_vote_replaces_the_first(study):
    for system in "ab":
        study.record("x", 0, {"quality": [system]})
    assert study.read_votes() == [("x", 0, {"quality": ["b"]})]


def test_rater_names_are_case_insensitive(study):
    study.record("Ada", 0, {"quality": ["a"]})
    assert study.find_next_item("ADA") == 1


def test_different_items_are_rejected(study):
    with pytest.raises(GistmillError, match="other documents or summaries"):
        Study(study.path, ITEMS[1:])


def test_file_of_another_kind_is_not_overwritten(tmp_path):
    (tmp_path / "notes").write_text("Not a database\n")
    with pytest.raises(GistmillError, match="Can't use"):
        Study(tmp_path / "notes", ITEMS)
    assert (tmp_path / "notes").read_text() == "Not a database\n"
