import os
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gistmill
from gistmill.corpus.summaries import read_summaries
from gistmill.metrics import overlap, subsequence
from gistmill.text.stemmer import stem_word
from support import perl

needs_perl = pytest.mark.skipif(
    not os.environ.get("CI") and not perl.is_available(), reason="needs Perl with DB_File"
)
DATA = Path(os.environ.get("GISTMILL_DATA", "absent"))
OPTIONS = {
    "": {"stem": False},
    "-m": {},
    "-m -s": {"stop_words": False},
    "-m -b 75": {"max_bytes": 75},
    "-s -b 75": {"stem": False, "stop_words": False, "max_bytes": 75},
    "-m -l 9": {"max_words": 9},
    "-m -f B": {"best": True},
    "-m -s -b 20 -f B": {"stop_words": False, "max_bytes": 20, "best": True},
}
WORDS = (  # noqa: SIM905
    "the a of is was better geese went agreement agreed ponies Relational U.S. don't x-ray 3,000 "
    "$5 café naïve İstanbul 東京 ｆｕｌｌ K snake_case --- ... `` '' <s> a/b yay comics comic"
).split()
SEPARATORS = [" "] * 12 + [
    "\n",
    "\n\n",
    "\r\n",
    "\n ",
    "  ",
    "\t",
    "",
    "-",
    ". ",
    "\xa0",
    "\x0c",
    "\u2028",
]


def assert_equal_to_perl(summaries, references, flags):
    actual = gistmill.rouge(summaries, references, "gigaword", **OPTIONS[flags]).each
    np.testing.assert_array_equal(
        np.rint(1000 * actual), perl.run_perl(summaries, references, flags)
    )


@needs_perl
@pytest.mark.parametrize("flags", OPTIONS)
def test_random_text_matches_perl(flags):
    rng = random.Random(flags)

    def generate_text():
        words = rng.choices(rng.choice([WORDS, WORDS[:9]]), k=rng.choice([0, 1, 2, 8, 30, 64, 140]))
        separators = rng.choice([SEPARATORS, [" "]])
        return "".join(rng.choice(separators) + word for word in words)

    references = [[generate_text() for _ in range(rng.choice([1, 1, 3]))] for _ in range(150)]
    assert_equal_to_perl([generate_text() for _ in references], references, flags)


@needs_perl
def test_synthetic_word_stems_match_perl():
    rng = random.Random(0)
    suffixes = (  # noqa: SIM905
        "s es ies sses ed eed ing y ational tional enci izer bli alli entli eli ousli ation ator "
        "alism iveness biliti logi icate ative ical ful ness al er ic able ant ement ment ent sion "
        "tion ion ou ism ate iti ous ive ize e ll at bl"
    ).split()
    words = [
        "".join(rng.choices("aeiyybtllsswx1", k=rng.randint(0, 6)) + rng.choices(suffixes, k=n))
        for n in [1, 1, 2, 3] * 1500
    ]
    # Scoring a word against its stem tests the stem wherever Perl leaves that stem alone.
    rows = [words[start : start + 20] for start in range(0, len(words), 20)]
    stems = [" ".join(map(stem_word, row)) for row in rows]
    assert_equal_to_perl([" ".join(row) for row in rows], stems, "-m")


def test_stemmer_examples():
    assert [stem_word(word) for word in ("agreement", "geese", "hoping")] == [
        "agreem",
        "goose",
        "hope",
    ]


@pytest.fixture(scope="module")
def published_outputs():
    summaries, references = [], []
    for path in sorted(DATA.glob("*/outputs/*.jsonl.xz")):
        outputs = read_summaries(path).get_single_texts()
        stride = len(outputs) // 60
        summaries += outputs[::stride]
        references += read_summaries(path.parent.parent / "test.jsonl.xz").texts[::stride]
    return summaries, references


@needs_perl
@pytest.mark.skipif(not DATA.exists(), reason="GISTMILL_DATA names no directory of corpora")
@pytest.mark.parametrize("flags", list(OPTIONS)[:5])
def test_published_outputs_match_perl(published_outputs, flags):
    summaries, references = published_outputs
    assert summaries
    assert_equal_to_perl(summaries, references, flags)


def get_f1(result):
    return [result.rouge1.f1, result.rouge2.f1, result.rougeL.f1]


def test_worked_example():
    # 4 of 5 and 6 words, 2 of 4 and 5 bigrams; the union of the subsequences has all 4 words.
    result = gistmill.rouge("c d x\na b", "a b c d e f")
    assert get_f1(result) == pytest.approx([800 / 11, 400 / 9, 800 / 11])
    assert result.rouge1[:2] == pytest.approx([400 / 6, 80])


SUMMARY, REFERENCE = "Dogs bark loudly. Cats sleep well.", "Cats sleep well. Dogs bark loudly."


def test_sentences_are_segmented_without_a_protocol():
    assert gistmill.rouge(SUMMARY, REFERENCE).rougeL.f1 == 100


def test_protocols_treat_a_line_as_one_sentence():
    assert gistmill.rouge(SUMMARY, REFERENCE, "cnndm").rougeL.f1 == 50


def test_missing_line_breaks_are_noted():
    note = gistmill.rouge(SUMMARY, REFERENCE, "cnndm").notes[0]
    assert "summaries have several sentences but no line breaks" in note


def test_abbreviations_cause_no_line_break_note():
    assert not gistmill.rouge("Mr. Li paid $3.50.", "One.\nTwo. Three.", "cnndm").notes


TEXTS = st.text("ab \n.é東", max_size=30) | st.text(max_size=10)
ROWS = st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=5)


@given(ROWS, st.sampled_from([None, "duc2004"]))
def test_row_score_is_independent_of_other_rows(rows, protocol):
    batched = gistmill.rouge(*zip(*rows, strict=True), protocol).each
    single = [gistmill.rouge(summary, reference, protocol).each[0] for summary, reference in rows]
    np.testing.assert_array_equal(batched, single)
    assert 0 <= batched.min() <= batched.max() <= 100


@given(ROWS, st.sampled_from([None, "duc2004"]))
def test_total_is_the_mean_over_rows_with_a_reference(rows, protocol):
    result = gistmill.rouge(*zip(*rows, strict=True), protocol)
    has_reference = [gistmill.rouge(text, text).rouge1.f1 > 0 for _, text in rows]
    scores = result.each[has_reference] if protocol is None and any(has_reference) else result.each
    assert result.rougeL == pytest.approx(scores.mean(0)[2])


def test_scores_are_independent_of_batch_size(monkeypatch):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=12)) for _ in range(90)]
    arguments = texts[:30], list(zip(texts[30:60], texts[60:], strict=True))
    whole = gistmill.rouge(*arguments).each
    monkeypatch.setattr(overlap, "_BATCH_CHARACTERS", 300)
    monkeypatch.setattr(subsequence, "_MAX_COLUMNS", 20)
    np.testing.assert_array_equal(gistmill.rouge(*arguments).each, whole)


def test_signature_reflects_every_option():
    options = [*OPTIONS.values(), {"protocol": "cnndm"}, {"protocol": "DUC2004"}]
    assert len({gistmill.rouge("a", "a", **option).signature for option in options}) == len(options)
