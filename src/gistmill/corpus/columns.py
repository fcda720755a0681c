"""Find the document, summary and id columns of a table, and name the columns that are added."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, Self

from gistmill.errors import GistmillError

logger = logging.getLogger(__name__)

GENERATED_COLUMN = "generated_summary"
"""The column for a new summary, in a table that already has one."""
MAX_LABEL_WORDS = 5
"""A value of at most this many words can be metadata, such as a publisher or a category."""

_GENERATED_PATTERN = re.compile(rf"{GENERATED_COLUMN}((?:_\d{{1,9}})*)")
_UNSPACED_CHARACTER = re.compile("[\u0e00-\u0eff\u2e80-\ud7ff]")
_AMBIGUOUS_NAMES = ("article", "body", "source")
_NON_DOCUMENT_NAMES = ("summary", "target", "error")


def normalize_name(name: object) -> str:
    """Return the column name `name` case-folded, with its whitespace collapsed."""
    return " ".join(str(name).split()).casefold()


class Column(NamedTuple):
    """A required column. The first of `names` takes precedence; of the others, one must match."""

    role: str
    names: tuple[str, ...]

    @property
    def is_explicit(self) -> bool:
        return len(self.names) == 1

    def override_name(self, name: str | None) -> Self:
        """Return a column that matches only `name`, or this column if `name` is None."""
        return self if name is None else self._replace(names=(name,))

    def find_keys[K](self, keys: Iterable[K]) -> list[K]:
        """Return the `keys` that can be this column."""
        names = [normalize_name(name) for name in self.names]
        matches = [key for key in keys if normalize_name(key) in names]
        return [key for key in matches if normalize_name(key) == names[0]] or matches

    def build_error(
        self, keys: Iterable[object], location: str, candidates: Sequence[object] = ()
    ) -> GistmillError:
        """Return the error for `keys` at `location` with no match, or with several `candidates`."""
        keys = list(keys)
        problem = f"no {repr(self.names[0]) if self.is_explicit else self.role}"
        if matches := candidates or self.find_keys(keys):
            problem = f"{' and '.join(map(repr, matches))} could each be the {self.role}"
        listing = ", ".join(str(key)[:40] for key in keys[:40])
        return GistmillError(
            f"{location}: {problem} among the columns ({listing}). "
            f"Name it with --{self.role}-column."
        )

    def get_key(self, row: Mapping[Any, Any], location: str) -> Any:
        """Return this column's key in `row`, or raise a `GistmillError` that names `location`."""
        keys = [self.names[0]] if self.names[0] in row else self.find_keys(row)
        if len(keys) != 1:
            raise self.build_error(row, location)
        return keys[0]


DOCUMENT = Column("document", ("document", "text", "article", "body", "source"))
SUMMARY = Column("summary", ("summary", "highlights", "headline", "title", "abstract", "target"))


def get_row_id(row: Mapping[Any, Any]) -> object:
    """Return the value of the `id` column of `row`, or None."""
    value = row.get("id", next((row[key] for key in row if normalize_name(key) == "id"), None))
    return value.strip() if isinstance(value, str) else value


def estimate_word_count(value: object, max_depth: int = 4) -> int:
    """Estimate the words at the start of `value`, or of its longest text within `max_depth`."""
    if isinstance(value, str):
        return len(value[:2000].split()) + len(_UNSPACED_CHARACTER.findall(value[:2000])) // 2
    if not isinstance(value, list | dict) or not max_depth:
        return 0
    items = value.values() if isinstance(value, dict) else value
    return max((estimate_word_count(item, max_depth - 1) for item in items), default=0)


def resolve_document_column(
    columns: Sequence[Column], sample: Sequence[Mapping[Any, Any]], location: str
) -> Column:
    """Return `columns[0]`, or its replacement if it matches only metadata in the `sample` rows.

    A column named `source`, for example, can hold the text or its publisher. Raises a
    `GistmillError` that names `location` if several other columns could hold the text.
    """
    column = columns[0]
    keys = list(dict.fromkeys(key for row in sample for key in row))
    matches = column.find_keys(keys)
    ambiguous_keys = [key for key in matches if normalize_name(key) in _AMBIGUOUS_NAMES]
    if column.is_explicit or not ambiguous_keys:
        return column
    word_counts = dict.fromkeys(keys, 0.0)
    for key in keys[:1000]:
        counts = (estimate_word_count(row.get(key)) for row in sample)
        word_counts[key] = fmean(list(filter(None, counts)) or [0])
    label_keys = [key for key in ambiguous_keys if word_counts[key] <= MAX_LABEL_WORDS]
    if not label_keys:
        return column
    summary_keys = [key for other in columns[1:] for key in other.find_keys(keys)]
    min_word_count = max(MAX_LABEL_WORDS, 2 * max(word_counts[key] for key in label_keys))
    text_keys = [
        key
        for key in [key for key in matches if key not in label_keys] or keys
        if word_counts[key] > min_word_count
        and key not in summary_keys
        and not normalize_name(key).startswith((*_NON_DOCUMENT_NAMES, GENERATED_COLUMN))
    ]
    if len(text_keys) > 1:
        raise column.build_error(keys, location, text_keys)
    if not text_keys:
        return column
    if text_keys[0] not in matches:
        logger.warning(
            "%s: the documents are read from column %r, because %r holds only short labels. "
            "--document-column overrides this",
            *(location, text_keys[0], label_keys[0]),
        )
    return column.override_name(str(text_keys[0]))


def _parse_generation(key: object) -> int:
    """Return 1 for `generated_summary`, 2 for `generated_summary_2`, and 0 for other names."""
    match = _GENERATED_PATTERN.fullmatch(normalize_name(key))
    return max(1, sum(map(int, match[1].split("_")[1:]))) if match else 0


def find_generated_key(keys: Iterable[str], location: str) -> str | None:
    """Return the newest generated summary column among `keys`, or None.

    Raises a `GistmillError` that names `location` if the columns' order and numbers disagree.
    """
    matches = [key for key in keys if _parse_generation(key)]
    if matches and matches[-1] != max(matches, key=_parse_generation):
        raise SUMMARY.build_error(matches, location, matches)
    return matches[-1] if matches else None


def choose_column_name(name: str, existing_names: Iterable[str]) -> str:
    """Return `name`, or a variant that is not among `existing_names`.

    A summary column is numbered after every generated one, so that the newest can be identified.
    """
    used_names = set(map(normalize_name, existing_names))
    if name == SUMMARY.role:
        generation = max(map(_parse_generation, used_names), default=0)
        if generation:
            return f"{GENERATED_COLUMN}_{generation + 1}"
        return GENERATED_COLUMN if name in used_names else name
    while name in used_names:
        name += "_2"
    return name
