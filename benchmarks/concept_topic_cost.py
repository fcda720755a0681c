"""Measure the throughput cost of concepts and topics, on all cores of an idle machine."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path
from statistics import median

import gistmill
from gistmill.corpus.pairs import read_pairs
from timing import measure_documents_per_second, read_pairs_per_second

# The preset, its corpus, the number of training steps and the number of documents to summarize.
TASKS = [("headline", "gigaword", 600, 4000), ("article", "cnndm", 300, 500)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains gigaword/ and cnndm/")
    parser.add_argument("--runs", type=int, default=5, help="of summarizing, for a median")
    args = parser.parse_args()
    print("| Preset | Per second | Neither | Both | Ratio |\n|---|---|--:|--:|--:|")
    for preset, corpus, steps, count in TASKS:
        pairs = read_pairs(args.data / corpus / "valid.jsonl.xz")
        documents = [pair.document for pair in islice(pairs, count)]
        with tempfile.TemporaryDirectory() as directory:
            models = [
                gistmill.train(
                    args.data / corpus / "train.jsonl.xz",
                    Path(directory, str(on)),
                    preset=preset,
                    settings={"concepts.enabled": on, "topics.enabled": on},
                    steps=steps,
                    quiet=True,
                )
                for on in (False, True)
            ]
            runs = [
                [measure_documents_per_second(m, documents) for m in models]
                for _ in range(args.runs)
            ]
            throughputs = {
                "pairs trained": [read_pairs_per_second(model.directory) for model in models],
                "documents summarized": map(median, zip(*runs, strict=True)),
            }
            for name, (off, on) in throughputs.items():
                print(f"| `{preset}` | {name} | {off:,.0f} | {on:,.0f} | {on / off:.0%} |")


if __name__ == "__main__":
    main()
