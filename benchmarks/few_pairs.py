"""Train on 500 pairs of MTS-Dialog within ten minutes, and score the first test set."""

import argparse
import csv
import random
from pathlib import Path

import gistmill
from scores import format_rouge

PAIR_COUNT = 500


def read_dialogues(path: Path) -> list[tuple[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return [(row["dialogue"], row["section_text"]) for row in csv.DictReader(file)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mts_dialog", type=Path, help="Main-Dataset of abachaa/MTS-Dialog")
    parser.add_argument("out", type=Path)
    parser.add_argument("--from", dest="start_from", help="by default, as for `gistmill train`")
    parser.add_argument("--steps", type=int, help="in place of ten minutes")
    args = parser.parse_args()
    pairs = read_dialogues(args.mts_dialog / "MTS-Dialog-TrainingSet.csv")
    pairs = random.Random(0).sample(pairs, PAIR_COUNT)
    budget = {"steps": args.steps} if args.steps else {"minutes": 10}
    model = gistmill.train(pairs, args.out, start_from=args.start_from, **budget)
    test = read_dialogues(args.mts_dialog / "MTS-Dialog-TestSet-1-MEDIQA-Chat-2023.csv")
    evaluation = gistmill.evaluate({"model": model}, test)
    for name in evaluation.systems:
        print(f"{name}: {format_rouge(evaluation, name)}")


if __name__ == "__main__":
    main()
