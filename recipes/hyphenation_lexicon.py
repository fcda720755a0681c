"""Build the lexicon that undoes hyphenation, from the training splits of five corpora."""

import argparse
import json
import lzma
import re
from collections import Counter
from itertools import islice, pairwise
from pathlib import Path

from gistmill.document.hyphenation import LEXICON_PATH

ROW_COUNTS = {
    "arxiv": 15_000,
    "cnndm": 12_000,
    "congress_press": 13_000,
    "us_bills": 1_000,
    "wikinews": 13_000,
}
MIN_DOCUMENT_FREQUENCY = 3
MIN_COMPOUND_COUNT = 25
"""Distinct compounds that a word must start or end to be listed as a productive part."""
WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")


def count_document_frequencies(data_directory: Path) -> Counter[str]:
    """Count the documents that contain each word and each pair of words joined by a hyphen."""
    frequencies: Counter[str] = Counter()
    for corpus, row_count in ROW_COUNTS.items():
        with lzma.open(data_directory / corpus / "train.jsonl.xz", "rt", encoding="utf-8") as file:
            for row in islice(file, row_count):
                words = set(WORD.findall(json.loads(row)["document"].lower()))
                compounds = {word for word in words if "-" in word}
                pairs = {"-".join(pair) for word in compounds for pair in pairwise(word.split("-"))}
                frequencies.update(words - compounds | pairs)
    return frequencies


def select_entries(frequencies: Counter[str]) -> set[str]:
    """Keep the more frequent spelling of each word, and the productive parts of compounds."""
    compounds = {
        word
        for word, frequency in frequencies.items()
        if "-" in word and frequency > frequencies[word.replace("-", "")]
    }
    words = {word for word in frequencies if "-" not in word}
    entries = {word for word in words | compounds if frequencies[word] >= MIN_DOCUMENT_FREQUENCY}
    part_counts = Counter(
        part
        for head, tail in (compound.split("-") for compound in compounds)
        for part in (f"{head}-", f"-{tail}")
    )
    return entries | {part for part, count in part_counts.items() if count >= MIN_COMPOUND_COUNT}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help=f"holds {', '.join(ROW_COUNTS)}")
    entries = select_entries(count_document_frequencies(parser.parse_args().data_directory))
    LEXICON_PATH.write_bytes(lzma.compress("\n".join(sorted(entries)).encode()))
    print(f"{len(entries):,} entries, {LEXICON_PATH.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
