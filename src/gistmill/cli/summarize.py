"""`gistmill summarize`."""

import logging
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from click import argument, command, option

from gistmill.cli import options
from gistmill.cli.options import PATH, create_flag
from gistmill.cli.output import open_output
from gistmill.cli.stdin_batching import batch_until_idle
from gistmill.config.generation import GenerationOptions
from gistmill.corpus.documents import get_parsed_document, get_record_label, read_documents
from gistmill.corpus.files import STDIN, get_extension, is_compressed
from gistmill.corpus.json_files import encode_json
from gistmill.corpus.reader import JSON_EXTENSIONS, TABLE_EXTENSIONS, Input, Record
from gistmill.corpus.rows import Row
from gistmill.corpus.writers import OUTPUT_EXTENSIONS, write_table
from gistmill.document.combination import combine_documents
from gistmill.document.document import Document
from gistmill.errors import GistmillError
from gistmill.inference.model import Model, load
from gistmill.inference.summary import EMPTY_REASONS, DocumentSummary, Summary

logger = logging.getLogger(__name__)

_MAX_LOGGED_ERRORS = 20
_MAX_LEADING_ERRORS = 1000
_UNSUPPORTED_OUTPUT_EXTENSIONS = (".xls", ".xlsm", ".ods", ".pdf", ".docx")
_MARKDOWN_EXTENSIONS = (".md", ".markdown")


class _Result(NamedTuple):
    record: Record
    summary: Summary

    def to_explained(self) -> DocumentSummary:
        return DocumentSummary(get_record_label(self.record), self.summary.document, self.summary)

    def build_fields(self, is_detailed: bool, explain: bool) -> dict[str, object]:
        """Return the fields to add to a row: the summary text or, if `is_detailed`, all of them."""
        fields = self.summary.as_dict(explain) if is_detailed else {"summary": self.summary.text}
        return fields | ({"error": str(self.record.error)} if self.record.error else {})


class _Diagnostics:
    """Logs row errors as they occur, and each category of warning once, with its count."""

    def __init__(self, error_effect: str) -> None:
        self._error_effect = error_effect
        self._first_warnings: dict[str, str] = {}
        self._warning_counts = Counter[str]()
        self.error_count = 0

    def add_record(self, record: Record) -> None:
        if record.error is not None:
            self.error_count += 1
            if self.error_count <= _MAX_LOGGED_ERRORS:
                logger.error("%s", record.error)

    def add_result(self, record: Record, summary: Summary) -> None:
        self.add_record(record)
        name = get_record_label(record)
        name = name if isinstance(name, str) else f"document {name}"
        if summary.read < 1:
            message = f"{name} is long: the summary rests on {summary.read:.0%} of it"
            self._add_warning("length", message)
        if summary.foreign:
            message = f"{name} doesn't look like the language of this model"
            self._add_warning("language", f"{message}, so whole sentences are selected")
        if reason := EMPTY_REASONS.get(summary.ending):
            self._add_warning(summary.ending, f"The summary of {name} is empty: {reason}")

    def _add_warning(self, category: str, message: str) -> None:
        self._first_warnings.setdefault(category, message)
        self._warning_counts[category] += 1

    def log_warnings(self) -> None:
        for category, message in self._first_warnings.items():
            other_count = self._warning_counts[category] - 1
            logger.warning(
                message + f". The same goes for {other_count:,} more" * bool(other_count)
            )
        if self.error_count:
            logger.warning(f"{self.error_count:,} could not be read, and {self._error_effect}")


def _require_valid_record(records: Iterator[Record]) -> Iterator[Record]:
    """Return `records`, or raise the first error if all the leading records are invalid."""
    leading_records: list[Record] = []
    for record in islice(records, _MAX_LEADING_ERRORS):
        leading_records.append(record)
        if record.error is None and not record.row.is_placeholder:
            return chain(leading_records, records)
    if error := next((record.error for record in leading_records if record.error), None):
        raise error
    return chain(leading_records, records)


def _summarize_records(
    model: Model, source: Input, generation_options: dict[str, Any], diagnostics: _Diagnostics
) -> Iterator[_Result]:
    records = _require_valid_record(read_documents(source, keep_empty_tables=True))
    pending_records: deque[Record] = deque()

    def iter_documents(batch: Iterable[Record]) -> Iterator[Document]:
        for record in batch:
            pending_records.append(record)
            yield get_parsed_document(record)

    for batch in batch_until_idle(records) if source.lines and STDIN in source.data else [records]:
        for summary in model.summarize_many(iter_documents(batch), **generation_options):
            diagnostics.add_result(pending_records[0], summary)
            yield _Result(pending_records.popleft(), summary)


def _combine_records(
    model: Model, source: Input, generation_options: dict[str, Any], diagnostics: _Diagnostics
) -> Iterator[_Result]:
    """Yield one result for all the records of `source`."""

    def iter_documents() -> Iterator[Document]:
        for record in _require_valid_record(read_documents(source)):
            diagnostics.add_record(record)
            document = get_parsed_document(record)
            yield replace(document, name=document.name or str(get_record_label(record)))

    combined = combine_documents(iter_documents())
    [summary] = model.summarize_many([combined], **generation_options)
    record = Record(None, "all inputs", summary.document, [], "", Row(1, {}), parsed=combined)
    diagnostics.add_result(record, summary)
    yield _Result(record, summary)


def _write_markdown(results: Iterable[_Result], file: BinaryIO, has_titles: bool) -> None:
    from gistmill.reports.citations import render_markdown

    summaries = (r.to_explained() for r in results if not r.record.row.is_placeholder)
    for text in render_markdown(summaries, has_titles):
        file.write(text.encode(errors="replace"))


def _create_explanation_formatter(model: Model, file: BinaryIO) -> Callable[[_Result], str]:
    from rich.console import Console

    from gistmill.reports.explanation import render_explanation_text

    console = Console(force_terminal=None if file is sys.stdout.buffer else False, soft_wrap=True)

    def format_explanation(result: _Result) -> str:
        with console.capture() as capture:
            console.print(render_explanation_text(result.to_explained(), model), end="")
        return capture.get()

    return format_explanation


def _tee_to_html(results: Iterator[_Result], model: Model, file: BinaryIO) -> Iterator[_Result]:
    """Yield `results`, and write the explanation of each to the HTML `file`."""
    from gistmill.reports.explanation import Explanation, render_explanation_page

    rendered_results: deque[_Result] = deque()

    def iter_explained() -> Iterator[Explanation]:
        for result in results:
            rendered_results.append(result)
            if not result.record.row.is_placeholder:
                record, summary = result
                yield Explanation(get_record_label(record), get_parsed_document(record), summary)

    for fragment in render_explanation_page(iter_explained(), model):
        file.write(fragment.encode(errors="replace"))
        while rendered_results:
            yield rendered_results.popleft()


def _check_outputs(output: Path | None, html: Path | None, jsonl: bool, explain: bool) -> None:
    if html is not None and html.resolve() == (output or STDIN).resolve():
        raise GistmillError(f"--html needs a file of its own, but {html} also gets the summaries.")
    suffix = get_extension(output or STDIN)
    if output is not None and (is_compressed(output) or suffix in _UNSUPPORTED_OUTPUT_EXTENSIONS):
        raise GistmillError(
            f"--output can be text, or one of {', '.join(OUTPUT_EXTENSIONS)}; got {output}."
        )
    if (jsonl or explain) and suffix in OUTPUT_EXTENSIONS and suffix not in JSON_EXTENSIONS:
        raise GistmillError(f"--jsonl and --explain can't write {suffix}. Write .jsonl instead.")


@command()
@argument("inputs", nargs=-1, type=PATH)
@options.model
@options.jsonl
@option(
    "--output",
    type=PATH,
    help="Write to this file. A table keeps the input's columns, and .md adds citations.",
)
@options.generation
@create_flag("--combine", "Write one summary of all inputs.")
@create_flag("--explain", "Show where each word came from.")
@option("--html", type=PATH, help="Also write a page that explains each word.")
@options.device
@options.create_flag("--exact", "Run in PyTorch, without 8-bit arithmetic or a shortlist.")
@options.documents
def summarize(
    inputs: tuple[Path, ...],
    model: str,
    jsonl: bool,
    output: Path | None,
    generation_options: dict[str, Any],
    combine: bool,
    explain: bool,
    html: Path | None,
    device: str,
    exact: bool,
    source: Input,
) -> None:
    """Summarize documents, tables or directories, or else stdin.

    With several documents, each summary takes one line.
    """
    paths, suffix = list(inputs) or [STDIN], get_extension(output or STDIN)
    is_collection = paths[0].is_dir() or get_extension(paths[0]) in (*TABLE_EXTENSIONS, ".mbox")
    is_one_per_line = not combine and (source.lines or len(paths) > 1 or is_collection)
    _check_outputs(output, html, jsonl, explain)
    GenerationOptions(**generation_options)  # an invalid option fails before any input is read
    summarizer = load(model, device=device, exact=exact)
    diagnostics = _Diagnostics("were left out" if combine else "got a blank summary")
    if STDIN in paths and sys.stdin.isatty():
        logger.warning("reading from the terminal. End the input with Ctrl-D")

    def format_result(result: _Result) -> str:
        if jsonl:
            return encode_json(
                {"id": get_record_label(result.record)} | result.build_fields(True, explain)
            )
        return result.summary.text.replace("\n", " ") if is_one_per_line else result.summary.text

    html_context = nullcontext() if html is None else open_output(html, paths)
    with open_output(output, paths) as file, html_context as html_file:
        results = (_combine_records if combine else _summarize_records)(
            summarizer, source.with_data(paths), generation_options, diagnostics
        )
        if html_file is not None:
            results = _tee_to_html(results, summarizer, html_file)
        if suffix in OUTPUT_EXTENSIONS and not jsonl:
            rows = ((r.record.row, r.build_fields(explain, explain)) for r in results)
            write_table(rows, file, suffix)
        elif suffix in _MARKDOWN_EXTENSIONS and not (jsonl or explain):
            _write_markdown(results, file, is_one_per_line)
        else:
            formatter: Callable[[_Result], str] = format_result
            if explain and not jsonl:
                formatter = _create_explanation_formatter(summarizer, file)
            for result in results:
                if not result.record.row.is_placeholder:
                    file.write(formatter(result).encode(errors="replace") + b"\n")
                    file.flush()
    diagnostics.log_warnings()
    if diagnostics.error_count:
        sys.exit(1)
