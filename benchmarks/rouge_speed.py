"""Compare the speed of ROUGE with stemming with that of `rouge-score` and `rouge-score-rs`.

Each timing is a new process that scores every pair once, so every stem cache starts empty.
Imports and reading the files are not timed. `rouge-score-rs` uses its batch call, on all cores.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import gistmill
from gistmill.corpus.pairs import read_pairs
from gistmill.corpus.summaries import read_summaries
from gistmill.metrics.lead import Lead
from timing import measure_seconds

SYSTEMS = ["rouge-score", "rouge-score-rs", "gistmill", "gistmill, no protocol"]


def create_scorer(system: str, lcs: str) -> Callable[[list[str], list[str]], object]:
    if system.startswith("gistmill"):
        protocol = "cnndm" if system == "gistmill" else None
        return partial(gistmill.rouge, protocol=protocol)  # the attribute imports its module
    if system == "rouge-score":
        from rouge_score.rouge_scorer import RougeScorer
    else:
        from rouge_score_rs.rouge_scorer import RougeScorer
    baseline = RougeScorer(["rouge1", "rouge2", lcs], use_stemmer=True)
    if hasattr(baseline, "score_batch"):
        return lambda summaries, references: baseline.score_batch(references, summaries)
    return lambda summaries, references: list(
        map(baseline.score, references, summaries, strict=True)
    )


def measure_scorer(system: str, lcs: str, summaries: list[str], references: list[str]) -> float:
    return measure_seconds(create_scorer(system, lcs), summaries, references)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains gigaword/, and cnndm/ with its outputs/")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    args = parser.parse_args()
    headlines = list(read_pairs(args.data / "gigaword/train.jsonl.xz"))
    cnndm = ("outputs/see2017_pointer_gen_cov.jsonl.xz", "test.jsonl.xz")
    tasks = {
        "headlines": (
            "rougeL",
            [Lead(8, "words").summarize(pair.document) for pair in headlines],
            [pair.summary for pair in headlines],
        ),
        "highlights": (
            "rougeLsum",
            *(read_summaries(args.data / "cnndm" / name).get_single_texts()[::4] for name in cnndm),
        ),
    }
    baseline = args.systems[0]
    print(f"| Task | Scorer | Pairs per second | Against `{baseline}` |\n|---|---|--:|--:|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, task in tasks.items():
            runs = [
                {s: pool.submit(measure_scorer, s, *task).result() for s in args.systems}
                for _ in range(args.runs)
            ]
            throughputs = {s: len(task[1]) / median(run[s] for run in runs) for s in args.systems}
            for system, throughput in throughputs.items():
                cells = f"{system} | {throughput:,.0f} | {throughput / throughputs[baseline]:.2f}×"
                print(f"| {len(task[1]):,} {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
