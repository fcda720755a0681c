"""Read documents that have no summaries."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from gistmill.corpus.reader import (
    Input,
    PathLike,
    Record,
    RequiredColumns,
    raise_on_invalid_record,
    read_records,
)
from gistmill.document.document import Document

Texts = PathLike | Input | Iterable[str | os.PathLike[str] | Input | Document | Mapping[str, Any]]
"""A path, a data frame, or any mix of texts, `Path`s and mappings."""


def read_documents(source: Texts, keep_empty_tables: bool = False) -> Iterator[Record]:
    """Return the records of `source`, including invalid ones, which have an `error`.

    With `keep_empty_tables`, a table without rows yields a record with a placeholder row.
    """
    return read_records(source, RequiredColumns(True, False, keep_empty_tables=keep_empty_tables))


def read_parsed_documents(source: Texts) -> Iterator[Document]:
    """Return the documents of `source`. Raises `GistmillError` at the first invalid row."""
    return map(get_parsed_document, raise_on_invalid_record(read_documents(source)))


def get_parsed_document(record: Record) -> Document:
    """Return the document of `record`, which is empty if `record` has an error."""
    return record.parsed or Document("", [])


def get_record_label(record: Record) -> object:
    """Return the id of `record`, or else its row number or file name."""
    return record.position if record.id is None else record.id
