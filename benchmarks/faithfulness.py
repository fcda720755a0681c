"""Measure `gistmill check` against human labels, beside SummaC's zero-shot method.

    python benchmarks/faithfulness.py QAGS_CLONE BUMP_CLONE

The clones are of github.com/W4ngatang/qags (Wang et al. 2020) and github.com/dataminr-ai/BUMP
(Ma et al. 2023). A document is in the tuning split if its CRC-32 is a multiple of 4, and in the
test split otherwise. SummaC (Laban et al. 2022) runs on a seeded sample, with the same scorer.
"""

import json
import random
import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.stats import rankdata

import gistmill
from gistmill.arrays import Bools, Floats
from gistmill.document.parsing import parse_text
from gistmill.faithfulness.entailment import (
    DEFAULT_CHECKER,
    EntailmentScorer,
    load_entailment_scorer,
)
from gistmill.faithfulness.evidence import split_evidence
from gistmill.faithfulness.support import SUPPORT_THRESHOLD, split_summary

SUMMAC_MAX_SENTENCES, SUMMAC_MIN_CHARACTERS = 100, 11
"""SummaC's own limits on the document sentences that it reads."""
RESAMPLE_COUNT = 1000


class Item(NamedTuple):
    """One QAGS summary, or a BUMP pair with the faithful summary first."""

    document: str
    summaries: list[str]
    labels: list[bool]


class CachingScorer:
    """Classifies each distinct pair once, since BUMP repeats most sentences."""

    def __init__(self, scorer: EntailmentScorer) -> None:
        self._scorer, self.rows = scorer, {}

    def classify_pairs(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        new_pairs = [pair for pair in pairs if pair not in self.rows]
        self.rows.update(zip(new_pairs, self._scorer.classify_pairs(new_pairs), strict=True))
        return np.array([self.rows[pair] for pair in pairs]).reshape(-1, 2)


def read_qags(path: Path) -> list[Item]:
    """A summary is faithful if most annotators accept each of its sentences."""
    items = []
    for row in map(json.loads, path.read_text().splitlines()):
        sentences = row["summary_sentences"]
        votes = ([vote["response"] == "yes" for vote in s["responses"]] for s in sentences)
        label = all(np.mean(sentence_votes) > 0.5 for sentence_votes in votes)
        items.append(Item(row["article"], ["\n".join(s["sentence"] for s in sentences)], [label]))
    return items


def read_bump(directory: Path) -> list[Item]:
    return [
        Item(row["article"], [row["reference_summary"], row["edited_summary"]], [True, False])
        for task in (1, 2)
        for row in json.loads((directory / f"data/task{task}_dataset.json").read_text())
    ]


def score_with_gistmill(scorer: EntailmentScorer, item: Item) -> list[tuple[float, float]]:
    results = gistmill.check(item.document, item.summaries, checker=scorer)
    return [(result.support, result.mean_support) for result in results]


def score_with_summac(scorer: EntailmentScorer, item: Item) -> list[float]:
    """Average, over the summary's sentences, the top entailment minus the top contradiction."""
    sentences = (sentence.text for sentence in split_evidence(parse_text(item.document)))
    premises = [s for s in sentences if len(s) >= SUMMAC_MIN_CHARACTERS][:SUMMAC_MAX_SENTENCES]
    scorer, scores = CachingScorer(scorer), []
    for summary in item.summaries:
        rows = [
            scorer.classify_pairs([(premise, hypothesis) for premise in premises])
            for hypothesis in split_summary(summary)
        ]
        scores.append(np.mean([row[:, 0].max() - (1 - row.sum(1)).max() for row in rows]))
    return scores


def run_timed(score_item: Callable[[Item], list], items: list[Item]) -> tuple[Floats, float]:
    """Return the scores of `items`, and the CPU seconds per item."""
    start_time = time.process_time()
    scores = np.array(list(map(score_item, items)))
    return scores, (time.process_time() - start_time) / len(items)


def compute_roc_area(labels: Bools, scores: Floats) -> float:
    labels, ranks = labels.ravel(), rankdata(scores.ravel())
    return (ranks[labels].mean() - (labels.sum() + 1) / 2) / (~labels).sum()


def compute_balanced_accuracy(labels: Bools, scores: Floats, threshold: float) -> float:
    return ((scores[labels] >= threshold).mean() + (scores[~labels] < threshold).mean()) / 2


def print_metrics(name: str, items: list[Item], scores: Floats, threshold: float | None) -> None:
    """Print one line. "best" is at the threshold that is optimal for these same `scores`."""
    labels = np.array([item.labels for item in items])
    resamples = np.random.default_rng(0).integers(len(items), size=(RESAMPLE_COUNT, len(items)))
    areas = [compute_roc_area(labels[r], scores[r]) for r in resamples if labels[r].std()]
    low, high = np.percentile(areas, [2.5, 97.5])
    best = max(compute_balanced_accuracy(labels, scores, t) for t in np.unique(scores))
    line = f"  {name:<14} ROC area {compute_roc_area(labels, scores):.3f} ({low:.2f}-{high:.2f})"
    line += f", balanced accuracy {best:.3f} at best"
    if threshold is not None:
        line += f", {compute_balanced_accuracy(labels, scores, threshold):.3f} at {threshold}"
    if scores.shape[1] == 2:
        differences = scores[:, 0] - scores[:, 1]
        line += f", corrupted lower {(differences > 0).mean():.1%}"
        line += f", tied {(differences == 0).mean():.1%}"
    print(line, flush=True)


def print_gistmill_metrics(items: list[Item], scores: Floats) -> None:
    print_metrics("support", items, scores[..., 0], SUPPORT_THRESHOLD)
    print_metrics("mean_support", items, scores[..., 1], None)


def compare_with_summac(name: str, items: list[Item], scorer: EntailmentScorer) -> None:
    scores, seconds = run_timed(partial(score_with_gistmill, scorer), items)
    summac_scores, summac_seconds = run_timed(partial(score_with_summac, scorer), items)
    print(f"{name}, a sample of {len(items)}")
    print_gistmill_metrics(items, scores)
    print_metrics("SummaC", items, summac_scores, None)
    print(
        f"  CPU seconds per item: {seconds:.3f}, SummaC {summac_seconds:.3f}, "
        f"ratio {summac_seconds / seconds:.1f}",
        flush=True,
    )


def compare_with_float32(checker: str, rows: dict[tuple[str, str], Floats], count: int) -> None:
    """Print the quantization error of `count` of the int8 `rows`."""
    from gistmill.faithfulness.nli_checkpoint import load_nli_checkpoint
    from gistmill.faithfulness.nli_transformers import TransformersEntailmentScorer

    scorer = TransformersEntailmentScorer(load_nli_checkpoint(checker), "cpu", "float32")
    pairs = random.Random(0).sample(sorted(rows), count)
    exact = np.concatenate([scorer.score_pairs([pair]) for pair in pairs])
    quantized = np.array([rows[pair][0] for pair in pairs])
    errors, flip_count = abs(exact - quantized), ((exact >= 0.5) != (quantized >= 0.5)).sum()
    print(
        f"int8 against float32 on {count} pairs: mean error {errors.mean():.4f}, "
        f"largest {errors.max():.3f}, {flip_count} on the other side of 0.5"
    )


@click.command(context_settings={"show_default": True})
@click.argument("qags", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("bump", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--checker", default=DEFAULT_CHECKER)
@click.option("--split", type=click.Choice(["test", "tuning"]), default="test")
@click.option("--summac", nargs=3, default=(50, 30, 12), help="The sample size of each data set.")
@click.option("--float32-pairs", default=100, help="The sample size of the quantization error.")
def main(
    qags: Path, bump: Path, checker: str, split: str, summac: tuple[int, ...], float32_pairs: int
) -> None:
    data_sets = {
        "QAGS CNN/DailyMail": read_qags(qags / "data/mturk_cnndm.jsonl"),
        "QAGS XSum": read_qags(qags / "data/mturk_xsum.jsonl"),
        "BUMP": read_bump(bump),
    }
    scorer = load_entailment_scorer(checker, threads=1)
    caching_scorer = CachingScorer(scorer)
    for (name, items), sample_size in zip(data_sets.items(), summac, strict=True):
        is_tuning = split == "tuning"
        items = [i for i in items if (zlib.crc32(i.document.encode()) % 4 == 0) == is_tuning]
        scores, _ = run_timed(partial(score_with_gistmill, caching_scorer), items)
        print(f"{name}, all {len(items)} of the {split} split")
        print_gistmill_metrics(items, scores)
        if sample_size:
            compare_with_summac(name, random.Random(0).sample(items, sample_size), scorer)
    if float32_pairs:
        compare_with_float32(checker, caching_scorer.rows, float32_pairs)


if __name__ == "__main__":
    main()
