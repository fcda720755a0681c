"""`Model` and `Summary` with data frames, worker processes, asyncio and Jupyter."""

import asyncio
import multiprocessing
import pickle
import shutil
import threading
import tomllib
from pathlib import Path
from unittest.mock import patch

import datasets
import lxml.html
import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gistmill
from gistmill import GistmillError
from gistmill.inference.pipeline import SummarizationPipeline
from gistmill.storage.model_directory import read_model, write_weights
from support.backbones import update_json

ROOT = Path(__file__).parents[2]
LEADS = (ROOT / "examples/leads.txt").read_text().splitlines()[:2]
TEXTS = [LEADS[0], None, LEADS[1]]


@pytest.fixture(scope="module")
def model():
    return gistmill.load("headline-fast")


@pytest.fixture(scope="module")
def expected(model):
    texts = [model.summarize(lead, max_words=9).text for lead in LEADS]
    assert all(texts)
    return [texts[0], "", texts[1]]


@pytest.fixture
def model_directory(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/format1/lstm", tmp_path / "mine")


@pytest.mark.parametrize("missing", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT], ids=repr)
def test_missing_value_gives_a_blank_summary(model, missing):
    summaries = [model.summarize(missing), *model.summarize_many([missing, {"text": missing}])]
    assert [(summary.text, summary.ending) for summary in summaries] == [("", "blank")] * 3


@pytest.mark.parametrize("dtype", [object, "str", "string", "string[pyarrow]", "category"])
def test_pandas_column_keeps_its_index(model, expected, dtype):
    frame = pd.DataFrame({"text": pd.Series(TEXTS, [7, 3, 7], dtype)})
    frame["summary"] = model.summarize_column(frame["text"], max_words=9)
    assert frame["summary"].tolist() == expected
    assert frame["summary"].dtype == "str"


def test_polars_series_and_expression(model, expected):
    frame = pl.DataFrame({"text": TEXTS})
    eager = frame.with_columns(model.summarize_column(frame["text"], max_words=9))
    lazy = frame.lazy().with_columns(summary=model.summarize_column(pl.col("text"), max_words=9))
    for result in eager, lazy.collect():
        assert result.to_dict(as_series=False) == {"text": TEXTS, "summary": expected}


def test_arrow_array(model, expected):
    column = model.summarize_column(pa.table({"text": TEXTS})["text"], max_words=9)
    assert column.equals(pa.array(expected))


def test_empty_column_has_a_string_type(model):
    assert model.summarize_column(pd.Series([], dtype=object)).dtype == "str"
    assert model.summarize_column(pl.Series([], dtype=pl.Null)).dtype == pl.String


def test_number_in_a_column_is_an_error(model):
    with pytest.raises(GistmillError, match="document 2: the document must be text, not int"):
        model.summarize_column(pd.Series(["A text.", 5]))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_datasets_map_in_two_processes(model, expected):
    dataset = datasets.Dataset.from_dict({"text": TEXTS}).map(
        lambda batch: {"summary": model.summarize_column(batch["text"], max_words=9)},
        batched=True,
        num_proc=2,
    )
    assert list(dataset["summary"]) == expected


def test_spawned_worker_returns_summaries_and_load_errors(model, model_directory):
    removed = gistmill.load(model_directory)
    shutil.rmtree(model_directory)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        summary = pool.apply_async(model.summarize, LEADS[:1]).get(120)
        with pytest.raises(GistmillError, match="There is no model"):
            pool.apply_async(removed.summarize, LEADS[:1]).get(120)
    assert summary.to_dict(explain=True) == model.summarize(LEADS[0]).to_dict(explain=True)


def test_bundled_model_pickles_by_name_and_loads_once(model):
    content = pickle.dumps(model)
    assert len(content) < 200
    assert b"bundled" not in content
    assert pickle.loads(content).pipeline is pickle.loads(content).pipeline
    assert pickle.dumps(pickle.loads(content)) == content


def test_pickle_keeps_load_arguments_and_an_absolute_path(model_directory, monkeypatch):
    monkeypatch.chdir(model_directory.parent)
    content = pickle.dumps(gistmill.load("mine", exact=True, threads=3))
    monkeypatch.chdir(ROOT)
    restored = pickle.loads(content)
    assert (restored.directory, restored.thread_count) == (model_directory, 3)
    assert type(restored.pipeline.engine).__name__ == "TorchEngine"


@pytest.mark.parametrize("part", ["weights", "settings"])
def test_changed_model_invalidates_its_pickle(model_directory, part):
    old = gistmill.load(model_directory)
    if part == "weights":
        weights = read_model(model_directory).weights
        write_weights(model_directory, {name: -value for name, value in weights.items()})
    else:
        settings = msgspec.to_builtins(old.settings) | {"beam": 7}
        update_json(model_directory / "model.json", settings=settings)
    assert pickle.dumps(gistmill.load(model_directory)) != pickle.dumps(old)
    with pytest.raises(GistmillError, match="changed after it was loaded"):
        pickle.loads(pickle.dumps(old)).summarize(LEADS[0])


def test_model_without_a_reference_does_not_pickle(model):
    with pytest.raises(TypeError, match=r"gistmill\.load"):
        pickle.dumps(gistmill.Model(model.directory, model.pipeline, 1))


def test_summarize_async_does_not_block_the_event_loop(model, expected):
    summarize, has_loop_run = SummarizationPipeline.summarize, threading.Event()

    def summarize_after_event(*arguments):
        assert has_loop_run.wait(60)
        return summarize(*arguments)

    async def summarize_text():
        asyncio.get_running_loop().call_soon(has_loop_run.set)
        return await model.summarize_async(LEADS[0], max_words=9)

    with patch.object(SummarizationPipeline, "summarize", summarize_after_event):
        assert asyncio.run(summarize_text()).text == expected[0]


@pytest.mark.parametrize(("convert", "count"), [(list, "3/3"), (iter, "3doc")])
def test_progress_bar_is_optional(model, expected, capsys, convert, count):
    list(model.summarize_many(convert(TEXTS)))
    assert capsys.readouterr() == ("", "")
    summaries = model.summarize_many(convert(TEXTS), max_words=9, progress=True)
    assert [summary.text for summary in summaries] == expected
    output = capsys.readouterr()
    assert count in output.err
    assert output.out == ""


def test_html_quotes_the_sources_of_a_pickled_combined_summary(model):
    summary = pickle.loads(pickle.dumps(model.summarize_combined(LEADS, sentences=2)))
    page = lxml.html.fromstring(summary._repr_html_())
    assert [line.strip() for line in page.xpath("//summary/text()")] == summary.text.splitlines()
    assert page.xpath("//details/blockquote/text()") == LEADS
    assert page.xpath("//blockquote/small/text()")[1] == f"document 2, characters 0–{len(LEADS[1])}"


def test_html_escapes_every_text():
    markup = "<img src=x> & </details>"
    source = gistmill.Source(0, len(markup), document=markup, speaker=markup)
    sentences = [gistmill.Sentence(markup, [source], 0.875, markup)] * 2
    summary = gistmill.Summary(markup, "model", sentences=sentences, document=markup)
    page = lxml.html.fromstring(summary._repr_html_())
    assert page.xpath("//img") == []
    assert page.text_content().count(markup) == 1 + 2 * 4
    assert "support 0.88" in page.text_content()


def test_html_of_an_empty_summary_gives_the_reason(model):
    assert "no faithful sentence fits" in model.summarize(LEADS[0], max_bytes=2)._repr_html_()


def test_version_is_that_of_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert gistmill.__version__ == project["version"]


def test_every_public_name_is_declared_for_type_checkers():
    path = Path(gistmill.__file__)
    assert path.with_name("py.typed").exists()
    for name in gistmill.__all__:
        assert (
            f"from {getattr(gistmill, name).__module__} import {name} as {name}" in path.read_text()
        )
