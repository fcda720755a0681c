import json
import shutil

import pytest

import gistmill
from gistmill import GistmillError
from support.tables import DOCUMENTS, convert_table, format_csv, invoke_cli, write_file


def score_recall(*arguments):
    return json.loads(invoke_cli("score", *arguments, "--json").stdout)["rouge1"]["recall"]


def write_pairs(directory, summary_column):
    rows = [("text", summary_column), (DOCUMENTS[0], "norway bans diesel ferries")]
    return write_file(directory, "pairs.csv", format_csv(rows))


@pytest.mark.parametrize("extension", [".csv", ".jsonl", ".xlsx"])
def test_newest_generated_column_is_scored(tmp_path, extension):
    path = pairs_path = write_pairs(tmp_path, "summary")
    for count, summary in enumerate(["norway", "norway bans", "norway bans ferries"], 1):
        path = convert_table(path, tmp_path / f"{count}{extension}", summary)
        assert score_recall(path, pairs_path) == 25 * count


def test_evaluate_scores_the_newest_generated_column(tmp_path):
    pairs_path = write_pairs(tmp_path, "summary")
    old_path = convert_table(pairs_path, tmp_path / "old.csv", "norway")
    new_path = convert_table(old_path, tmp_path / "new.csv", "norway bans")
    assert gistmill.evaluate(new_path, pairs_path).systems["new.csv"].rouge.rouge1.recall == 50


def test_generated_column_needs_no_summary_column(tmp_path):
    path = write_file(tmp_path, "a.csv", "id,generated_summary\n1,norway bans")
    assert score_recall(path, write_pairs(tmp_path, "title")) == 50


def test_reordered_generated_columns_are_refused(tmp_path):
    path = write_file(tmp_path, "a.csv", "generated_summary_2,generated_summary\na,b")
    with pytest.raises(GistmillError, match="--summary-column"):
        score_recall(path, write_pairs(tmp_path, "title"))


@pytest.mark.parametrize("reference_name", ["out.csv", "copy.csv"])
def test_column_is_not_scored_against_itself(tmp_path, reference_name):
    path = convert_table(write_pairs(tmp_path, "title"), tmp_path / "out.csv", "norway")
    shutil.copy(path, tmp_path / "copy.csv")
    with pytest.raises(GistmillError, match=r"against itself.*--reference-column"):
        score_recall(path, tmp_path / reference_name)
    assert score_recall(path, tmp_path / reference_name, "--reference-column", "title") == 25


def test_evaluate_does_not_score_a_column_against_itself(tmp_path):
    path = convert_table(write_pairs(tmp_path, "title"), tmp_path / "out.csv", "norway")
    with pytest.raises(GistmillError, match="against itself"):
        gistmill.evaluate(path, path)


def test_one_table_can_hold_both_sides(tmp_path):
    path = convert_table(write_pairs(tmp_path, "summary"), tmp_path / "out.csv", "norway")
    assert score_recall(path, path) == 25


@pytest.mark.parametrize("summaries_ending", ["", "\n", "\n\n\n"])
@pytest.mark.parametrize("references_ending", ["\n", "\n\n", "\r\n \r\n\r\n"])
def test_trailing_blank_lines_are_not_rows(tmp_path, summaries_ending, references_ending):
    summaries_path = write_file(tmp_path, "a.txt", "a cat\na dog" + summaries_ending)
    references_path = write_file(tmp_path, "b.txt", "a cat\na dog" + references_ending)
    assert score_recall(summaries_path, references_path) == 100


def test_blank_last_summary_is_scored_against_its_reference(tmp_path):
    summaries_path = write_file(tmp_path, "a.txt", "a cat\n\n\n")
    assert score_recall(summaries_path, write_file(tmp_path, "b.txt", "a cat\na dog\n")) == 50


def test_several_reference_files_are_pooled(tmp_path):
    summaries_path = write_file(tmp_path, "a.txt", "norway bans")
    references = write_file(tmp_path, "b.txt", "norway bans"), write_pairs(tmp_path, "title")
    assert score_recall(summaries_path, *references) == pytest.approx(100 * 4 / 6)


def test_integer_id_matches_its_float_form(tmp_path):
    summaries_path = write_file(tmp_path, "a.csv", "id,summary\n1,a cat")
    assert score_recall(summaries_path, write_file(tmp_path, "b.csv", "id,title\n1.0,a dog")) == 50
