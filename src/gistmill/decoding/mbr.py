"""Minimum Bayes risk decoding: rank hypotheses by their expected ROUGE against samples."""

from collections import Counter
from collections.abc import Callable
from operator import itemgetter

import numpy as np

from gistmill.decoding.engine import Generation, Hypothesis
from gistmill.metrics.rouge import rouge
from gistmill.text.lexicon import DANGLING_WORDS

_FLUENCY_WEIGHT = 6.0
"""ROUGE points per unit of mean log-probability. ROUGE alone ignores grammar."""
BEAM_BEST_BONUS = 2.0
"""ROUGE points for the best beam hypothesis. A narrower winner is more often false or broken."""


def rerank_by_mbr(generation: Generation, to_text: Callable[[Hypothesis], str]) -> list[Hypothesis]:
    """Return the hypotheses and samples of `generation` that differ under `to_text`, best first."""
    hypotheses, samples = generation
    sample_texts = list(map(to_text, samples))
    sample_counts = Counter(sample_texts)
    candidates: dict[tuple[str, bool], Hypothesis] = {}
    texts = [*map(to_text, hypotheses), *sample_texts]
    for text, hypothesis in zip(texts, hypotheses + samples, strict=True):
        candidates.setdefault((text, hypothesis.is_finished), hypothesis)
    summaries = [text for text, _ in candidates for _ in sample_counts]
    f1 = rouge(summaries, [*sample_counts] * len(candidates)).each[..., 2].mean(1)
    utilities = np.average(f1.reshape(len(candidates), -1), 1, [*sample_counts.values()]).tolist()
    utilities[0] += BEAM_BEST_BONUS
    ranks = [
        (
            hypothesis.is_finished,
            text.rpartition(" ")[2] not in DANGLING_WORDS,
            utility
            + _FLUENCY_WEIGHT * hypothesis.log_probability / (len(hypothesis.extended_ids) + 1),
        )
        for ((text, _), hypothesis), utility in zip(candidates.items(), utilities, strict=True)
    ]
    ranked = sorted(zip(ranks, candidates.values(), strict=True), key=itemgetter(0), reverse=True)
    return [hypothesis for _, hypothesis in ranked]
