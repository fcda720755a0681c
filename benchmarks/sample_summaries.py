"""Sample 100 raw documents for error analysis, or print systems' summaries of them blind.

Without SUMMARIES it prints the documents as JSON Lines, for `gistmill summarize --jsonl`. With
those outputs it prints each document's summaries in a random order, which it writes to `--key`.
"""

import argparse
import json
import random
from pathlib import Path

from gistmill.corpus.pairs import read_pairs

ROW_COUNTS = {"wikinews": 35, "reuters": 30, "rss2023": 10, "congress_press": 15, "arxiv": 10}


def sample_documents(data: Path, split: str, seed: int) -> list[str]:
    rng, documents = random.Random(seed), []
    for corpus, count in ROW_COUNTS.items():
        texts = [pair.document for pair in read_pairs(data / corpus / f"{split}.jsonl.xz")]
        documents += rng.sample(texts, count)
    return documents


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("summaries", type=Path, nargs="*", metavar="SUMMARIES")
    parser.add_argument("--split", default="test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--key", type=Path, default=Path("key.json"))
    args = parser.parse_args()
    documents = sample_documents(args.data, args.split, args.seed)
    if not args.summaries:
        print(*(json.dumps({"document": document}) for document in documents), sep="\n")
        return
    systems = {str(path): path.read_text("utf-8").splitlines() for path in args.summaries}
    orders = [random.sample(list(systems), len(systems)) for _ in documents]
    args.key.write_text(json.dumps(orders))
    for index, (document, order) in enumerate(zip(documents, orders, strict=True)):
        print(f"\n{index}. {' '.join(document.split())}")
        for label, name in zip("ABCDEFGH", order, strict=False):
            summary = json.loads(systems[name][index])["summary"]
            print(f"  {label}: {' | '.join(summary.splitlines())}")


if __name__ == "__main__":
    main()
