"""CPU time of `parse_pdf` on generated PDFs with dense two-column pages, drawn row by row."""

import argparse
import random
import sys
import time
from io import BytesIO
from pathlib import Path

from gistmill.document.formats.pdf import parse_pdf

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.pdf_builder import BRIDGE, FERRY, SHOPS, Text, build_pdf, stack_lines, wrap_text

LINES_PER_COLUMN = 54
WORDS = f"{BRIDGE} {FERRY} {SHOPS}".lower().replace(".", "").split()


def generate_page(page_number: int) -> list[Text]:
    """Return about 1,000 words, with a running head and `page_number`."""
    generator, lines = random.Random(page_number), []
    while len(lines) < 2 * LINES_PER_COLUMN:
        lines += wrap_text(" ".join(generator.choices(WORDS, k=80)).capitalize() + ".", 54)
    left = stack_lines(lines[:LINES_PER_COLUMN], 60, 80, 9, 1.3)
    right = stack_lines(lines[LINES_PER_COLUMN : 2 * LINES_PER_COLUMN], 320, 80, 9, 1.3)
    body = sorted(left + right, key=lambda text: text.y)
    return [Text("Works Department", 60, 40, 8), *body, Text(str(page_number), 300, 760, 8)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs="+", default=[10, 100, 1000])
    args = parser.parse_args()
    parse_pdf(BytesIO(build_pdf([generate_page(1)])))  # Loads PDFium and its fonts.
    print("| Pages | Words | CPU seconds | Milliseconds per page |\n|--:|--:|--:|--:|")
    for page_count in args.pages:
        file = BytesIO(build_pdf([generate_page(index + 1) for index in range(page_count)]))
        start_time = time.process_time()
        document = parse_pdf(file)
        seconds = time.process_time() - start_time
        word_count, milliseconds = len(document.text.split()), 1000 * seconds / page_count
        print(f"| {page_count:,} | {word_count:,} | {seconds:.2f} | {milliseconds:.1f} |")


if __name__ == "__main__":
    main()
