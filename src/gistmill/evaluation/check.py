"""`gistmill.check`: score each sentence of any system's summaries against its document."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, tee
from typing import Any, overload

from gistmill.corpus.reader import Input, RequiredColumns, raise_on_invalid_record, read_records
from gistmill.document.document import Document
from gistmill.document.parsing import normalize_format
from gistmill.errors import GistmillError
from gistmill.faithfulness.entailment import Checker, get_entailment_scorer
from gistmill.faithfulness.senders import parse_with_senders
from gistmill.faithfulness.support import CheckedSummary, check_summaries
from gistmill.inference.summary import Summary
from gistmill.metrics.inputs import to_list


def _validate_texts(values: list[Any], name: str) -> list[str]:
    texts = [value.text if isinstance(value, Summary) else value for value in values]
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise GistmillError(
                f"Row {number:,} of {name} must be text, not {type(text).__name__}."
            )
    return texts


@overload
def check(  # type: ignore[overload-overlap]  # a str is also an Iterable[str]
    documents: str,
    summaries: str | Summary,
    *,
    checker: Checker = None,
    format: str | None = None,
    device: str = "cpu",
    threads: int | None = None,
) -> CheckedSummary: ...
@overload
def check(
    documents: Iterable[str],
    summaries: Iterable[str | Summary],
    *,
    checker: Checker = None,
    format: str | None = None,
    device: str = "cpu",
    threads: int | None = None,
) -> list[CheckedSummary]: ...
def check(
    documents: str | Iterable[str],
    summaries: str | Summary | Iterable[str | Summary],
    *,
    checker: Checker = None,
    format: str | None = None,
    device: str = "cpu",
    threads: int | None = None,
) -> CheckedSummary | list[CheckedSummary]:
    """Score each sentence of `summaries` by how well its document supports it.

    Args:
        documents: One text, or a text per summary.
        summaries: One summary, which gives one result, or several, which give a list.
        checker: An NLI model's hub name or directory.
        format: The format of `documents`, as in `summarize --format`.
        device: "cpu" or "cuda".
        threads: The number of threads on a CPU. By default, one per core.

    Raises:
        GistmillError: If a row is not text, the row counts differ or `checker` can't be loaded.
    """
    is_single = isinstance(summaries, str | Summary)
    summary_texts = _validate_texts(
        [summaries] if is_single else to_list(summaries, "summaries"), "summaries"
    )
    format_name, is_shared = normalize_format(format), isinstance(documents, str)
    texts = _validate_texts(
        [documents] if is_shared else to_list(documents, "documents"), "documents"
    )
    if not is_shared and len(texts) != len(summary_texts):
        raise GistmillError(
            f"documents has {len(texts):,} rows, but summaries has {len(summary_texts):,}."
        )
    parsed = [parse_with_senders(t, format_name, f"document {n}") for n, t in enumerate(texts, 1)]
    pairs = zip(parsed * (len(summary_texts) if is_shared else 1), summary_texts, strict=True)
    results = list(check_summaries(get_entailment_scorer(checker, device, threads), pairs))
    return results[0] if is_single else results


def _read_rows(source: Input) -> Iterator[tuple[object, Document, str]]:
    required = RequiredColumns(True, True, prefer_generated=source.summary_column is None)
    # With a format, the reader would return each document without its speakers.
    for record in raise_on_invalid_record(read_records(replace(source, format=None), required)):
        document = parse_with_senders(record.document, source.format, record.location)
        for summary in record.summaries:
            yield record.position if record.id is None else record.id, document, summary


def check_table(
    source: Input, checker: str | os.PathLike[str] | None, device: str
) -> Iterator[tuple[object, CheckedSummary]]:
    """Yield the row id and the result of each summary in `source`, in constant memory."""
    rows = _read_rows(source)
    if (first_row := next(rows, None)) is None:  # an unreadable file fails before any download
        return
    labelled, unlabelled = tee(chain([first_row], rows))
    pairs = ((document, summary) for _, document, summary in unlabelled)
    results = check_summaries(get_entailment_scorer(checker, device), pairs)
    yield from zip((row_id for row_id, *_ in labelled), results, strict=True)
