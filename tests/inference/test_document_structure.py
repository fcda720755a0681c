"""Summaries of structured documents, through the bundled models."""

import json
import pickle
import re
from functools import cache
from pathlib import Path

import pytest

import gistmill
from gistmill.inference.summary import DocumentSummary
from gistmill.reports.explanation import render_explanation_text
from support.commands import run_cli

DOCUMENTS = Path(__file__).parents[1] / "fixtures/documents"
CASES = json.loads((DOCUMENTS / "cases.json").read_bytes())
ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text("utf-8")
FRONT_MATTER = "By Nora Pell\nMarch 5, 2024\nThe quarry at dusk. Photograph: Ida Brandt/EPA\n\n"
CHAT = """Agent: Hello, thanks for contacting Lumen Broadband. How can I help?
Customer: Hi. I was charged twice for my March bill. I want the second payment back.
Agent: Sorry about that. Let me look at the account.
Customer: Sure.
Agent: I can see both payments. I have refunded $59 to your card. It will arrive in five days.
Customer: Great, thanks."""

load_model = cache(gistmill.load)


def summarize_file(name, model="article"):
    (summary,) = load_model(model).summarize_many([DOCUMENTS / name])
    return summary


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_summary_has_only_the_content(case):
    text = summarize_file(case["file"], *case["args"][1:]).text
    assert [p for p in case["must_match"] if not re.search(p, text)] == [], text
    assert [p for p in case["must_not_match"] if re.search(p, text)] == [], text


def test_unclosed_html_is_read_to_its_end():
    assert summarize_file("unclosed.html").document.count("Entry ") == 300


def test_nested_list_is_read_to_its_end():
    expected = ["Intro here.", *(f"item {index}" for index in range(12)), "The end is here."]
    assert summarize_file("nested_list.md").document.split("\n\n") == expected


@pytest.mark.parametrize("name", ["article", "headline"])
def test_front_matter_changes_no_summary(name):
    model = load_model(name)
    assert model.summarize(FRONT_MATTER + ARTICLE).text == model.summarize(ARTICLE).text


def test_sources_index_the_input_string():
    text = FRONT_MATTER + ARTICLE
    summary = load_model().summarize(text)
    assert [sentence.text for sentence in summary.sentences] == summary.text.splitlines()
    for sentence in summary.sentences:
        (source,) = sentence.sources
        words = re.findall(r"\w+", text[source.start : source.end].lower())
        assert set(re.findall(r"\w+", sentence.text.lower())) <= set(words)
        assert text[source.end - 1] == "."


def test_word_spans_index_the_input_string():
    text = FRONT_MATTER + ARTICLE.replace("Tuesday.", "Tuesday.[1]")
    words = [word for word in load_model().summarize(text).words if word.origin == "copy"]
    assert len(words) > 10
    assert [text[slice(*word.source)].lower() for word in words] == [w.text.lower() for w in words]


def test_passages_leave_out_a_caption():
    first, rest = ARTICLE.split("\n\n", 1)
    text = f"{first}\n\nThe quarry at dusk. Photograph: Ida Brandt/EPA\n\n{rest}"
    spans = load_model().summarize(text).passages
    assert [text[start:end] for start, end in spans] == [first, rest.strip()]


def test_source_names_its_page():
    source = summarize_file("pdf-running-heads.pdf").sentences[0].sources[0]
    assert (source.document, source.page) == (str(DOCUMENTS / "pdf-running-heads.pdf"), 1)


def test_source_names_its_time():
    times = [s.sources[0].time for s in summarize_file("subtitles-srt.srt").sentences]
    assert times == sorted(set(times))
    assert len(times) > 1


def test_each_sentence_is_under_its_own_speaker():
    lines = load_model().summarize(CHAT).text.splitlines()
    assert len({line.partition(":")[0] for line in lines}) == 2
    for line in lines:
        speaker, _, words = line.partition(": ")
        assert any(
            turn.startswith(speaker) and words.lower() in turn.lower() for turn in CHAT.splitlines()
        )


def test_limit_counts_the_speaker_label():
    assert 0 < len(load_model().summarize(CHAT, max_words=9).text.split()) <= 9


def test_explanation_keeps_the_speaker_labels():
    summary = load_model().summarize(CHAT)
    rendered = render_explanation_text(DocumentSummary("", CHAT, summary), load_model())
    assert rendered.plain.startswith(summary.text)


@pytest.mark.parametrize(
    "phrase", ["'Seven and Six'", "-3.5%", ".5 mg", "10⁻³ litres", "H₂O", "Console.WriteLine"]
)
def test_copied_phrase_keeps_its_spelling(phrase):
    text = f"The mayor told seven reporters about {phrase} on Monday at the town hall. {ARTICLE}"
    assert f"about {phrase} on" in load_model("article-fast").summarize(text).text
    assert f"about {phrase} on" in load_model().summarize(text, focus="mayor reporters").text


def test_sentences_survive_pickling():
    summary = load_model().summarize(ARTICLE)
    assert pickle.loads(pickle.dumps(summary)).sentences == summary.sentences


def test_format_option_names_the_format_of_stdin():
    options = "--format", "Markdown", "--model", "Article", "--device", "CPU", "--jsonl"
    row = json.loads(run_cli("summarize", *options, stdin=f"# Energy\n\n~~No.~~ {ARTICLE}").stdout)
    assert row["summary"] == load_model().summarize(ARTICLE).text
    assert row["sentences"][0]["sources"][0].keys() == {"start", "end"}


def test_format_option_applies_to_a_column():
    rows = [{"document": ARTICLE.replace("quarry", "**quarry**")}]
    (summary,) = load_model().summarize_many(rows, format="markdown")
    assert summary.text == load_model().summarize(ARTICLE).text


def test_overlong_word_hides_no_later_word():
    summary = load_model().summarize(f"The key {'x' * 45_000} opens the gate.")
    assert summary.read == 1
    assert summary.text.endswith("opens the gate.")
