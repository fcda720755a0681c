import numpy as np
import pytest

import gistmill
from gistmill.corpus.pairs import Pair
from gistmill.storage.model_directory import BUNDLED_DIRECTORY, read_model
from gistmill.training.dataset import split_corpus
from gistmill.training.indexed_corpus import CorpusIndexer
from gistmill.training.request import TrainingOptions, TrainingRequest
from gistmill.training.starting_model import find_reason_for_scratch
from support.synthetic import generate_copy_pairs

ENGLISH = [Pair("The council has voted to close the bridge in April.", "Bridge to close", "")]
GERMAN = [Pair("Der Rat will die Brücke in diesem April schließen.", "Brücke wird gesperrt", "")]
GERMAN += [Pair("Die Arbeiten dauern zwei Jahre und kosten viel Geld.", "Teure Arbeiten", "")]


def test_english_pairs_start_from_the_student(tmp_path):
    assert find_reason_for_scratch(ENGLISH, {"learning_rate": 1e-4}, tmp_path) is None


@pytest.mark.parametrize(
    ("pairs", "overrides", "expected"),
    [(GERMAN, {}, "not English"), (ENGLISH, {"encoder_size": 8}, "encoder_size")],
)
def test_reason_for_scratch(pairs, overrides, expected, tmp_path):
    assert expected in find_reason_for_scratch(pairs, overrides, tmp_path)


def test_run_from_scratch_resumes_from_scratch(copy_task_model):
    assert find_reason_for_scratch(ENGLISH, {}, copy_task_model.directory) is not None


def test_student_holds_out_30_of_200_pairs():
    corpus = CorpusIndexer().index_pairs((Pair(*p, "") for p in generate_copy_pairs(200)), 50, 20)
    train, valid = split_corpus(corpus, None, holds_out_more=True)
    assert (len(train), len(valid)) == (170, 30)
    assert not np.intersect1d(train.rows, valid.rows).size


@pytest.mark.parametrize(("long_count", "expected"), [(1, "headline"), (6, "summary")])
def test_student_style_suits_the_long_summaries(long_count, expected, tmp_path):
    options = TrainingOptions()
    parent = read_model(BUNDLED_DIRECTORY / "article")
    request = TrainingRequest([], iter([]), tmp_path, options, {}, parent)
    lengths = [12] * (20 - long_count) + [90] * long_count
    assert request.resolve_settings(lengths)[0].style == expected


def test_default_run_fine_tunes_the_bundled_student(tmp_path, caplog):
    pairs = (pair for pair in generate_copy_pairs(8))  # an iterator is read only once
    with caplog.at_level("INFO", "gistmill"):
        model = gistmill.train(pairs, tmp_path, steps=1, settings={"averaging": 0})
    assert "Starting from the bundled student." in caplog.messages
    assert "7 training pairs and 1 validation pairs." in caplog.messages
    assert (model.config.is_student, model.settings.style) == (True, "headline")
