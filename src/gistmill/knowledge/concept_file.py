"""Stream a file in the Microsoft Concept Graph's format (concept, instance, count)."""

import csv
import math
import re
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from gistmill.corpus.delimited import detect_delimiter
from gistmill.corpus.files import get_display_name, read_lines
from gistmill.errors import GistmillError
from gistmill.knowledge.concepts import FILE, ConceptTable
from gistmill.text.memo import Memo
from gistmill.text.vocabulary import SPECIALS, is_copy_only
from gistmill.text.words import tokenize_words

MAX_INSTANCES = 200_000
"""The number of out-of-vocabulary instances that are kept, by descending count."""

_MAX_CONCEPTS = 16
_SNIFFED_LINE_COUNT = 20
_FORMAT_HINT = "Each line must have a concept, an instance and a count, with tabs between."
_QUALIFIER = re.compile(r" (?:of|in|for|with|from|on|to|that|such as) .*")

_Counts = dict[str, dict[str, float]]


def extract_head_word(concept: str) -> str:
    """Return the head word of `concept`: "company" for "large company in asia"."""
    return _QUALIFIER.sub("", concept).rpartition(" ")[2] if " " in concept else concept


def _read_rows(path: Path, encoding: str | None) -> Iterator[tuple[str, str, float]]:
    """Yield lowercase (concept, instance, count) rows. A header may swap the first two columns."""
    lines = read_lines(path, encoding)
    first_lines = list(islice(filter(str.strip, lines), _SNIFFED_LINE_COUNT))

    def split_lines(rest: Iterable[str], separator: str) -> Iterator[list[str]]:
        quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        return csv.reader(map(str.lower, rest), delimiter=separator, quoting=quoting)

    def is_row(cells: Sequence[Any]) -> bool:
        return len(cells) >= 3 and cells[2].strip()[:1].isdigit()

    separator = detect_delimiter(first_lines, lambda rows: (sum(is_row(r.cells) for r in rows),))
    sample = (next(split_lines([line], separator)) for line in first_lines)
    start = next((index for index, cells in enumerate(sample) if is_row(cells)), None)
    if start is None:
        raise GistmillError(f"{get_display_name(path)} is not a concept file. {_FORMAT_HINT}")
    is_swapped = start > 0 and first_lines[start - 1].lower().lstrip('" ').startswith("instance")
    for cells in split_lines(chain(first_lines[start:], lines), separator):
        try:
            count = float(cells[2])
            if not 0 <= count < math.inf:
                raise ValueError
        except IndexError, ValueError:
            if not "".join(cells).strip():
                continue
            message = f"{get_display_name(path)} has the line {separator.join(cells)[:80]!r}."
            raise GistmillError(f"{message} {_FORMAT_HINT}") from None
        yield cells[is_swapped].strip(), cells[not is_swapped].strip(), count


def _keep_most_frequent(counts: dict[str, float], size: int) -> dict[str, float]:
    return {name: counts[name] for name in sorted(counts, key=counts.__getitem__)[-size:]}


def _prune_instances(table: _Counts, vocabulary: Container[str]) -> tuple[_Counts, float]:
    """Return `table` without its rarest instances, and the count that a new one must exceed."""
    oov_counts = {
        word: max(counts.values()) for word, counts in table.items() if word not in vocabulary
    }
    kept = _keep_most_frequent(oov_counts, MAX_INSTANCES)
    table = {
        word: counts for word, counts in table.items() if word in kept or word not in oov_counts
    }
    return table, min(kept.values()) if len(kept) < len(oov_counts) else 0


def _count_concepts(rows: Iterator[tuple[str, str, float]], vocabulary: Container[str]) -> _Counts:
    table: _Counts = {}
    min_count, max_size = 0.0, 2 * MAX_INSTANCES
    for concept, instance, count in rows:
        counts = table.get(instance)
        if counts is None:
            if " " in instance or count <= (0 if instance in vocabulary else min_count):
                continue
            if len(table) >= max_size:
                table, threshold = _prune_instances(table, vocabulary)
                min_count, max_size = max(min_count, threshold), len(table) + MAX_INSTANCES
            counts = table[instance] = {}
        concept = sys.intern(extract_head_word(concept))
        counts[concept] = counts.get(concept, 0) + count
        if len(counts) > 2 * _MAX_CONCEPTS:
            table[instance] = _keep_most_frequent(counts, _MAX_CONCEPTS)
    return _prune_instances(table, vocabulary)[0]


def _normalize_word(name: str) -> str:
    """Return `name` as a normalized word, or "" unless it is a single word."""
    words = tokenize_words(name, 2).words
    return words[0] if len(words) == 1 and words[0] not in SPECIALS else ""


def read_concept_file(
    path: Path, vocabulary: Container[str], candidate_count: int, encoding: str | None = None
) -> ConceptTable:
    """Read the concept file at `path` in bounded memory, keeping `candidate_count` per word.

    Instances in `vocabulary` are always kept. Raise `GistmillError` if the file is malformed or has
    no single-word instance.
    """
    try:
        raw_counts = _count_concepts(_read_rows(path, encoding), vocabulary)
    except csv.Error as error:
        raise GistmillError(
            f"Can't read {get_display_name(path)}: {error}. {_FORMAT_HINT}"
        ) from None
    table: _Counts = defaultdict(lambda: defaultdict(float))
    words = Memo(_normalize_word, capacity=500_000)
    for instance, counts in raw_counts.items():
        word = _normalize_word(instance)
        for name, count in _keep_most_frequent(counts, 2 * candidate_count).items():
            concept = words[name]
            if count and word and concept not in ("", word) and not is_copy_only(concept):
                table[word][concept] += count
        counts.clear()
    if not table:
        raise GistmillError(
            f"{get_display_name(path)} gives no single word a concept. {_FORMAT_HINT}"
        )
    return ConceptTable.from_counts(table, FILE, candidate_count)
