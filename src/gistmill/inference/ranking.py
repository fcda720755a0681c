"""Rank a document's sentences: all with the salience model, and the best with the selector."""

from dataclasses import dataclass, field

import numpy as np

from gistmill.arrays import Bools, Floats
from gistmill.config.generation import GenerationOptions
from gistmill.faithfulness.quotations import find_unattributed_quotations
from gistmill.inference.conversation import adjust_conversation_scores
from gistmill.inference.focus import apply_focus
from gistmill.inference.scoring import PassageScorer
from gistmill.preprocessing.salience import (
    compute_term_weights,
    load_salience_model,
    score_salience,
)
from gistmill.preprocessing.sentence_table import SentenceTable, split_words
from gistmill.text.sentences import SENTENCE_TERMINATORS

SELECTOR_SHARE = 0.6
"""The selector's part of the score of a sentence that it read. The rest is the salience model's."""
LEAD_SHARE = 0.5
"""The part of the selector's window that goes to the start of a longer document."""
TITLE_WEIGHT = 0.3
"""The gain of a sentence that has all the terms of the title."""
QUOTATION_FACTOR, FRAGMENT_FACTOR, QUESTION_FACTOR = 0.2, 0.6, 0.6
_WORDS_PER_TOKEN = 0.9


@dataclass
class Ranking:
    """The scores of the sentences of `table`. A summary never uses one with a score of 0."""

    table: SentenceTable
    is_foreign: bool
    term_weights: Floats
    is_quoted: Bools
    """Whether each sentence is inside a quotation, and does not name its speaker."""
    scores: Floats
    headline_scores: Floats
    word_scores: dict[int, Floats] = field(default_factory=dict)
    """For each sentence that the selector read, the probability that a summary uses each word."""


def _compute_form_factors(table: SentenceTable, is_quoted: Bools) -> Floats:
    """Return a factor per sentence, which is lower for one that reads badly out of context."""
    endings = [words[-3:] for words in table.sentences]
    is_open = np.array([SENTENCE_TERMINATORS.isdisjoint(ending) for ending in endings])
    is_continued = np.pad(is_open, (1, 0))[:-1] & ~table.starts_block
    factors = np.where(is_open | is_continued, FRAGMENT_FACTOR, 1.0)
    factors[[ending[-1] == ":" for ending in endings]] *= FRAGMENT_FACTOR
    factors[["?" in ending[1:] for ending in endings]] *= QUESTION_FACTOR
    factors[is_quoted] *= QUOTATION_FACTOR
    return factors


def _compute_title_factors(table: SentenceTable, term_weights: Floats) -> Floats:
    document = table.content.document
    titles = [document.get_block_text(block) for block in document.blocks if block.kind == "title"]
    weights, terms = np.zeros(len(term_weights)), table.find_terms(split_words(" ".join(titles)))
    weights[terms] = term_weights[terms] / term_weights[terms].sum()
    return 1 + TITLE_WEIGHT * table.sum_terms(weights[table.terms])


def _choose_window(table: SentenceTable, scores: Floats, max_words: float) -> list[int]:
    """Return the first sentences and the best others, which have at most about `max_words`."""
    is_lead = (table.offsets < LEAD_SHARE * max_words) & (scores > 0)
    order = np.lexsort((np.where(is_lead, np.arange(len(table)), -scores), ~is_lead))
    counts = table.token_counts[order]
    return sorted(order[(counts.cumsum() - counts < max_words) & (scores[order] > 0)].tolist())


def _apply_selector(ranking: Ranking, scorer: PassageScorer) -> None:
    table = ranking.table
    window = _choose_window(table, ranking.scores, _WORDS_PER_TOKEN * scorer.max_tokens)
    passage = table.build_passage(window)
    scores = scorer.score_passage(passage)
    ranking.headline_scores = 1e-6 * ranking.scores
    for row, (index, end) in enumerate(zip(window, passage.sentence_ends, strict=True)):
        if scores.words[end - 1] > 0:  # the whole sentence was within the token limit
            ranking.scores[index] += SELECTOR_SHARE * (scores.summary[row] - ranking.scores[index])
            start = passage.sentence_ends[row - 1] if row else 0
            ranking.word_scores[index] = scores.words[start:end]
        ranking.headline_scores[index] += scores.headline[row] * ranking.scores[index]


def rank_sentences(
    table: SentenceTable,
    options: GenerationOptions,
    scorer: PassageScorer | None = None,
    is_foreign: bool = False,
) -> Ranking:
    """Rank the non-empty `table`. The selector of `scorer` is skipped where it can't help."""
    term_weights = compute_term_weights(table, load_salience_model().lexicon)
    is_quoted = np.array(find_unattributed_quotations(table.sentences), bool)
    scores = score_salience(table, term_weights, is_foreign).clip(1e-6)
    if is_foreign:  # without words to go by, the opening is the safest choice
        scores[table.part_starts] = scores.max()
    if options.focus is not None:
        scores = apply_focus(table, scores, options.focus, is_foreign)
    ranking = Ranking(table, is_foreign, term_weights, is_quoted, scores, scores)
    if scorer is not None and options.focus is None and not is_foreign:
        _apply_selector(ranking, scorer)
    factors = _compute_form_factors(table, is_quoted)
    ranking.headline_scores = ranking.headline_scores * factors
    ranking.scores = ranking.scores * factors * _compute_title_factors(table, term_weights)
    if table.content.has_several_speakers:
        adjust_conversation_scores(table, ranking.scores, options.focus is None)
    return ranking
