"""Read files of summaries or references, and check that their rows correspond."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gistmill.corpus.columns import DOCUMENT, SUMMARY
from gistmill.corpus.files import STDIN, get_display_name
from gistmill.corpus.reader import (
    Input,
    PathLike,
    RequiredColumns,
    raise_on_invalid_record,
    read_records,
)
from gistmill.errors import GistmillError


def _normalize_id(row_id: object) -> str:
    """Return `row_id` as text, without the ".0" that pandas adds to an integer column with gaps."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(row_id))


@dataclass
class Summaries:
    """The summaries of one system, or one set of references."""

    name: str
    ids: Sequence[object]
    """None for a row without an id."""
    texts: list[list[str]]
    """One or more for each row."""
    path: Path | None = None
    column: str | None = None
    """The column that was read, if the file is a table."""
    other_columns: Sequence[str] = ()
    is_column_explicit: bool = False

    def get_single_texts(self) -> list[str]:
        """Return each row's only text. Raises `GistmillError` if a row has several."""
        for number, texts in enumerate(self.texts, 1):
            if len(texts) > 1:
                raise GistmillError(
                    f"{self.name}, row {number:,}, has several summaries. Only references may."
                )
        return [texts[0] for texts in self.texts]

    def align_with(self, *references: Summaries) -> None:
        """Drop surplus trailing blank lines from this file and `references`, and compare them.

        Raises `GistmillError` if their ids or row counts differ, or if they are the same column.
        """
        row_count = max(side._count_required_rows() for side in (self, *references))
        for side in (self, *references):
            side.ids, side.texts = side.ids[:row_count], side.texts[:row_count]
        for reference in references:
            self._check_rows(reference)
            if self._is_same_column(reference):
                raise GistmillError(
                    f"Column {self.column!r} of {self.name} would be scored against itself. Name "
                    "the references' column (--reference-column in score, --summary-column in "
                    "evaluate), or give another file."
                )

    def _count_required_rows(self) -> int:
        """Return the row count without a text file's trailing blank lines."""
        count = len(self.texts)
        while self.path and self.column is None and count and not self.texts[count - 1][0].strip():
            count -= 1
        return count

    def _check_rows(self, other: Summaries) -> None:
        for number, (row_id, other_id) in enumerate(zip(self.ids, other.ids, strict=False), 1):
            if row_id is None or other_id is None:
                continue
            if _normalize_id(row_id) != _normalize_id(other_id):
                raise GistmillError(
                    f"Row {number:,} has the id {row_id!r} in {self.name}, but {other_id!r} in "
                    f"{other.name}. Both must have the same rows in the same order."
                )
        if len(self.ids) != len(other.ids):
            short, long = sorted([self, other], key=lambda side: len(side.ids))
            raise GistmillError(
                f"{long.name} has {len(long.ids):,} rows, but {short.name} has {len(short.ids):,}: "
                f"it lacks row {len(short.ids) + 1:,}."
            )

    def _is_same_column(self, reference: Summaries) -> bool:
        """Return whether `reference` is this column, in the same table or in a copy of it."""
        if not self.path or self.column is None or self.texts != reference.texts:
            return False
        alternatives = SUMMARY.find_keys(self.other_columns)
        if reference.path is None:  # a test set, which has documents too
            is_test_set = bool(alternatives or DOCUMENT.find_keys(self.other_columns))
            return is_test_set and bool(SUMMARY.find_keys([self.column]))
        if self.column != reference.column or reference.is_column_explicit:
            return False
        is_copy = any(column in reference.other_columns for column in alternatives)
        return is_copy or (reference.path != STDIN and self.path.samefile(reference.path))


def read_summaries(source: Input | PathLike, generated: bool = False) -> Summaries:
    """Read the summary column of the table `source`, or each line of a text file.

    With `generated`, the newest column that `summarize` added takes precedence. Raises
    `GistmillError` at the first invalid row.
    """
    options = source if isinstance(source, Input) else Input(source)
    path, is_explicit = Path(options.data), options.summary_column is not None
    ids, texts, column, other_columns = [], [], None, list[str]()
    required = RequiredColumns(False, True, prefer_generated=generated and not is_explicit)
    for record in raise_on_invalid_record(read_records(options, required)):
        ids.append(record.id)
        texts.append(record.summaries)
        if column is None and (column := record.summary_column) is not None:
            other_columns = [key for key in record.row.values if key != column]
    return Summaries(get_display_name(path), ids, texts, path, column, other_columns, is_explicit)
