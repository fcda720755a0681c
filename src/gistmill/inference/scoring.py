"""Run the student's selector and verifier on words."""

from typing import NamedTuple

import numpy as np

from gistmill.arrays import Floats
from gistmill.decoding.engine import ScoringEngine
from gistmill.faithfulness.checker import Words
from gistmill.preprocessing.scoring_inputs import build_selector_inputs, build_verifier_inputs
from gistmill.preprocessing.wordpiece_tokenizer import WordPieceTokenizer
from gistmill.storage.model_config import ModelConfig, StoredModel
from gistmill.text.words import Passage


class PassageScores(NamedTuple):
    """Sentences and words past the encoder's window have a score of 0."""

    summary: Floats
    """The probability that a summary uses each sentence."""
    headline: Floats
    """A distribution over the sentence that states the main point."""
    words: Floats
    """The probability that a summary uses each word."""


def _compute_sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = 0.5 + 0.5 * np.tanh(logits / 2)
    return probabilities


class PassageScorer:
    """The heads of the model `config`, run by `engine`. It is thread-safe."""

    def __init__(self, config: ModelConfig, engine: ScoringEngine) -> None:
        self._vocabulary, self._engine = config.vocabulary, engine
        self._tokenizer, self.max_tokens = WordPieceTokenizer(config), config.settings.source_words

    def score_passage(self, passage: Passage) -> PassageScores:
        """Score the sentences and words in the first `max_tokens` tokens of `passage`."""
        source = self._tokenizer.encode(passage, self.max_tokens)
        inputs = build_selector_inputs([source], self._vocabulary)
        summary, headline, tokens = (row for (row,) in self._engine.run_head("select", inputs))
        headline = np.exp(headline - headline.max())
        sentence_count, word_count = len(passage.sentence_ends), len(passage.words)
        token_counts = np.bincount(source.word_positions, minlength=word_count).clip(1)
        return PassageScores(
            np.pad(_compute_sigmoid(summary), (0, sentence_count - len(summary))),
            np.pad(headline / headline.sum(), (0, sentence_count - len(summary))),
            np.bincount(source.word_positions, _compute_sigmoid(tokens), word_count) / token_counts,
        )

    def score_support(self, sentence: Words, words: Words) -> float:
        """Return the probability that `words` is well-formed, and that `sentence` entails it."""
        pair = map(self._tokenizer.splitter.split_words, (sentence, words))
        inputs = build_verifier_inputs([(next(pair), next(pair))], self._vocabulary)
        return float(_compute_sigmoid(self._engine.run_head("verify", inputs)[0])[0])


def create_passage_scorer(model: StoredModel, engine: ScoringEngine) -> PassageScorer | None:
    """Return the scorer of `model` on its `engine`, or None if it has no heads."""
    return PassageScorer(model.config, engine) if model.config.has_heads else None
