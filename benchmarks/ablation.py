"""Train the model with and without each component, for equal steps, and print the tables.

DATA contains the directories gigaword, duc2004, cnndm and wikihow. Each run trains on one core, all
cores in parallel, and is saved in WORK, so the same command resumes.
"""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

import gistmill
from gistmill.corpus.pairs import Example, read_examples
from gistmill.metrics.protocols import choose_protocol
from gistmill.metrics.rouge import Score
from gistmill.metrics.significance import compute_significance, resample_means
from gistmill.metrics.text_statistics import DocumentIndex, StatisticsAccumulator
from gistmill.storage.atomic import write_json
from timing import read_validations

BASELINE = "pointer"
CONCEPTS: dict[str, object] = {"concepts.enabled": True}
TOPICS: dict[str, object] = {"topics.enabled": True}
MAIN_VARIANTS: dict[str, dict[str, object]] = {
    "seq2seq": {"copy": False},
    BASELINE: {},
    "+ coverage": {"coverage": True},
    "+ concepts": CONCEPTS,
    "+ topics": TOPICS,
    "+ topics, coverage": TOPICS | {"coverage": True},
    "+ both": CONCEPTS | TOPICS,
}
ALL_VARIANTS = MAIN_VARIANTS | {
    "+ concepts, WordNet": CONCEPTS | {"concepts.wordnet": True, "concepts.learned": False},
    **{f"+ concepts, k = {k}": CONCEPTS | {"concepts.candidates": k} for k in (1, 2, 4, 5)},
    **{f"+ concepts, {s}": CONCEPTS | {"concepts.selection": s} for s in ("argmax", "random")},
    "+ topics, the paper's form": TOPICS | {"topics.in_context": False, "topics.blend": False},
}
BASELINE_SETTINGS = {"concepts.enabled": False, "topics.enabled": False, "patience": 1000}
MAX_VALIDATION_ROWS = 4000


class Study(NamedTuple):
    preset: str
    steps: int
    seed_count: int
    variants: dict[str, dict[str, object]]
    tests: list[str]


STUDIES = {
    "gigaword": Study("headline", 2000, 3, ALL_VARIANTS, ["gigaword", "duc2004"]),
    "wikihow": Study("article", 1500, 1, MAIN_VARIANTS, ["wikihow"]),
    "cnndm": Study("article", 1500, 1, MAIN_VARIANTS, ["cnndm"]),
}


class Run(NamedTuple):
    data: Path
    work: Path
    corpus: str
    variant: str
    seed: int

    @property
    def directory(self) -> Path:
        name = "-".join("".join(c if c.isalnum() else " " for c in self.variant).split())
        return self.work / self.corpus / f"{name}-{self.seed}"

    @property
    def summaries_path(self) -> Path:
        return self.directory.with_suffix(".json")


def read_split(data: Path, split: str) -> list[Example]:
    """Return the examples of `split`. Of `cnndm/test`, return every fifth."""
    rows = read_examples(data / f"{split}.jsonl.xz")
    if split.endswith("valid"):
        return list(islice(rows, MAX_VALIDATION_ROWS))
    return list(rows)[:: 5 if split.startswith("cnndm") else 1]


def list_splits(corpus: str) -> list[str]:
    return [f"{corpus}/valid", *(f"{test}/test" for test in STUDIES[corpus].tests)]


def train_and_summarize(run: Run) -> None:
    study = STUDIES[run.corpus]
    gistmill.train(
        run.data / run.corpus / "train.jsonl.xz",
        run.directory,
        preset=study.preset,
        settings=BASELINE_SETTINGS | study.variants[run.variant],
        steps=study.steps,
        seed=run.seed,
        quiet=True,
    )
    model, summaries = gistmill.load(run.directory, threads=1), {}
    for split in list_splits(run.corpus):
        documents = (example.document for example in read_split(run.data, split))
        summaries[split] = [
            summary.text for summary in model.summarize_many(documents, truncate=True)
        ]
    write_json(run.summaries_path, summaries)


def read_validation_loss(run: Run) -> float:
    return float(min(event["valid_loss"] for event in read_validations(run.directory)))


def print_table(split: str, pairs: list[Example], runs: dict[str, list[Run]]) -> None:
    """Print means over seeds. The t-test is on each document's mean score over seeds."""
    protocol = choose_protocol(split.partition("/")[0])
    references = [pair.summaries for pair in pairs]
    sources = [DocumentIndex(p.document) for p in pairs]
    scores, statistics = {}, {}
    for variant, seeds in runs.items():
        summaries = [json.loads(run.summaries_path.read_text())[split] for run in seeds]
        per_seed = [gistmill.rouge(texts, references, protocol.name).each for texts in summaries]
        scores[variant] = np.array(per_seed)[..., Score._fields.index(protocol.measure)]
        accumulator = StatisticsAccumulator()
        for texts in summaries:
            for text, source in zip(texts, sources, strict=True):
                accumulator.add(text, source)
        statistics[variant] = accumulator.compute()
    print(f"\n{split}: {len(pairs):,} documents, {protocol.measure}\n")
    print(
        "| Model | Loss | ROUGE-1 / 2 / L | Range over seeds | Gain | p | Novel 1 / 2 / 3-grams |"
    )
    print("|---|--:|---|--:|--:|--:|---|")
    for variant, values in scores.items():
        gains = (values - scores[BASELINE])[..., 0].mean(0)
        difference = compute_significance(gains, resample_means(gains, 0))
        novel = statistics[variant]
        cells = [
            variant,
            f"{np.mean([read_validation_loss(run) for run in runs[variant]]):.3f}",
            " / ".join(f"{mean:.2f}" for mean in values.mean((0, 1))),
            f"{np.ptp(values[..., 0].mean(1)):.2f}" * (len(values) > 1),
            f"{difference.mean:+.2f}" * (variant != BASELINE),
            f"{difference.t_test_p:.3f}" * (variant != BASELINE),
            " / ".join(f"{percentage:.1f}" for percentage in novel[:3]),
        ]
        print("|", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--corpora", nargs="+", choices=STUDIES, default=list(STUDIES))
    args = parser.parse_args()
    runs = {
        corpus: {
            variant: [
                Run(args.data, args.work, corpus, variant, s)
                for s in range(STUDIES[corpus].seed_count)
            ]
            for variant in STUDIES[corpus].variants
        }
        for corpus in args.corpora
    }
    all_runs = [run for rows in runs.values() for seeds in rows.values() for run in seeds]
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        list(
            pool.map(
                train_and_summarize, [run for run in all_runs if not run.summaries_path.exists()]
            )
        )
    for corpus, rows in runs.items():
        for split in list_splits(corpus):
            print_table(split, read_split(args.data, split), rows)


if __name__ == "__main__":
    main()
