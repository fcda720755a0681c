"""Write a headline from the one sentence that states a document's main point."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gistmill.config.generation import GenerationOptions
from gistmill.faithfulness.meaning import preserves_meaning
from gistmill.faithfulness.rules import invents_word, is_supported_by
from gistmill.inference.antecedents import find_anaphor, find_missing_antecedent, measure_connective
from gistmill.inference.draft import Draft
from gistmill.inference.generation import (
    LIMIT_RETRY_FACTOR,
    RETRY_BEAM_SIZE,
    PreparedDocument,
    SummaryGenerator,
)
from gistmill.inference.length import FittedSummary
from gistmill.inference.ranking import Ranking
from gistmill.inference.scoring import PassageScorer
from gistmill.text.detokenizer import CandidateSummary

SUPPORT_WEIGHT = 6.0
"""A hypothesis scores its log-probability, plus this times its log support."""
MIN_HEADLINE_SUPPORT, MIN_HEADLINE_SCORE = 0.4, -6.1
"""On judged validation sentences, this accepts two in three, and one in nine of those errs."""
REORDERING_PENALTY = 1.0
"""For a hypothesis that reorders or relinks the sentence's words, which can change who did what."""
MAX_VERIFIED_HYPOTHESES = 2
MIN_SUPPORT_COST = 1.0
"""Even a high support costs this much, so a hypothesis that can't make it up is not verified."""
RETRY_FACTOR = 0.7
"""Scales the target length of a second search, since a shorter headline has fewer faults."""
MIN_ALTERNATIVE_RATIO = 0.4
"""The second-best sentence is tried if it has this fraction of the best one's score."""
SHORT_RETRY_FACTOR, MAX_LIMITED_SENTENCES = 0.5, 4
"""Under a limit, the alternative may be no summary, so more sentences get a much shorter target."""
_MAX_CANDIDATE_SENTENCES = 20


def _choose_sentences(ranking: Ranking, has_limit: bool) -> list[int]:
    """Return the best sentence that needs no antecedent, and the alternatives to try."""
    table, scores = ranking.table, ranking.headline_scores
    order = np.argsort(-scores, kind="stable")[:_MAX_CANDIDATE_SENTENCES].tolist()
    usable = (i for i in order if scores[i] > 0 and not ranking.is_quoted[i])
    standalone = (i for i in usable if find_missing_antecedent(table, i, None) is None)
    if has_limit:
        return list(islice(standalone, MAX_LIMITED_SENTENCES))
    best = list(islice(standalone, 2))
    return [index for index in best if scores[index] >= MIN_ALTERNATIVE_RATIO * scores[best[0]]]


class Attempt(NamedTuple):
    """One search for the headline."""

    sentence_rank: int
    beam_size: int
    length_factor: float | None
    """Scales the target length. With None, the decoder chooses, and ends fewer phrases early."""


class HeadlineWriter:
    """Searches with `generator`, and accepts a hypothesis that the rules and any `scorer` pass."""

    def __init__(self, generator: SummaryGenerator, scorer: PassageScorer | None) -> None:
        self._generator, self._scorer = generator, scorer

    def write_headlines(
        self, rankings: Mapping[int, Ranking], options: GenerationOptions
    ) -> dict[int, Draft]:
        """Return a headline for each of `rankings` that has a faithful one within the limits."""
        has_limit = options.max_words is not None or options.max_bytes is not None
        sentences = {key: _choose_sentences(r, has_limit) for key, r in rankings.items()}
        drafts: dict[int, Draft] = {}
        for rank, size, factor in self._list_attempts(options, has_limit):
            documents = {
                key: self._prepare_sentence(rankings[key], indices[rank], options, factor)
                for key, indices in sentences.items()
                if key not in drafts and rank < len(indices)
            }
            searches = self._generator.search_candidates(documents, replace(options, beam=size))
            for key, candidates in searches:
                document = documents[key]
                if result := self._choose_headline(document, candidates):
                    get_document = partial(lambda prepared: prepared, document)
                    drafts[key] = self._generator.build_draft(
                        document, result, options, get_document
                    )
        return drafts

    def _list_attempts(self, options: GenerationOptions, has_limit: bool) -> list[Attempt]:
        beam_size, _ = options.resolve_search_sizes(self._generator.config.settings)
        wide_size = max(beam_size, RETRY_BEAM_SIZE)
        is_free = self._scorer is not None and options.length is None
        first = Attempt(0, beam_size, None if is_free else 1.0)
        if not has_limit:
            retry = Attempt(0, beam_size, RETRY_FACTOR) if is_free else Attempt(0, wide_size, 1.0)
            return [first, retry, first._replace(sentence_rank=1)]
        return [
            *[first] * is_free,
            Attempt(0, beam_size, 1.0),
            Attempt(0, wide_size, LIMIT_RETRY_FACTOR),
            Attempt(1, beam_size, 1.0),
            *(Attempt(i, wide_size, SHORT_RETRY_FACTOR) for i in range(MAX_LIMITED_SENTENCES)),
        ]

    def _prepare_sentence(
        self, ranking: Ranking, index: int, options: GenerationOptions, length_factor: float | None
    ) -> PreparedDocument:
        table = ranking.table
        document = self._generator.prepare_passage(
            table.content, table.build_passage([index]), options
        )
        return document.scale_target(length_factor)

    def _choose_headline(
        self, document: PreparedDocument, candidates: Iterator[CandidateSummary]
    ) -> FittedSummary | None:
        """Return the likeliest acceptable one of `candidates` within the limit."""
        sentence, scorer = document.source.passage.words, self._scorer
        if scorer is None or self._generator.config.settings.guard == "off":
            allowed = (c for c in candidates if self._passes_rules(c, sentence))
            return self._generator.fit_candidates(document, allowed)
        verified_count = 0
        for candidate in sorted(candidates, key=attrgetter("log_probability"), reverse=True):
            score = candidate.log_probability
            is_hopeless = score < MIN_HEADLINE_SCORE + MIN_SUPPORT_COST
            if is_hopeless or verified_count == MAX_VERIFIED_HYPOTHESES:
                break
            if not self._passes_rules(candidate, sentence):
                continue
            if (result := self._generator.fit_candidates(document, [candidate])) is None:
                continue
            words = list(candidate.sentences[0])
            support = scorer.score_support(sentence, words)
            score += SUPPORT_WEIGHT * math.log(max(support, 1e-9))
            score -= REORDERING_PENALTY * (not is_supported_by(words, sentence))
            verified_count += 1
            if support >= MIN_HEADLINE_SUPPORT and score > MIN_HEADLINE_SCORE:
                return result
        return None

    def _passes_rules(self, candidate: CandidateSummary, sentence: list[str]) -> bool:
        if not candidate.is_finished or len(candidate.sentences) != 1:
            return False
        words, config = list(candidate.sentences[0]), self._generator.config
        if measure_connective(words) or find_anaphor(words) not in (None, find_anaphor(sentence)):
            return False
        if config.settings.guard == "off":
            return True
        if self._scorer is None:
            return is_supported_by(words, sentence) and preserves_meaning(words, sentence)
        return not invents_word(words, sentence, config.concepts) and preserves_meaning(
            words, sentence
        )
