"""Sizes, focus, sections, combination, antecedents and conversations, through a bundled model."""

import json
from pathlib import Path

import pytest

import gistmill
from gistmill import GistmillError
from gistmill.inference.antecedents import find_anaphor, measure_connective
from gistmill.preprocessing.sentence_table import split_words
from gistmill.text.words import count_words
from support.commands import invoke_cli

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text("utf-8")
BRIDGE = """The Marlow town council voted on Tuesday to close the Eastgate bridge for six months.
Engineers found deep cracks in two concrete piers. A free ferry will carry pedestrians across."""
FOOTBALL = """Orwick Rovers won the county cup on Saturday with a goal in extra time.
The goalkeeper saved two penalties. Supporters celebrated in the market square until midnight."""
REPORT = f"# Notes\n\n## Transport\n\n{BRIDGE}\n\n### Costs\n\nRepairs cost $4 million.\n\n"
REPORT += f"## Sport <b>\n\n{FOOTBALL}"
THREAD = """ann · description · 2026-02-02
The import command fails with a timeout on any archive over 5 GB.

bo · comment · 2026-02-03
Can you share your settings?

ann · comment · 2026-02-03
Thanks for looking into it.

bo · comment · 2026-02-04
The proxy closes idle connections, so raise its timeout to ten minutes."""


@pytest.fixture(scope="module")
def model():
    return gistmill.load("article-fast")


@pytest.mark.parametrize("count", [1, 2, 5])
def test_sentences_sets_the_sentence_count(model, count):
    summary = model.summarize(ARTICLE, sentences=count)
    assert len(summary.sentences) == count
    starts = [sentence.sources[0].start for sentence in summary.sentences]
    assert starts == sorted(starts)


@pytest.mark.parametrize("length", [50, 150])
def test_length_is_met_beyond_the_training_lengths(model, length):
    assert count_words(model.summarize(ARTICLE, length=length).text) == pytest.approx(length, 0.2)


def test_ratio_is_a_fraction_of_the_words(model):
    word_count = count_words(model.summarize(ARTICLE, ratio=0.5).text)
    assert word_count == pytest.approx(count_words(ARTICLE) / 2, 0.2)


@pytest.mark.parametrize("options", [{"ratio": 1}, {"sentences": 99}, {"length": 9999}], ids=str)
def test_size_of_the_document_returns_all_of_it(model, options):
    assert model.summarize(BRIDGE, **options).text.split() == BRIDGE.split()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ratio": 0}, "ratio must be"),
        ({"ratio": float("nan")}, "ratio must be"),
        ({"ratio": "0.5"}, "ratio must be"),
        ({"sentences": 0}, "sentences must be"),
        ({"focus": " "}, "focus must be"),
        ({"sentences": 2, "length": 9}, "only one of sentences and length"),
    ],
)
def test_invalid_option_is_named(model, options, message):
    with pytest.raises(GistmillError, match=message):
        model.summarize(BRIDGE, **options)


def test_repeated_sentence_is_used_once(model):
    lines = model.summarize(" ".join([BRIDGE] * 4), sentences=5).text.splitlines()
    assert len(lines) == len(set(lines)) == 3


def test_last_sentence_of_a_long_document_is_considered(model):
    text = " ".join(f"Clerk {number} filed the usual forms." for number in range(2000))
    summary = model.summarize(f"{text} The goalkeeper saved two penalties.", focus="goalkeeper")
    assert (summary.text, summary.read) == ("The goalkeeper saved two penalties.", 1)


def test_truncate_ranks_only_the_start(model):
    summary = model.summarize(ARTICLE * 10 + FOOTBALL, focus="goalkeeper", truncate=True)
    assert (summary.text, summary.ending) == ("", "no_match")
    assert summary.read < 0.3


def test_focus_excludes_other_topics(model):
    summary = model.summarize(f"{BRIDGE}\n\n{FOOTBALL}", focus="Who won the cup?")
    assert summary.text.startswith("Orwick Rovers won")
    assert "bridge" not in summary.text


def test_unmatched_focus_is_reported(tmp_path, caplog):
    (tmp_path / "a.txt").write_text(BRIDGE)
    options = "--model", "article-fast", "--focus", "penguin genetics", "--jsonl"
    row = json.loads(invoke_cli("summarize", tmp_path / "a.txt", *options))
    assert (row["summary"], row["ending"]) == ("", "no_match")
    assert "says nothing about the focus" in caplog.text


def test_by_section_uses_the_top_level_headings(model):
    summary = model.summarize(REPORT, format="markdown", by_section=True, sentences=1)
    assert [sentence.section for sentence in summary.sentences] == ["Transport", "Sport <b>"]
    first, second = (sentence.text for sentence in summary.sentences)
    assert summary.text == f"Transport\n{first}\n\nSport <b>\n{second}"


def test_by_section_splits_a_transcript_by_time(model):
    turns = (
        f"[00:{n:02}:00] {'AB'[n % 2]}lex: {' '.join(ARTICLE.split()[:60])}." for n in range(40)
    )
    summary = model.summarize("\n".join(turns), format="transcript", by_section=True, sentences=1)
    assert [sentence.section for sentence in summary.sentences] == ["0:00", "20:00"]


def test_combined_summary_makes_no_point_twice(model):
    reworded = (
        "Councillors in Marlow voted to close Eastgate bridge for six months, officials said."
    )
    documents = [BRIDGE, "", reworded, BRIDGE, FOOTBALL]
    summary = model.summarize_combined(documents, sentences=9)
    assert summary.text.count("Eastgate") == summary.text.count("ferry") == 1
    assert "goalkeeper" in summary.text
    for text, (source,), *_ in summary.sentences:
        assert documents[int(source.document) - 1][source.start : source.end] == text


def test_markdown_output_cites_each_file(tmp_path):
    paths = [tmp_path / "bridge.txt", tmp_path / "cup.txt"]
    paths[0].write_text("The *old* bridge <b> closes in April for six months of repairs.")
    paths[1].write_text("Orwick Rovers won the county cup on Saturday.")
    options = "--model", "article-fast", "--combine", "--sentences", 2, "--format", "text"
    invoke_cli("summarize", *paths, *options, "--output", tmp_path / "out.md")
    lines = (tmp_path / "out.md").read_text("utf-8").strip().splitlines()
    assert lines[0] == r"The \*old\* bridge \<b\> closes in April for six months of repairs.[^1]"
    assert lines[-1].replace("\\_", "_") == f"[^2]: {paths[1]}, characters 0–45"


def test_html_output_shows_sections_and_citations_as_text(tmp_path):
    (tmp_path / "a.md").write_text(REPORT.replace("<b>", r"\<b\>"))
    options = "--model", "article-fast", "--by-section", "--sentences", 1
    invoke_cli("summarize", tmp_path / "a.md", *options, "--html", tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text("utf-8")
    assert page.count("a.md, characters") == page.count("<sup data-citations=") == 2
    assert page.count("Sport &lt;b&gt;") == 2


@pytest.mark.parametrize(
    ("sentence", "anaphor"),
    [
        ("However, she refused.", "she"),
        ("At the same time, it has a duty.", "it"),
        ('"We won," he said.', "he"),
        ("That's the cause.", "that"),
        ("It is false that the vaccine harms.", None),
        ("This paper proves the bound.", None),
        ("The council said it would pay.", None),
    ],
)
def test_find_anaphor(sentence, anaphor):
    assert find_anaphor(split_words(sentence)) == anaphor


@pytest.mark.parametrize(
    ("sentence", "length"),
    [
        ("But then, prices fell.", 3),
        ("So we left early.", 1),
        ("So far none came.", 0),
        ("But.", 0),
        ("To bridge this gap, we propose a benchmark.", 5),
        ("To cut costs, we propose a benchmark.", 0),
    ],
)
def test_measure_connective(sentence, length):
    assert measure_connective(split_words(sentence)) == length


def test_pronoun_brings_its_antecedent(model):
    text = f"{BRIDGE} Mira Tolland chairs the port. She has cancelled the regatta. {FOOTBALL}"
    expected = "Mira Tolland chairs the port.\nShe has cancelled the regatta."
    assert model.summarize(text, focus="regatta").text == expected


@pytest.mark.parametrize(
    ("sentence", "line_count"),
    [
        ("The harbour master blamed this fault for the regatta's delay.", 2),
        ("The harbour master delayed the regatta this week.", 1),
    ],
)
def test_opening_demonstrative_brings_its_antecedent(model, sentence, line_count):
    text = f"{BRIDGE} A lock gate jammed at noon. {sentence} {FOOTBALL}"
    expected = ["A lock gate jammed at noon.", sentence][-line_count:]
    assert model.summarize(text, focus="regatta").text.splitlines() == expected


def test_connective_is_dropped_without_its_previous_sentence(model):
    text = f"{BRIDGE} However, the regatta will go ahead."
    assert model.summarize(text, focus="regatta").text == "The regatta will go ahead."


def test_quoted_sentence_keeps_quotation_marks(model):
    text = '"The vaccine is poison. Doctors are lying. Avoid it," the leaflet says. ' + BRIDGE
    assert model.summarize(text, focus="lying", sentences=1).text == '"Doctors are lying."'


def test_thread_keeps_its_problem_and_its_outcome(model):
    assert model.summarize(THREAD, sentences=2).text.splitlines() == [
        "ann: The import command fails with a timeout on any archive over 5 GB.",
        "bo: The proxy closes idle connections, so raise its timeout to ten minutes.",
    ]


def test_correction_supersedes_the_earlier_plan(model):
    chat = """Sam: Hello everyone, thanks for joining.
Sam: The database migration will take place on Saturday night and the portal will be down.
Lena: Okay.
Sam: Change of plan, the database migration is postponed until June.
Lena: Good to know."""
    assert "postponed until June" in model.summarize(chat, sentences=1).text


def test_reply_brings_its_question(model):
    chat = "Doctor: Hello.\nPatient: Hi.\nDoctor: Do you smoke cigarettes?\nPatient: No, never."
    expected = "Doctor: Do you smoke cigarettes?\nPatient: No, never."
    assert model.summarize(chat, sentences=2).text == expected


@pytest.mark.parametrize("name", ["article", "headline", "article-fast", "headline-fast"])
def test_other_language_is_selected_and_not_rewritten(name):
    sentences = [
        "Die Gemeinde (Kreis Süd) will den „alten Steinbruch“ bis zum Frühjahr umbauen lassen.",
        "Ingenieure hatten im Winter tiefe Risse gefunden.",
        "Die Händler am Ostufer fürchten um ihr Sommergeschäft.",
    ]
    summary = gistmill.load(name).summarize(" ".join(sentences))
    assert summary.foreign
    assert summary.text.startswith(sentences[0])
    assert set(summary.text.splitlines()) <= set(sentences)


@pytest.mark.parametrize("name", ["article-fast", "headline-fast"])
def test_limit_never_drops_a_condition(name):
    text = (
        "The water company said on Monday that tap water in the villages north of Orwick is now "
        "safe to drink only if it has been boiled.\n\nNine people have fallen ill."
    )
    summary = gistmill.load(name).summarize(text, max_words=12).text
    assert 0 < count_words(summary) <= 12
    assert "safe" not in summary or "boiled" in summary
