"""Read documents with their summaries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gistmill.corpus.reader import (
    Input,
    PathLike,
    RequiredColumns,
    raise_on_invalid_record,
    read_records,
)

Pairs = PathLike | Input | Iterable[PathLike | Input | Sequence[str] | Mapping[str, Any]]
"""A path, a data frame, or any mix of paths, (document, summary) pairs and mappings."""


class Example(NamedTuple):
    id: object
    document: str
    summaries: list[str]
    location: str


class Pair(NamedTuple):
    document: str
    summary: str
    location: str


def read_examples(source: Pairs) -> Iterator[Example]:
    """Yield each row of `source`, even with a blank text. Raises `GistmillError` if invalid."""
    for record in raise_on_invalid_record(
        read_records(source, RequiredColumns(documents=True, summaries=True))
    ):
        yield Example(record.id, record.document, record.summaries, record.location)


def read_pairs(source: Pairs) -> Iterator[Pair]:
    """Yield a pair for each summary of each row of `source`. Raises as `read_examples` does."""
    for _, document, summaries, location in read_examples(source):
        for summary in summaries:
            yield Pair(document, summary, location)
