import pandas
import polars
import pyarrow
import pytest

from gistmill import Input
from support.synthetic import generate_copy_pairs
from support.tables import DOCUMENTS, read_text_pairs, read_texts

FRAME_ROWS = [{"Text": text, "Title": "x"} for text in [*DOCUMENTS, None]]


@pytest.mark.parametrize(
    "build_frame",
    [
        pandas.DataFrame,
        lambda rows: pandas.DataFrame(rows, dtype="string"),
        polars.DataFrame,
        polars.LazyFrame,
        pyarrow.Table.from_pylist,
        iter,
    ],
)
def test_frame_is_read_by_row(build_frame):
    assert read_text_pairs(build_frame(FRAME_ROWS)) == [(text, "x") for text in [*DOCUMENTS, ""]]


def test_option_selects_a_frame_column():
    frame = pandas.DataFrame(FRAME_ROWS).rename(columns={"Text": "story"})
    assert list(read_texts(Input(frame, document_column="story"))) == [*DOCUMENTS, ""]


def test_model_summarizes_a_frame(copy_task_model):
    documents, summaries = zip(*generate_copy_pairs(3, seed=4), strict=True)
    frame = pandas.DataFrame({"Text": [*documents, None]})
    assert [summary.text for summary in copy_task_model.summarize_many(frame)] == [*summaries, ""]
