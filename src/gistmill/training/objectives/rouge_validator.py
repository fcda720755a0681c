"""Validate a network by the summaries that its exported model writes."""

import math
import time
from functools import cached_property, partial
from statistics import fmean

from gistmill.config.generation import GenerationOptions
from gistmill.document.parsing import parse_text
from gistmill.inference.batching import map_windows
from gistmill.inference.model import create_pipeline
from gistmill.metrics.rouge import MAX_SCORED_CHARACTERS, ROUGE_METRICS, rouge
from gistmill.network.summarizer import Summarizer
from gistmill.storage.model_config import StoredModel
from gistmill.storage.weights import Weights, compute_checksum
from gistmill.text.words import count_words
from gistmill.training.objectives.base import TrainingContext, ValidationResult
from gistmill.training.objectives.reward import RewardFunction, call_reward

_LSTM_VALIDATION_WORDS, _TRANSFORMER_VALIDATION_WORDS = 160_000, 8_000
_MAX_LENGTH_DRIFT = 1.2


def compute_mean_f1(summaries: list[str], references: list[str]) -> dict[str, float]:
    """Return the mean F1 of `summaries` against `references`, by ROUGE metric."""
    left, right = (
        [text[:MAX_SCORED_CHARACTERS] for text in texts] for texts in (summaries, references)
    )
    return dict(zip(ROUGE_METRICS, rouge(left, right).each[..., 2].mean(0).tolist(), strict=True))


class RougeValidator:
    """One ROUGE score can rise as the text degrades, so all three and the length are checked."""

    def __init__(self, context: TrainingContext, reward: RewardFunction | None) -> None:
        config = context.config
        word_count = _TRANSFORMER_VALIDATION_WORDS if config.transformer else _LSTM_VALIDATION_WORDS
        self.pairs = context.dataset.valid.take_texts(config.settings, word_count)
        self._initial_model = StoredModel(config, context.graphs, context.network.export_weights())
        self._reward, self._thread_count = reward, context.workers.thread_count

    @cached_property
    def _baseline(self) -> tuple[dict[str, float], float]:
        """The initial model's metrics, and the seconds that they took."""
        start_time = time.monotonic()
        return self._compute_metrics(self._initial_model.weights), time.monotonic() - start_time

    def _compute_metrics(self, weights: Weights) -> dict[str, float]:
        pipeline = create_pipeline(self._initial_model._replace(weights=weights))
        summarize = partial(pipeline.summarize, options=GenerationOptions())
        documents, references = [p.document for p in self.pairs], [p.summary for p in self.pairs]
        summaries = [
            summary.text
            for summary in map_windows(summarize, map(parse_text, documents), self._thread_count)
        ]
        metrics = compute_mean_f1(summaries, references) | {
            "words": fmean(map(count_words, summaries))
        }
        if self._reward is not None:
            metrics["reward"] = float(
                call_reward(self._reward, summaries, references, documents).mean()
            )
        return metrics

    def validate(self, network: Summarizer) -> ValidationResult:
        weights, baseline = network.export_weights(), self._baseline[0]
        is_initial = compute_checksum(weights) == compute_checksum(self._initial_model.weights)
        metrics = baseline if is_initial else self._compute_metrics(weights)
        if self._reward is not None:
            return ValidationResult(-metrics["reward"], metrics)
        lengths = baseline["words"], fmean(count_words(pair.summary) for pair in self.pairs)
        is_in_range = (
            min(lengths) / _MAX_LENGTH_DRIFT <= metrics["words"] <= max(lengths) * _MAX_LENGTH_DRIFT
        )
        is_acceptable = is_in_range and all(
            metrics[name] >= baseline[name] for name in ROUGE_METRICS
        )
        return ValidationResult(
            -fmean(metrics[m] for m in ROUGE_METRICS) if is_acceptable else math.inf, metrics
        )

    def estimate_seconds(self, network: Summarizer) -> float:
        return self._baseline[1]

    def describe_loss(self, loss: float) -> str:
        if loss == math.inf:
            return "a ROUGE score is below the starting model's, or the length has drifted"
        if self._reward is not None:
            return f"validation reward {-loss:.3f}"
        return f"validation ROUGE {-loss:.2f}, as the mean of -1, -2 and -L"
