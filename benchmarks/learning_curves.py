"""Learning curves: from scratch, from a bundled model and over a backbone, by number of pairs.

Each run ends when the validation loss stops improving, or at the time limit.
"""

import argparse
from itertools import islice, product
from pathlib import Path
from typing import Any

import gistmill
from gistmill.corpus.pairs import read_pairs
from scores import format_rouge, read_rows, sample_rows, summarize_split
from timing import read_validations

BUNDLED = {"gigaword": "headline-fast", "wikihow": "article-fast"}
INITIALIZATIONS = ["scratch", "bundled", "backbone"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--corpora", nargs="+", choices=BUNDLED, default=list(BUNDLED))
    parser.add_argument("--pairs", nargs="+", type=int, default=[200, 2000, 20_000])
    parser.add_argument(
        "--initializations", nargs="+", choices=INITIALIZATIONS, default=INITIALIZATIONS
    )
    parser.add_argument("--backbone", default="google-t5/t5-small")
    parser.add_argument("--minutes", type=float, default=4)
    args = parser.parse_args()
    for corpus, count, initialization in product(args.corpora, args.pairs, args.initializations):
        pairs = islice(read_pairs(args.data / corpus / "train.jsonl.xz"), count)
        starts: dict[str, dict[str, Any]] = {
            "scratch": {"preset": BUNDLED[corpus].removesuffix("-fast")},
            "bundled": {"start_from": BUNDLED[corpus], "settings": {"guard": "splices"}},
            "backbone": {"backbone": args.backbone},
        }
        output_directory, split = args.work / f"{corpus}-{count}-{initialization}", f"{corpus}/test"
        training_pairs = [pair[:2] for pair in pairs]
        gistmill.train(
            training_pairs,
            output_directory,
            **starts[initialization],
            minutes=args.minutes,
            quiet=True,
        )
        rows = sample_rows(read_rows(args.data, split), 500)
        evaluation = gistmill.evaluate(
            {initialization: summarize_split(output_directory, rows, split)}, rows, corpus
        )
        last = read_validations(output_directory)[-1]
        cost = f"{last['seconds']:.0f} s, {last['pairs']:,} pairs"
        rouge = format_rouge(evaluation, initialization)
        print(f"| {corpus} | {count:,} | {initialization} | {rouge} | {cost} |", flush=True)


if __name__ == "__main__":
    main()
