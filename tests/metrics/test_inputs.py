from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gistmill
from gistmill import GistmillError

SUMMARIES, REFERENCES = ["a b", "c d"], ["a b", "c x"]


@pytest.mark.parametrize("side", ["summaries", "references"])
@pytest.mark.parametrize(
    ("container", "advice"),
    [
        ({"a b": "x", "c d": "y"}, "its values"),
        (Counter(SUMMARIES), "its values"),
        (pd.DataFrame({"a b": SUMMARIES, "c d": SUMMARIES}), "its columns"),
        (pl.DataFrame({"a b": SUMMARIES, "c d": SUMMARIES}), "its columns"),
        (pa.table({"a b": SUMMARIES, "c d": SUMMARIES}), "its columns"),
        (set(SUMMARIES), "no order"),
        (dict.fromkeys(SUMMARIES).keys(), "no order"),
        (b"ab", "one item per row"),
        (Path("texts.txt"), "one item per row"),
        (None, "one item per row"),
    ],
)
def test_container_without_ordered_texts_is_rejected(side, container, advice):
    arguments = {"summaries": SUMMARIES, "references": REFERENCES, side: container}
    with pytest.raises(GistmillError, match=f"`{side}` must be a list.*{advice}"):
        gistmill.rouge(**arguments)


@pytest.mark.parametrize("item", [{"a": "b"}, pd.DataFrame({"a": ["b"]})])
def test_keyed_references_of_one_row_are_rejected(item):
    with pytest.raises(GistmillError, match="Row 1 of `references`"):
        gistmill.rouge("a", item)


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        iter,
        np.array,
        pl.Series,
        lambda texts: dict(enumerate(texts)).values(),
        lambda texts: pd.Series(texts, [1, 0]),
        lambda texts: pd.Series(texts, [7, 7]),
        lambda texts: pd.Series(texts, ["text", "columns"]),
    ],
)
def test_ordered_containers_pair_by_position(convert):
    for references in (convert(REFERENCES), REFERENCES):
        assert gistmill.rouge(convert(SUMMARIES), references).each[:, 0, 2].tolist() == [100, 50]


@pytest.mark.parametrize("index", [[1, 0], [1, 2]])
def test_series_with_different_indexes_are_rejected(index):
    with pytest.raises(GistmillError, match="different indexes"):
        gistmill.rouge(pd.Series(SUMMARIES), pd.Series(REFERENCES, index))


@pytest.mark.parametrize("convert", [np.array, pl.Series, lambda rows: [np.array(rows[0])]])
def test_references_of_a_row_can_be_an_array(convert):
    assert gistmill.rouge(["a b"], convert([REFERENCES])).rouge1.f1 == 50


def test_single_summary_object_is_scored():
    assert gistmill.rouge(gistmill.Summary("a b", "model"), "a b").rouge1.f1 == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b", "c"], ["a"]), "row 2 has only one"),
        (([], []), "no summaries"),
        ((["a", None], ["a", "b"]), "Row 2 needs a text"),
        ((["a"], [[]]), "Row 1 needs a text"),
        ((["a"], "a"), "`references` must be a list of texts; got str"),
        ((["a", "a" * 100_001], ["a", "a"]), "Row 2 has a text of over"),
        (("a", "a", "xsum"), "Choose from gigaword"),
    ],
)
def test_invalid_input_is_named(arguments, message):
    with pytest.raises(GistmillError, match=message):
        gistmill.rouge(*arguments)
