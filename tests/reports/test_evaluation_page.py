from dataclasses import replace
from html.parser import HTMLParser

import pytest

import gistmill
from gistmill.corpus.reader import Input
from gistmill.evaluation.results import TopicDivergence
from gistmill.evaluation.topic_divergence import Box
from gistmill.reports.evaluation_page import render_evaluation_page
from gistmill.reports.tables import build_systems_table
from support.synthetic import write_pairs

MARKUP = '"><script>alert(1)</script><img src=x>'


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def page():
    rows = [{"id": MARKUP, "document": MARKUP, "summary": MARKUP}, {"text": "", "summary": ""}]
    return ParsedPage(
        render_evaluation_page(gistmill.evaluate({MARKUP: [MARKUP + " new", ""]}, rows))
    )


def test_page_is_self_contained(page):
    assert not page.tags & {"script", "img", "link"}
    assert not page.attributes & {"src", "href"}


def test_page_has_every_section(page):
    assert {"svg", "table", "mark"} <= page.tags


def test_markup_is_escaped(page):
    assert page.text.count(MARKUP) > 5


def test_notes_are_shown(page):
    assert "blank reference" in page.text


@pytest.mark.parametrize("wrap", [str, Input, lambda path: [path]], ids=["str", "Input", "list"])
def test_test_file_is_named(tmp_path, wrap):
    path = write_pairs(tmp_path / "<b>.jsonl", [("Rain fell.", "Rain")])
    evaluation = gistmill.evaluate({"a": ["Rain"]}, wrap(path))
    assert f"Evaluation on {path}" in ParsedPage(render_evaluation_page(evaluation)).text
    assert build_systems_table(evaluation).title == f"F1 on 1 documents of {path}"
    assert evaluation.as_dict()["test_set"] == str(path)


def test_pairs_in_memory_have_no_file_name():
    assert gistmill.evaluate({"a": ["Rain"]}, [("Rain fell.", "Rain")]).test_set is None


def test_divergence_plot_states_its_direction():
    evaluation, box = gistmill.evaluate({"a": ["Rain"]}, [("Rain fell.", "Rain")]), Box(*range(5))
    topics = TopicDivergence("a", dict.fromkeys(evaluation.systems, box), box)
    text = ParsedPage(render_evaluation_page(replace(evaluation, topics=topics))).text
    assert "lower is closer" in text
    assert "KL(document ‖ summary)" in text
