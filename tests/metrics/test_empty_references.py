import pytest

import gistmill


@pytest.mark.parametrize("empty", ["", " \n", "\u200b", "-"])
def test_empty_reference_is_left_out(empty):
    result = gistmill.rouge(["Rain fell."], [["Rain fell.", empty]])
    assert (result.each == 100).all()


def test_row_without_a_reference_is_left_out_of_the_means():
    result = gistmill.rouge(["a b", "c d"], ["a b", ["", ""]])
    assert result.rouge1.f1 == result.as_dict()["rouge1"]["f1"] == 100


def test_rows_without_a_reference_are_named():
    (note,) = gistmill.rouge(["a"] * 13, ["a"] + [""] * 12).notes
    assert "left out of the means: row 2, row 3" in note
    assert note.endswith("row 11 and 2 more")


def test_empty_summary_lowers_the_mean():
    assert gistmill.rouge(["a b", ""], ["a b", "c d"]).rouge1.f1 == 50


def test_row_with_an_empty_side_has_zeros_in_each():
    result = gistmill.rouge(["", "a", "", "a"], ["a", "", "", "a"])
    assert result.each[:, 0, 2].tolist() == [0, 0, 0, 100]


def test_only_empty_references_score_zero():
    assert gistmill.rouge(["", "a"], ["", ""]).rouge1 == (0, 0, 0)


def test_perl_protocols_name_the_empty_reference_that_they_count():
    result = gistmill.rouge(["a b"], [["a b", ""]], "cnndm")
    assert result.rouge1.precision == 50
    assert result.notes[0].endswith("as in ROUGE-1.5.5: row 1")


def test_evaluation_statistics_leave_out_rows_without_a_reference():
    rows = [{"text": "x y z", "summary": summary} for summary in (["", "a b"], [""], ["a b"])]
    result = gistmill.evaluate({"exact": ["a b"] * 3}, rows)
    assert result.systems["exact"].intervals["rouge1"] == (100, 100)
    assert result.comparisons[0].differences["rouge1"].ties == 0
