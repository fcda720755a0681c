"""Validate the containers passed to `rouge`, and pair summaries with references."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from gistmill.arrays import Ints
from gistmill.errors import GistmillError


def to_list(values: object, name: str) -> list[Any]:
    """Return the ordered iterable `values` as a list.

    Raise `GistmillError`, naming the argument `name`, if iteration would yield keys, column names,
    characters or an arbitrary order.
    """
    if isinstance(values, Mapping):
        advice = "Pass its values in row order"
    elif hasattr(type(values), "columns"):
        advice = "Pass one of its columns"
    elif isinstance(values, Set):
        advice = "Rows pair by position, and a set has no order"
    elif isinstance(values, str | bytes) or not isinstance(values, Iterable):
        advice = "Pass one item per row"
    else:
        return list(values)
    raise GistmillError(f"{name} must be a list of texts; got {type(values).__name__}. {advice}.")


def check_same_index(summaries: Any, references: Any) -> None:
    """Raise `GistmillError` if `summaries` and `references` are Series whose indexes differ."""
    are_series = all(hasattr(values, "iloc") for values in (summaries, references))
    if are_series and not summaries.index.equals(references.index):
        raise GistmillError(
            "`summaries` and `references` have different indexes. Pair them by label with "
            "`references.loc[summaries.index]`, or by position with `references.tolist()`."
        )


def expand_pairs(
    summaries: Sequence[Any], references: Sequence[Any]
) -> tuple[Sequence[str], Sequence[str], Ints]:
    """Return the summary, reference and row index of each (summary, reference) pair.

    An item of `summaries` is a `str` or a `Summary`, and one of `references` is a `str` or a
    non-empty list of them. Anything else raises `GistmillError`.
    """
    if {*map(type, summaries), *map(type, references)} == {str}:
        return summaries, references, np.arange(len(summaries))
    summary_texts, reference_texts, rows = [], [], []
    for row, (summary, item) in enumerate(zip(summaries, references, strict=True)):
        text = getattr(summary, "text", summary)
        is_single = isinstance(item, str) or not isinstance(item, Iterable)
        texts = [item] if is_single else to_list(item, f"Row {row + 1:,} of `references`")
        for reference in texts or [None]:
            if not isinstance(text, str) or not isinstance(reference, str):
                raise GistmillError(
                    f"Row {row + 1:,} needs a text, and one or more references; got "
                    f"{type(text).__name__} and {type(reference).__name__}."
                )
            summary_texts.append(text)
            reference_texts.append(reference)
            rows.append(row)
    return summary_texts, reference_texts, np.array(rows)
