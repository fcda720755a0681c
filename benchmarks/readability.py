"""Measure main-content extraction on the test pages of github.com/mozilla/readability.

Recall and precision count word trigrams against each page's expected.html, and are averaged over
pages. A page is misread if either is below 0.8. Sites alternate between the two splits.
"""

import argparse
import re
import subprocess
from collections import Counter
from pathlib import Path
from statistics import mean

import lxml.html

from gistmill.document.formats.html import parse_html

MISREAD_THRESHOLD = 0.8
SPLITS = ("tuning", "held-out")
SCORED_KINDS = {"title", "heading", "paragraph", "list_item", "table_row", "quotation", "turn"}
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
BASELINE_PROGRAM = """
import sys, pathlib
from gistmill.corpus.prose import READERS
for name in sys.argv[1:]:
    sys.stdout.buffer.write(READERS[".html"](pathlib.Path(name), None).encode() + b"\\0")
"""


def split_pages(directory: Path) -> dict[str, list[Path]]:
    """Return the page directories of each split. All pages of a site are in one split."""
    pages = sorted(path.parent for path in directory.glob("*/source.html"))
    sites = sorted({page.name.split("-")[0] for page in pages})
    return {
        split: [page for page in pages if page.name.split("-")[0] in sites[index::2]]
        for index, split in enumerate(SPLITS)
    }


def extract_text(page: Path, all_kinds: bool) -> str:
    document = parse_html((page / "source.html").read_bytes())
    blocks = [block for block in document.blocks if all_kinds or block.kind in SCORED_KINDS]
    return " ".join(map(document.get_block_text, blocks))


def extract_baseline_texts(python: Path, pages: list[Path]) -> list[str]:
    """Return the text of `pages` by gistmill 0.1.0, installed for the interpreter `python`."""
    command = [python, "-I", "-c", BASELINE_PROGRAM, *(page / "source.html" for page in pages)]
    return subprocess.check_output(command, encoding="utf-8").split("\0")[:-1]


def count_trigrams(text: str) -> Counter[tuple[str, ...]]:
    words = WORD.findall(text.lower())
    return Counter(zip(words, words[1:], words[2:], strict=False))


def score_page(page: Path, text: str) -> tuple[float, float]:
    """Return the recall and the precision of `text`."""
    tree = lxml.html.fromstring((page / "expected.html").read_text(encoding="utf-8"))
    expected, actual = count_trigrams(" ".join(tree.itertext())), count_trigrams(text)
    overlap = (expected & actual).total()
    return (
        overlap / expected.total() if expected else 1.0,
        overlap / actual.total() if actual else float(not expected),
    )


def print_scores(label: str, pages: list[Path], texts: list[str], list_misread: bool) -> None:
    scores = {page.name: score_page(page, text) for page, text in zip(pages, texts, strict=True)}
    recall, precision = map(mean, zip(*scores.values(), strict=True))
    misread = {name: score for name, score in scores.items() if min(score) < MISREAD_THRESHOLD}
    print(
        f"{label}: recall {recall:.3f}, precision {precision:.3f}, "
        f"misread {len(misread)} of {len(pages)}"
    )
    if list_misread:
        for name, (recall, precision) in misread.items():
            print(f"  {name}: recall {recall:.2f}, precision {precision:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="test/test-pages of the repository")
    parser.add_argument("--split", choices=SPLITS, help="default: both")
    parser.add_argument("--baseline-python", type=Path, help="an interpreter with gistmill 0.1.0")
    parser.add_argument("--all-kinds", action="store_true", help="also score code, captions, etc.")
    parser.add_argument("--list-misread", action="store_true")
    args = parser.parse_args()
    for split, pages in split_pages(args.directory).items():
        if not pages:
            parser.error(f"{args.directory} has no */source.html for the {split} split")
        if args.split in (None, split):
            if args.baseline_python:
                texts = extract_baseline_texts(args.baseline_python, pages)
                print_scores(f"{split}, 0.1.0", pages, texts, args.list_misread)
            texts = [extract_text(page, args.all_kinds) for page in pages]
            print_scores(f"{split}, current", pages, texts, args.list_misread)


if __name__ == "__main__":
    main()
