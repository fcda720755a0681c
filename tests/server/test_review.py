import shutil
from pathlib import Path

import pytest
from lxml.html import fromstring

from gistmill.evaluation.study import Item, Study
from gistmill.server.review import create_review_app
from support.servers import run_app

FORMAT_1_VOTES = Path(__file__).parents[1] / "fixtures/format1/votes.sqlite"
SUMMARIES = {"alpha": "<b>Good</b>", "beta": "Bad", "gamma": "Bad"}


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "votes", [Item(f"Text {index}", SUMMARIES) for index in range(4)])


@pytest.fixture
def server(study):
    with run_app(create_review_app(study)) as server:
        yield server


def test_system_names_are_hidden(server):
    html = server.call("/?rater=a")[1]
    assert "Text 0" in html
    assert not any(name in html for name in SUMMARIES)


def test_vote_on_an_unknown_document_is_rejected(server, study):
    assert server.call("/", f"study={study.id}&rater=a&number=99")[0] == 400


def test_incomplete_vote_is_returned_with_its_selection(server, study):
    status, html = server.call("/", f"study={study.id}&rater=a&number=0&quality=1")
    assert (status, study.read_votes()) == (422, [])
    assert html.count(" checked>") == html.count('name="quality" value="1" checked>') == 1
    assert 'role="alert">Pick at least one' in html


def test_vote_for_another_study_is_rejected(server, study, tmp_path):
    """A form of format 1 has no study id."""
    other = Study(tmp_path / "other", study.items)
    for field in (f"study={other.id}&", ""):
        assert server.call("/", f"{field}rater=a&number=0&quality=0&abstraction=0")[0] == 409
    assert study.read_votes() == []


def test_saved_vote_of_format_1_is_shown(tmp_path):
    study = Study(shutil.copy(FORMAT_1_VOTES, tmp_path / "votes"))
    with run_app(create_review_app(study)) as server:
        ballot = fromstring(server.call("/?rater=x&number=0")[1])
    selected = [
        (checkbox.name, checkbox.xpath("string(ancestor::fieldset/p)"))
        for checkbox in ballot.xpath("//input[@checked]")
    ]
    assert sorted(selected) == [("abstraction", "A 0"), ("quality", "B 0")]
