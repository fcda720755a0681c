import textwrap
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gistmill
from gistmill.document.content import Content
from gistmill.document.parsing import parse_text
from gistmill.preprocessing import selection
from gistmill.text.words import normalize_word, tokenize_words
from support.synthetic import FILLER

ARTICLE = (Path(__file__).parents[2] / "examples/article.txt").read_text()
PARAGRAPHS = [" ".join(paragraph.split()) for paragraph in ARTICLE.split("\n\n")]
PREAMBLE = "".join(f"It is w{n}, and then it is x{n}. " for n in range(3000))
FRAGMENTS = st.sampled_from(
    [*FILLER, "quarry", "Wales", ". ", '"', "\n\n", "東京", "。", "\u200b", "x" * 70]
)


def select_passage(text, max_words):
    return selection.select_salient(Content(parse_text(text)), max_words)


@pytest.fixture(scope="module")
def model():
    return gistmill.load()


@pytest.mark.parametrize("copies", [1, 4])
def test_typography_invariance(model, copies):
    clean = "\n\n".join(PARAGRAPHS * copies).replace("quarry", 'café\'s "quarry"')
    variants = [
        "\r\n\r\n".join(textwrap.fill(p, 50, break_on_hyphens=False) for p in clean.split("\n\n")),
        clean.replace(" the ", "\xa0the\u202f"),
        clean.replace('"quarry"', "“quarry”").replace("'", "’"),
        unicodedata.normalize("NFD", clean),
    ]
    assert {summary.text for summary in model.summarize_many(variants)} == {
        model.summarize(clean).text
    }


def test_long_document_is_summarized_from_its_end(model):
    assert "quarry" in model.summarize(PREAMBLE + ARTICLE).text


def test_truncate_reads_only_the_start(model):
    assert "quarry" not in model.summarize(PREAMBLE + ARTICLE, truncate=True).text


def test_source_spans_index_the_unselected_text(model):
    text = PREAMBLE + ARTICLE
    summary = model.summarize(text)
    word = next(word for word in summary.words if word.text == "quarry")
    assert word.source[0] > len(PREAMBLE)
    assert text[slice(*word.source)] == "quarry"
    assert any(start <= word.source[0] < end for start, end in summary.passages)


@given(st.lists(FRAGMENTS, max_size=200).map(" ".join), st.integers(1, 40))
def test_selection_is_a_bounded_subsequence_of_the_text(text, max_words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "_MAX_CACHED_SEGMENTS", 3)
        passage = select_passage(text, max_words)
    assert bool(passage.words) == bool(tokenize_words(text).words)
    assert len(passage.words) <= max_words
    assert passage.spans == sorted(set(passage.spans))
    assert passage.words == [normalize_word(passage.text[a:b]) for a, b in passage.spans]


def test_selection_covers_the_end_of_unspaced_text():
    text = "あいう。" * 10_000 + "東京の電池。東京の電池が完成。" * 2
    assert "池" in select_passage(text, 100).words
