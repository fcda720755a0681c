"""Small stand-ins for the files and directories that the manual's examples name."""

import re
import shutil
from functools import partial
from pathlib import Path

import pandas as pd

from support.doc_examples import ROOT
from support.pdf_builder import build_pdf, stack_lines, wrap_text
from support.synthetic import generate_copy_pairs

PAIRS = generate_copy_pairs(4)
TEXT = " ".join((ROOT / "examples/leads.txt").read_text().splitlines()) + " Its pricing is fixed."
_PATH = re.compile(r"""(?<![^\s"'=@])\w[\w/-]*(?:(?:\.[a-z]+)+|/)(?![^\s"'])""")


def _build_table(path):
    """Each file has its own summaries, so that one can be scored against another."""
    pairs = generate_copy_pairs(len(PAIRS), seed=1) if "valid" in path.stem else PAIRS
    rows = [(document, document, f"{summary} In {path.stem}.") for document, summary in pairs]
    return pd.DataFrame(rows, columns=["document", "Report", "summary"])


def _copy_fixture(name):
    return partial(shutil.copy, ROOT / "tests/fixtures/documents" / name)


_WRITERS = {
    ".jsonl": lambda path: _build_table(path).to_json(path, orient="records", lines=True),
    ".csv": lambda path: _build_table(path).to_csv(path, index=False),
    ".xlsx": lambda path: _build_table(path).to_excel(path, index=False),
    ".parquet": lambda path: _build_table(path).to_parquet(path),
    # A line per row of a table, so that it can also be a system's summaries.
    ".txt": lambda path: path.write_text("".join(f"{document}\n" for document, _ in PAIRS)),
    ".md": lambda path: path.write_text(f"# First\n\n{TEXT}\n\n# Second\n\n{PAIRS[0][0]}\n"),
    ".pdf": lambda path: path.write_bytes(build_pdf([stack_lines(wrap_text(TEXT))])),
    ".docx": _copy_fixture("struck.docx"),
    ".eml": _copy_fixture("email-eml.eml"),
    ".html": _copy_fixture("caption.html"),
    ".srt": _copy_fixture("subtitles-srt.srt"),
    ".vtt": _copy_fixture("subtitles-vtt.vtt"),
}


def write_input_files(code):
    """Write each document, table or `directory/` that `code` names into the working directory."""
    for name in _PATH.findall(code):
        path = Path(name, "report.txt") if name.endswith("/") else Path(name)
        if not path.exists() and (write_file := _WRITERS.get(path.suffixes[0])):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path)
