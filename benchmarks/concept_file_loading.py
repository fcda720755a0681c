"""Measure the time and memory of loading a large concept file.

The file is synthetic. As in the Microsoft Concept Graph, names follow Zipf's law, and many have
several words. Its rows are unsorted, which is the harder case.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from gistmill.knowledge.concept_file import read_concept_file

BLOCK_ROWS = 1_000_000
LETTERS = str.maketrans("0123456789", "abcdefghij")


def format_name(number: int, is_multiword: bool) -> str:
    return f"{'some ' * is_multiword}w{number}".translate(LETTERS)


def write_concept_file(path: Path, row_count: int) -> None:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for start in range(0, row_count, BLOCK_ROWS):
            size = min(BLOCK_ROWS, row_count - start)
            concepts, instances = (maximum ** rng.random(size) for maximum in (5e6, 12e6))
            columns = concepts.astype(int), instances.astype(int), rng.zipf(2, size)
            file.writelines(
                f"{format_name(concept, concept % 4 > 0)}\t"
                f"{format_name(instance, instance % 2)}\t{count}\n"
                for concept, instance, count in zip(*(c.tolist() for c in columns), strict=True)
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "graph.tsv")
        with ProcessPoolExecutor(1) as pool:  # so that its memory doesn't count
            pool.submit(write_concept_file, path, args.rows).result()
        vocabulary = {format_name(number, False) for number in range(60_000)}
        start_time = time.perf_counter()
        table = read_concept_file(path, vocabulary, 3)
    seconds = time.perf_counter() - start_time
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{args.rows:,} rows, {len(table.words):,} words kept: {seconds:.0f} s, {peak:.2f} GB")


if __name__ == "__main__":
    main()
