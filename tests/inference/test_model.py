import random
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gistmill
from gistmill import GistmillError
from gistmill.text.words import count_words, tokenize_words
from support.synthetic import generate_concept_pairs, generate_copy_pairs, generate_topic_pairs

EXAMPLES = Path(__file__).parents[2] / "examples"
ARTICLE = (EXAMPLES / "article.txt").read_text()
LEADS = (EXAMPLES / "leads.txt").read_text().splitlines()
DOCUMENT, SUMMARY = generate_copy_pairs(1, seed=3)[0]
TEXTS = st.text() | st.lists(st.sampled_from(ARTICLE.split()), max_size=50).map(" ".join)


@pytest.fixture(scope="module", params=["article", "headline", "article-fast", "headline-fast"])
def bundled_model(request):
    return gistmill.load(request.param)


@pytest.fixture(scope="module")
def headline_model():
    return gistmill.load("headline-fast")


def test_bundled_model_summarizes_the_example(bundled_model):
    summary = bundled_model.summarize(ARTICLE)
    assert "quarry" in str(summary)
    assert 4 <= count_words(summary.text) < count_words(ARTICLE) / 3
    assert not summary.foreign


def test_bundled_model_size(bundled_model):
    max_bytes = 40e6 if bundled_model.directory.name == "article" else 20e6
    assert sum(path.stat().st_size for path in bundled_model.directory.iterdir()) < max_bytes


def test_batch_invariance(bundled_model):
    rng, paragraphs = random.Random(0), ARTICLE.split("\n\n")
    texts = [
        " ".join(rng.sample(paragraphs, rng.randint(0, 5)))
        for _ in range(12 if bundled_model.config.is_student else 40)
    ]
    expected = {text: bundled_model.summarize(text) for text in texts}
    for order in (texts, rng.sample(texts, len(texts))):
        assert list(bundled_model.summarize_many(order)) == [expected[text] for text in order]


def test_batch_invariance_with_all_sources(concept_topic_model):
    texts = [
        document
        for document, _ in generate_concept_pairs(30, seed=1)[0] + generate_topic_pairs(30, seed=1)
    ]
    expected = [concept_topic_model.summarize(text) for text in texts]
    assert list(concept_topic_model.summarize_many(texts)) == expected


@pytest.mark.parametrize("max_words", [8, 20, 35])
def test_max_words(bundled_model, max_words):
    assert 0 < count_words(bundled_model.summarize(ARTICLE, max_words=max_words).text) <= max_words


@pytest.mark.parametrize("max_bytes", [60, 96, 240, 420])
def test_max_bytes(bundled_model, max_bytes):
    assert 0 < len(bundled_model.summarize(ARTICLE, max_bytes=max_bytes).text.encode()) <= max_bytes


@pytest.mark.parametrize("limit", [{"max_words": 1}, {"max_bytes": 6}], ids=str)
def test_summary_is_empty_if_no_sentence_fits(bundled_model, limit):
    summary = bundled_model.summarize(ARTICLE, **limit)
    assert (summary.text, summary.ending) == ("", "no_fit")


@given(TEXTS)
def test_source_bounds_the_length_and_supplies_the_numbers(bundled_model, text):
    summary = bundled_model.summarize(text)
    assert count_words(summary.text) <= count_words(text)
    assert len(summary.text.encode()) <= len(text.encode())
    numbers = [word.text.lower() for word in summary.words if any(map(str.isdecimal, word.text))]
    assert set(numbers) <= set(tokenize_words(text).words), ascii(text)
    assert "#" in text or "#" not in summary.text


def test_short_input_is_its_own_summary():
    summary = gistmill.load().summarize("The meeting has moved to Friday.")
    assert (summary.text, summary.ending) == ("The meeting has moved to Friday.", "short")


@pytest.mark.parametrize(
    "text",
    [
        "Die Gemeinde will den alten Steinbruch bis zum Frühjahr in einen Speicher umbauen lassen.",
        "Старый карьер превратят в гигантский аккумулятор.",
        "古い採石場が巨大な電池になる。",
    ],
)
def test_foreign_language_is_flagged(bundled_model, text):
    assert bundled_model.summarize(text).foreign


@pytest.mark.parametrize("name", ["article-fast", "headline-fast"])
def test_read_fraction(name):
    model = gistmill.load(name)
    assert 0 < model.summarize(ARTICLE * 100).read < 0.02
    assert model.summarize(ARTICLE[:300]).read == 1


def test_out_of_vocabulary_word_is_copied(copy_task_model):
    text = "Today the weather was mild, as mayor McÖzgür flew to Lima with 4,321 aides, all day."
    summary = copy_task_model.summarize(text)
    assert summary.text == "McÖzgür visits Lima.\nAbout 4,321 aides follow."
    words = [(word.text, word.source) for word in summary.words[:2]]
    assert words == [("McÖzgür", (37, 44)), ("visits", None)]
    assert summary.ending == "model"


def test_limit_ends_at_a_sentence_boundary(copy_task_model):
    assert copy_task_model.summarize(DOCUMENT, max_words=5).text == SUMMARY.splitlines()[0]


def test_blank_input_keeps_its_index(copy_task_model):
    results = list(copy_task_model.summarize_many(["", DOCUMENT, " \n\u200b", DOCUMENT]))
    assert [result.text for result in results] == ["", SUMMARY, "", SUMMARY]
    assert results[0].ending == "blank"


def test_summarize_many_has_bounded_read_ahead(copy_task_model):
    counter = count()
    summaries = gistmill.load(copy_task_model.directory, threads=2).summarize_many(
        DOCUMENT for _ in counter
    )
    assert [summary.text for summary in islice(summaries, 1500)] == [SUMMARY] * 1500
    assert next(counter) < 1500 + 1000


def test_results_precede_an_input_error(copy_task_model):
    results = copy_task_model.summarize_many([DOCUMENT] * 5 + [b"bytes"])
    assert [next(results).text for _ in range(5)] == [SUMMARY] * 5
    with pytest.raises(GistmillError, match="must be text, not bytes"):
        next(results)


def test_summarize_many_rejects_one_string(copy_task_model):
    with pytest.raises(GistmillError, match="call summarize"):
        copy_task_model.summarize_many(DOCUMENT)


def test_unknown_model_error_lists_bundled_names():
    with pytest.raises(GistmillError, match="article, article-fast, headline, headline-fast"):
        gistmill.load("articel")


@pytest.mark.parametrize(
    ("name", "value", "bounds"),
    [
        ("max_words", 0, "of at least 1"),
        ("max_words", 2.5, "of at least 1"),
        ("max_bytes", -1, "of at least 1"),
        ("length", 0, "of at least 1"),
        ("length", "9", "of at least 1"),
        ("beam", 0, "from 1 to 64"),
        ("beam", 65, "from 1 to 64"),
        ("beam", 10**6, "from 1 to 64"),
        ("draws", -1, "from 0 to 64"),
        ("draws", 65, "from 0 to 64"),
    ],
)
@pytest.mark.parametrize(("method", "text"), [("summarize", "A."), ("summarize_many", ["A."])])
def test_generation_option_range_error(headline_model, method, text, name, value, bounds):
    with pytest.raises(GistmillError) as raised:
        getattr(headline_model, method)(text, **{name: value})
    assert str(raised.value) == f"{name} must be an integer {bounds}, not {value!r}."


@pytest.mark.parametrize(
    "options", [{"beam": 1}, {"beam": 64}, {"draws": 0}, {"draws": 64}], ids=str
)
def test_search_size_bounds_on_a_tiny_vocabulary(copy_task_model, options):
    assert copy_task_model.summarize(DOCUMENT, **options).text == SUMMARY


@pytest.fixture(scope="module")
def mbr_summaries(headline_model):
    return list(headline_model.summarize_many(LEADS, draws=32))


def test_mbr_batch_invariance(headline_model, mbr_summaries):
    assert mbr_summaries == [headline_model.summarize(lead, draws=32) for lead in LEADS]


def test_mbr_differs_from_beam_search(headline_model, mbr_summaries):
    assert mbr_summaries != list(headline_model.summarize_many(LEADS))


def test_mbr_attributes_every_word(mbr_summaries):
    assert all(len(summary.words) >= count_words(summary.text) for summary in mbr_summaries)


def test_mbr_respects_max_words(headline_model):
    assert count_words(headline_model.summarize(LEADS[0], draws=32, max_words=6).text) <= 6


def run_without_pytorch(statement):
    script = f"import sys; sys.modules.update(torch=None, onnx=None); import gistmill; {statement}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_summarizing_needs_no_pytorch():
    result = run_without_pytorch("print(gistmill.load().summarize('Hello there.'))")
    assert result.stdout == "Hello there.\n"


def test_training_without_pytorch_names_its_extra():
    assert 'pip install ".[train]"' in run_without_pytorch("gistmill.train([], 'unused')").stderr
