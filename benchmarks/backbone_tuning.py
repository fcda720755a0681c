"""Compare fine-tuning methods for one pretrained backbone, with equal training time."""

import argparse
from pathlib import Path

import gistmill
from scores import format_rouge, read_rows, sample_rows, summarize_split
from timing import read_validations

NO_SOURCES = {"copy": False, "concepts.enabled": False, "topics.enabled": False}
METHODS: dict[str, dict[str, object]] = {
    "plain": NO_SOURCES | {"pretrained.tune": "everything"},
    "everything": {"pretrained.tune": "everything"},
    "plain-adapters": NO_SOURCES | {"pretrained.tune": "adapters"},
    "adapters": {"pretrained.tune": "adapters"},
    "sources": {"pretrained.tune": "sources"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--corpus", default="gigaword")
    parser.add_argument("--backbone", default="google-t5/t5-small")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--batch", type=int)
    parser.add_argument("--splits", nargs="+", default=["gigaword/valid"], help="to score")
    parser.add_argument("--rows", type=int, default=2000, help="the maximum per split")
    args = parser.parse_args()
    batch = {"batch_size": args.batch} if args.batch else {}
    for method in args.methods:
        gistmill.train(
            args.data / args.corpus / "train.jsonl.xz",
            args.work / method,
            backbone=args.backbone,
            settings=METHODS[method] | batch,
            minutes=args.minutes,
            quiet=True,
        )
        print(method, read_validations(args.work / method)[-1], flush=True)
    for split in args.splits:
        rows = sample_rows(read_rows(args.data, split), args.rows)
        systems = {
            method: summarize_split(args.work / method, rows, split) for method in args.methods
        }
        evaluation = gistmill.evaluate(systems, rows, split.partition("/")[0])
        gains = {b: d["rouge1"] for a, b, d in evaluation.comparisons if a == args.methods[0]}
        for method in args.methods:
            gain = (
                f"{-gains[method].mean:+.2f} ({gains[method].t_test_p:.3f})"
                if method in gains
                else ""
            )
            rouge = format_rouge(evaluation, method)
            print(f"| {split}, {len(rows):,} rows | {method} | {rouge} | {gain} |")


if __name__ == "__main__":
    main()
