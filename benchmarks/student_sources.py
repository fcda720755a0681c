"""Fine-tune the student on Gigaword with and without concepts and topics, for equal steps.

Each run takes one core, two at a time, and is saved in WORK, so the same command resumes.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import gistmill
from reinforce_and_adapt import run_in_parallel
from scores import format_rouge, read_rows
from timing import read_validations

VARIANTS = {
    "neither": {"concepts.enabled": False, "topics.enabled": False},
    "concepts": {"topics.enabled": False},
    "topics": {"concepts.enabled": False},
    "both": {},
    "both, with WordNet and k = 5": {"concepts.wordnet": True, "concepts.candidates": 5},
    "both, at 4 times the learning rate": {"learning_rate": 0.002, "pretrained.rate": 0.25},
}
"""The last leaves the rate of the pretrained weights unchanged."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--steps", type=int, default=100)
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    directories = {name: args.work / f"sources-{i}" for i, name in enumerate(VARIANTS)}
    train = partial(gistmill.train, args.data / "gigaword/train.jsonl.xz", steps=args.steps)
    run_in_parallel(*(partial(train, directories[n], settings=s) for n, s in VARIANTS.items()))
    result = gistmill.evaluate(directories, read_rows(args.data, "gigaword/valid")[::4], "gigaword")
    gains = {c.second: c.differences["rouge1"] for c in result.comparisons if c.first == "neither"}
    print("| Sources | Loss | ROUGE | Gain (p) |\n|---|--:|---|--:|")
    for name, directory in directories.items():
        loss = read_validations(directory)[-1]["valid_loss"]
        gain = f"{-gains[name].mean:+.2f} ({gains[name].t_test_p:.3f})" if name in gains else ""
        print(f"| {name} | {loss:.3f} | {format_rouge(result, name)} | {gain} |")


if __name__ == "__main__":
    main()
