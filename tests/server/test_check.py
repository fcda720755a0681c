from functools import partial

import pytest

import gistmill
from gistmill.server.api import create_summarization_app
from support.nli import save_constant_checker
from support.servers import run_app

DOCUMENT, SUMMARY = "Rain fell. The port closed.", "The port closed for 3 days. It rained."


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    checker = save_constant_checker(tmp_path_factory.mktemp("checker"), (0.1, 0.8, 0.1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GISTMILL_CHECKER", str(checker))
        with run_app(create_summarization_app({}, "s3cret")) as server:
            yield server


@pytest.fixture
def post_check(server):
    return partial(server.call, "/check", Authorization="Bearer s3cret")


def test_rows_match_the_library(post_check):
    expected = gistmill.check(DOCUMENT, SUMMARY).as_dict()
    assert expected["support"] == 0.0825
    assert post_check({"document": DOCUMENT, "summary": SUMMARY}) == (200, {"id": 1, **expected})
    status, rows = post_check({"documents": ["\ud800", DOCUMENT], "summaries": ["a", SUMMARY]})
    assert (status, rows[1]) == (200, {"id": 2, **expected})


def test_token_is_required(server):
    assert server.call("/check", {"document": DOCUMENT, "summary": SUMMARY})[0] == 401


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"text": "a"}, 'with "document" and "summary"'),
        ({"document": "a"}, "summary: Field required"),
        ({"documents": ["a"], "summaries": [1]}, "summaries.0: Input should be a valid string"),
        ({"document": "a", "summary": "\ud800"}, "summary: Input should be a valid string"),
        ({"documents": ["a"], "summaries": []}, "the same length"),
        ({"document": "a", "summary": "a" * 20_001}, "at most 20000 characters"),
        ({"document": "a", "summary": "a", "format": "EMAIL"}, "no e-mail header"),
    ],
)
def test_invalid_body(post_check, body, message):
    status, response = post_check(body)
    assert status == 422
    assert message in response["detail"]


def test_unloadable_checker_is_unavailable(post_check, monkeypatch, tmp_path):
    monkeypatch.setenv("GISTMILL_CHECKER", str(tmp_path))
    status, response = post_check({"document": DOCUMENT, "summary": SUMMARY})
    assert status == 503
    assert "no config.json" in response["detail"]
