"""The strategies `extract` and `headline`, and `verify`, with scripted models."""

from dataclasses import replace
from functools import cache
from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest

import gistmill
from gistmill.config.generation import GenerationOptions
from gistmill.decoding.engine import Generation, Hypothesis
from gistmill.document.parsing import parse_text
from gistmill.inference import verification
from gistmill.inference.scoring import PassageScores

ANECDOTE = "Carla Denholm sat in her van outside the pub."
POINT = "Couriers, who deliver meals by bicycle, will not pay the new city tax."
SHORTENED = "Couriers will not pay the new city tax."
TEXT = f"{ANECDOTE} Rain fell for the whole of that long afternoon. {POINT} Shops stayed open late."

load_pipeline = cache(lambda: gistmill.load("headline-fast").pipeline)


class ScriptedScorer:
    """Prefers the sentence about couriers, without its relative clause."""

    max_tokens = 510

    def __init__(self, support):
        self.score_support = Mock(return_value=support)

    def score_passage(self, passage):
        edges = pairwise([0, *passage.sentence_ends])
        scores = np.array([0.99 if "couriers" in passage.words[a:b] else 0.01 for a, b in edges])
        aside = {",", "who", "deliver", "meals", "by", "bicycle"}
        return PassageScores(
            scores, scores, np.where([w in aside for w in passage.words], 0.01, 0.9)
        )


class ScriptedEngine:
    """Returns `headlines` for any source, and records the sources."""

    max_batch_positions = 10**6
    prefers_wide_buckets = False

    def __init__(self, headlines):
        self._headlines, self.sources = headlines, []

    def generate(self, batch, options):
        hypotheses = [Hypothesis([index], 0.0, True) for index in range(len(self._headlines))]
        self.sources += [int((row >= 0).sum()) for row in batch.inputs.extended_ids]
        return [Generation(hypotheses, [])] * len(batch.target_lengths)

    def decode_words(self, ids, extra_tokens):
        return self._headlines[ids[0]].split()


@pytest.fixture
def summarize(monkeypatch):
    def run_pipeline(strategy, headlines=("unrelated words here",), support=1.0, **options):
        pipeline, engine = load_pipeline(), ScriptedEngine(headlines)
        monkeypatch.setattr(pipeline.tokenizer, "decode_words", engine.decode_words)
        settings = pipeline.config.settings.apply_overrides({"strategy": strategy})
        config = replace(pipeline.config, settings=settings)
        scripted = replace(pipeline, config=config, engine=engine, scorer=ScriptedScorer(support))
        run_pipeline.engine = engine
        return scripted.summarize([parse_text(TEXT)], GenerationOptions(**options))[0]

    return run_pipeline


@pytest.mark.parametrize(("support", "expected"), [(0.9, SHORTENED), (0.1, POINT)])
def test_deletion_needs_the_verifier(summarize, support, expected):
    assert summarize("extract", support=support, sentences=1).text == expected


def test_extracted_words_are_copies(summarize):
    words = summarize("extract", sentences=1).words
    assert [TEXT[slice(*word.source)] for word in words] == [*SHORTENED[:-1].split(), "."]
    assert {word.origin for word in words} == {"copy"}


def test_headline_is_the_first_faithful_hypothesis(summarize):
    summary = summarize(
        "headline", ["couriers will pay new city tax", "couriers will not pay new city tax"]
    )
    assert summary.text == "Couriers will not pay new city tax"
    assert [TEXT[s.start : s.end] for s in summary.sentences[0].sources] == [POINT]


@pytest.mark.parametrize(
    ("headline", "is_accepted"),
    [("couriers not paying new city tax", True), ("couriers not paying new city fine", False)],
)
def test_headline_inflects_but_invents_no_word(summarize, headline, is_accepted):
    expected = headline.capitalize() if is_accepted else SHORTENED[:-1]
    assert summarize("headline", [headline]).text == expected


def test_headline_decoder_reads_one_sentence(summarize):
    summarize("headline", ["couriers will not pay new city tax"])
    assert summarize.engine.sources == [16]


def test_headline_falls_back_to_the_shortened_sentence(summarize):
    assert summarize("headline", ["couriers will pay new city tax"]).text == SHORTENED[:-1]


def test_verifier_rejects_a_headline(summarize):
    assert summarize("headline", ["couriers will not pay new city tax"], support=0.1).text == POINT


def test_headline_is_the_last_resort_under_a_limit(summarize):
    summary = summarize("extract", ["couriers will not pay new city tax"], max_words=7)
    assert (summary.text, summary.ending) == ("Couriers will not pay new city tax", "sentence")


def test_summary_is_empty_if_nothing_fits(summarize):
    summary = summarize("extract", ["couriers will not pay new city tax"], max_words=3)
    assert (summary.text, summary.ending) == ("", "no_fit")


@pytest.mark.parametrize(
    ("entailment", "max_words", "expected"),
    [(0.75, None, [(SHORTENED, 0.75)]), (0.25, None, [(POINT, 1.0)]), (0.25, 9, [])],
)
def test_verify_replaces_an_unsupported_sentence(
    summarize, monkeypatch, entailment, max_words, expected
):
    scorer = Mock(**{"score_pairs.return_value": [entailment]})
    monkeypatch.setattr(verification, "get_entailment_scorer", lambda: scorer)
    summary = summarize("extract", sentences=1, verify=True, max_words=max_words)
    scorer.score_pairs.assert_called_once_with([(POINT, SHORTENED)])
    assert [(row["text"], row["support"]) for row in summary.as_dict()["sentences"]] == expected
    assert "".join(word.text for word in summary.words) == "".join(summary.text.split())
