"""Write the same documents in each input format. A table or a mailbox has one per record."""

import csv
import html
import sys
from collections.abc import Callable
from email.message import EmailMessage
from itertools import batched
from pathlib import Path
from textwrap import wrap

import docx
import pyarrow
import pyarrow.parquet
import xlsxwriter

from timing import write_documents

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.pdf_builder import build_pdf, stack_lines

LINES_PER_PAGE = 48


def write_text(path: Path, texts: list[str]) -> None:
    path.write_text("\n\n".join(texts))


def write_markdown(path: Path, texts: list[str]) -> None:
    path.write_text("".join(f"# Part {n}\n\n{text}\n\n" for n, text in enumerate(texts, 1)))


def write_html(path: Path, texts: list[str]) -> None:
    body = "".join(f"<p>{html.escape(text)}</p>" for text in texts)
    path.write_text(f"<!doctype html><html><body><article>{body}</article></body></html>")


def write_docx(path: Path, texts: list[str]) -> None:
    document = docx.Document()
    for text in texts:
        document.add_paragraph(" ".join(text.split()))
    document.save(str(path))


def write_pdf(path: Path, texts: list[str]) -> None:
    lines = [line for text in texts for line in wrap(text.encode("ascii", "ignore").decode(), 90)]
    pages = batched(lines, LINES_PER_PAGE, strict=False)
    path.write_bytes(build_pdf([stack_lines(page) for page in pages]))


def write_subtitles(path: Path, texts: list[str]) -> None:
    def format_time(seconds: int) -> str:
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},000"

    cues = (
        f"{n}\n{format_time(3 * n)} --> {format_time(3 * n + 3)}\n{line}\n\n"
        for n, line in enumerate(wrap(" ".join(texts), 60), 1)
    )
    path.write_text("".join(cues))


def write_mailbox(path: Path, texts: list[str]) -> None:
    with path.open("wb") as file:
        for text in texts:
            message = EmailMessage()
            message["From"], message["Subject"] = "sender@example.com", "Instructions"
            message.set_content(text)
            file.write(message.as_bytes(unixfrom=True) + b"\n")


def write_csv(path: Path, texts: list[str]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([text] for text in ["document", *texts])


def write_xlsx(path: Path, texts: list[str]) -> None:
    with xlsxwriter.Workbook(path) as workbook:
        workbook.add_worksheet().write_column(0, 0, ["document", *texts])


def write_parquet(path: Path, texts: list[str]) -> None:
    pyarrow.parquet.write_table(pyarrow.table({"document": texts}), path)


WRITERS: dict[str, Callable[[Path, list[str]], object]] = {
    "txt": write_text,
    "md": write_markdown,
    "html": write_html,
    "docx": write_docx,
    "pdf": write_pdf,
    "srt": write_subtitles,
    "mbox": write_mailbox,
    "jsonl": write_documents,
    "csv": write_csv,
    "xlsx": write_xlsx,
    "parquet": write_parquet,
}
