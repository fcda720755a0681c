"""Build, read and convert small table files."""

import csv
import io
import json

import openpyxl
from click.testing import CliRunner

from gistmill.cli.app import app
from gistmill.corpus.documents import read_documents, read_parsed_documents
from gistmill.corpus.pairs import read_pairs
from gistmill.corpus.writers import write_table

DOCUMENTS = [
    "Norway's government announced on Monday that it will ban the sale of new diesel ferries from "
    "2030, in an effort to cut pollution in the country's fjords.",
    "A powerful storm knocked out power to more than 200,000 homes in northern Spain on Friday, "
    "and forced airlines to cancel dozens of flights.",
    "Scientists have discovered a new species of frog in the mountains of Peru, according to a "
    "study published on Wednesday.",
]
PAIRS = [('Één dag; "two", three.\nFour', "Dag"), ("Plain text", "1984"), ("x" * 200_000, "Big")]
ROWS = [{"document": document, "summary": summary} for document, summary in PAIRS]


def write_file(directory, name, content):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory / name


def format_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def format_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def build_workbook(**sheets):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(file)
    return file.getvalue()


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def read_text_pairs(source):
    return [pair[:2] for pair in read_pairs(source)]


def convert_table(source, output_path, summary="S"):
    """Write the rows of `source` to `output_path` with the same `summary` added to each."""
    rows = ((record.row, {"summary": summary}) for record in read_documents(source))
    with output_path.open("wb") as file:
        write_table(rows, file, output_path.suffix)
    return output_path


def invoke_cli(*arguments):
    """Run the command in this process. A `GistmillError` propagates."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def read_texts(source):
    return (document.text for document in read_parsed_documents(source))
