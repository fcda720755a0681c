"""Score the relevance of each sentence to a topic or question."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gistmill.arrays import Floats
from gistmill.preprocessing.salience import load_salience_model
from gistmill.preprocessing.sentence_table import SentenceTable, split_words
from gistmill.text.lexicon import is_content_word
from gistmill.text.stemmer import load_stop_words, stem_word


class FocusSettings(NamedTuple):
    context_sentences: float
    """The distance at which a match supports a sentence 1/e as much."""
    own_share: float
    """The part of a sentence's relevance that is from its own words, and not its context."""
    salience_exponent: float


PROSE = FocusSettings(context_sentences=3.0, own_share=0.6, salience_exponent=0.3)
CONVERSATION = FocusSettings(context_sentences=30.0, own_share=0.25, salience_exponent=0.8)
MIN_SIMILARITY, FULL_SIMILARITY = 0.35, 0.7
"""Between these cosines of static embeddings, a word goes from no match to a full one."""
MIN_COVERAGE = 0.3
"""A document in which no passage matches this part of the focus says nothing about it."""
MIN_RELEVANCE = 0.3
"""As a fraction of the highest relevance."""
RELEVANCE_EXPONENT = 2.0
OTHER_SPEAKER_FACTOR = 0.4
"""For a sentence by a speaker other than those that the focus names."""
_MAX_FOCUS_WORDS = 32


def _extract_keywords(words: list[str]) -> list[str]:
    contents = list(dict.fromkeys(filter(is_content_word, words)))
    return ([w for w in contents if w not in load_stop_words()] or contents)[:_MAX_FOCUS_WORDS]


def _match_keywords(table: SentenceTable, keywords: list[str], is_foreign: bool) -> Floats:
    """Return the best match [keywords, sentences] of each keyword, from 0 to 1."""
    terms = np.array([table.term_ids.get(stem_word(word), -2) for word in keywords])
    matches = (terms[:, None] == table.terms_by_word).astype(np.float32)
    if not is_foreign:
        from gistmill.inference.embedding import load_default_embedder  # SciPy is slow to import

        similarities = load_default_embedder().compare_words(keywords, table.vocabulary)
        partial = (similarities - MIN_SIMILARITY) / (FULL_SIMILARITY - MIN_SIMILARITY)
        matches = np.maximum(matches, partial.clip(0, 1))
    return np.stack([np.maximum.reduceat(row[table.word_ids], table.offsets) for row in matches])


def _spread_matches(matches: Floats, distance: float) -> Floats:
    """Return how densely each row of `matches` occurs around each sentence, from 0 to 1."""
    radius = int(4 * distance)
    kernel = np.exp(-np.abs(np.arange(-radius, radius + 1)) / distance) / np.sqrt(distance)
    densities = np.stack([np.convolve(row, kernel)[radius:-radius] for row in matches])
    saturated: Floats = -np.expm1(-densities)
    return saturated


def _measure_coverage(matches: Floats, weights: Floats, radius: int) -> float:
    """Return the largest part of `weights` that is matched within `radius` of any sentence."""
    padded = np.pad(matches, ((0, 0), (radius, radius)))
    nearby = sliding_window_view(padded, 2 * radius + 1, axis=1).max(2)
    return float((weights @ nearby).max() / weights.sum())


def _find_named_speakers(table: SentenceTable, words: list[str]) -> set[str]:
    text, speakers = f" {' '.join(words)} ", {block.speaker for block in table.blocks}
    return {name for name in speakers if name and f" {' '.join(split_words(name))} " in text}


def apply_focus(table: SentenceTable, salience: Floats, focus: str, is_foreign: bool) -> Floats:
    """Return the scores of the sentences of `table` under `focus`. An irrelevant one has 0."""
    words = split_words(focus)
    speakers = _find_named_speakers(table, words)
    is_named = np.array([block.speaker in speakers for block in table.blocks])
    name_words = set(split_words(" ".join(speakers)))
    if not (keywords := _extract_keywords([word for word in words if word not in name_words])):
        return salience * is_named
    matches = _match_keywords(table, keywords, is_foreign)
    weights = load_salience_model().lexicon.compute_rarities(keywords)
    settings = CONVERSATION if table.content.has_several_speakers else PROSE
    if _measure_coverage(matches, weights, round(settings.context_sentences)) < MIN_COVERAGE:
        return salience * is_named
    weights *= np.log1p(len(table) / (1 + matches.sum(1)))
    own, context = weights @ matches, weights @ _spread_matches(matches, settings.context_sentences)
    relevance = (
        settings.own_share * own / own.max() + (1 - settings.own_share) * context / context.max()
    )
    relevance /= relevance.max()
    scores: Floats = relevance**RELEVANCE_EXPONENT * salience**settings.salience_exponent
    scores[relevance < MIN_RELEVANCE] = 0
    return scores * np.where(is_named, 1, OTHER_SPEAKER_FACTOR)
