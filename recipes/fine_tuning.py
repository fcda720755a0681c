"""Fine-tune the student on Gigaword or WikiHow. DATA contains a directory per corpus."""

import argparse
from pathlib import Path

import gistmill

SETTINGS = {
    "gigaword": {"invent_names": True, "shortlist": 8000},
    "wikihow": {"shortlist": 5000, "source_words": 320},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=SETTINGS)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=12)
    args = parser.parse_args()
    pairs = args.data / args.corpus / "train.jsonl.xz"
    gistmill.train(pairs, args.out, settings=SETTINGS[args.corpus], minutes=args.minutes)


if __name__ == "__main__":
    main()
