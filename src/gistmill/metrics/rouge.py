"""ROUGE-1, -2 and summary-level -L. Under a named protocol, each row equals ROUGE-1.5.5's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, is_dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmill.arrays import Ints
from gistmill.errors import GistmillError
from gistmill.metrics.inputs import check_same_index, expand_pairs, to_list
from gistmill.metrics.matching import find_run_starts
from gistmill.metrics.overlap import count_overlap
from gistmill.metrics.protocols import RougeProtocol, choose_protocol
from gistmill.text.sentences import ensure_sentence_lines

ROUGE_METRICS = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}
MAX_SCORED_CHARACTERS = 100_000
"""The maximum length of a summary or reference. ROUGE-L is quadratic in it."""

_LINE_BREAK_SAMPLE_SIZE = 100
_MAX_LISTED_ROWS = 10


class Score(NamedTuple):
    recall: float
    precision: float
    f1: float


@dataclass(frozen=True, eq=False)
class Rouge:
    """ROUGE scores from 0 to 100. Each metric is an unweighted mean over the scored rows."""

    rouge1: Score
    rouge2: Score
    rougeL: Score
    signature: str
    each: NDArray[np.float64] = field(repr=False)
    """[rows, 3, 3]: for each row and metric, recall, precision and F1."""
    is_scored: NDArray[np.bool_] = field(repr=False)
    """[rows]: whether a row counts in the means. Without a protocol, it needs a reference."""
    summary_notes: list[str] = field(repr=False)
    reference_notes: list[str] = field(repr=False)

    @property
    def notes(self) -> list[str]:
        """Warnings about inputs that affect the scores."""
        return self.summary_notes + self.reference_notes

    def as_dict(self, row: int | None = None) -> dict[str, object]:
        """Return the means, or the scores of `row`, as `gistmill score --json` prints them."""
        scores = self.each[self.is_scored].mean(0) if row is None else self.each[row]
        values = (Score(*measures)._asdict() for measures in scores.tolist())
        return {**dict(zip(ROUGE_METRICS, values, strict=True)), "signature": self.signature}


def rouge(
    summaries: str | Iterable[object],
    references: str | Iterable[str | Sequence[str]],
    protocol: str | None = None,
    *,
    stem: bool = True,
    stop_words: bool = True,
    max_words: int | None = None,
    max_bytes: int | None = None,
    best: bool = False,
) -> Rouge:
    """Score each of `summaries` against the reference, or list of references, at its position.

    `protocol` names a corpus, to score exactly as ROUGE-1.5.5 does for it. `stem` stems English
    words, and `stop_words=False` removes stop words. `max_words` or `max_bytes` truncates both
    sides. `best` uses the reference with the highest recall instead of pooling them.

    Without a protocol, empty references are ignored. A row that has no other is named in `notes`,
    has zeros in `each`, and is left out of the means. Raise `GistmillError` for invalid options,
    unequal lengths, or a mapping, set or data frame in place of a list.
    """
    options = choose_protocol(protocol, stem, stop_words, max_words, max_bytes, best)
    if isinstance(summaries, str) or (is_dataclass(summaries) and hasattr(summaries, "text")):
        return compute_rouge([summaries], [references], options)
    texts = to_list(summaries, "`summaries`"), to_list(references, "`references`")
    check_same_index(summaries, references)
    return compute_rouge(*texts, options)


def compute_rouge(
    summaries: Sequence[object], references: Sequence[object], protocol: RougeProtocol
) -> Rouge:
    """Score the lists `summaries` and `references` under `protocol`, as `rouge` does."""
    if len(summaries) != len(references):
        raise GistmillError(
            f"There are {len(summaries):,} summaries and {len(references):,} references: "
            f"row {min(len(summaries), len(references)) + 1:,} has only one of them."
        )
    if not summaries:
        raise GistmillError("There are no summaries to score.")
    summary_texts, reference_texts, rows = expand_pairs(summaries, references)
    _check_lengths(summary_texts, reference_texts, rows)
    counts = count_overlap(summary_texts, reference_texts, protocol)
    is_empty = counts[:, 0, 1] == 0
    is_scored = np.ones(len(summaries), bool)
    summary_notes, reference_notes = [], []
    if protocol.is_perl_compatible:
        summary_notes += _check_line_breaks(summary_texts, "summaries")
        reference_notes += _check_line_breaks(reference_texts, "references")
        if is_empty.any():
            listed = _list_rows(rows[is_empty])
            reference_notes += [f"A blank reference lowers the score, as in ROUGE-1.5.5: {listed}"]
    elif is_empty.any():
        counts[is_empty] = 0
        has_reference = np.bincount(rows[~is_empty], minlength=len(summaries)) > 0
        is_scored = has_reference if has_reference.any() else is_scored
        if not has_reference.all():
            effect = "score 0" if is_scored.all() else "are left out of the means"
            listed = _list_rows(np.flatnonzero(~has_reference))
            reference_notes += [f"Rows with only a blank reference {effect}: {listed}"]
    if len(rows) > len(summaries):
        counts = _combine_references(counts, rows, protocol)
    each = _compute_scores(counts, protocol)
    rouge1, rouge2, rouge_l = (Score(*means) for means in each[is_scored].mean(0).tolist())
    return Rouge(
        rouge1, rouge2, rouge_l, protocol.signature, each, is_scored, summary_notes, reference_notes
    )


def _check_lengths(summaries: Sequence[str], references: Sequence[str], rows: Ints) -> None:
    for texts in (summaries, references):
        if (length := max(map(len, texts))) > MAX_SCORED_CHARACTERS:
            row = rows[list(map(len, texts)).index(length)] + 1
            raise GistmillError(
                f"Row {row:,} has a text of over {MAX_SCORED_CHARACTERS:,} characters."
            )


def _compute_scores(counts: Ints, protocol: RougeProtocol) -> NDArray[np.float64]:
    # Perl keeps five decimals of each row, and takes F1 from the rounded recall and precision.
    def round_values(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return _round_like_printf(values) if protocol.is_perl_compatible else values

    recall = round_values(_divide_or_zero(counts[..., 0], counts[..., 1]))
    precision = round_values(_divide_or_zero(counts[..., 0], counts[..., 2]))
    f1 = round_values(_divide_or_zero(precision * recall, 0.5 * precision + 0.5 * recall))
    return 100 * np.stack([recall, precision, f1], -1)


def _list_rows(rows: Ints) -> str:
    numbers = (np.unique(rows) + 1).tolist()
    listed = ", ".join(f"row {number}" for number in numbers[:_MAX_LISTED_ROWS])
    remainder = len(numbers) - _MAX_LISTED_ROWS
    return f"{listed} and {remainder:,} more" if remainder > 0 else listed


def _combine_references(counts: Ints, rows: Ints, protocol: RougeProtocol) -> Ints:
    """Sum each row's `counts` over its references, or take the best one's for each metric."""
    starts = find_run_starts(rows)
    if not protocol.best:
        return np.add.reduceat(counts, starts)
    recall = _divide_or_zero(counts[..., 0], counts[..., 1])
    best = [np.lexsort((-recall[:, metric], rows))[starts] for metric in range(len(ROUGE_METRICS))]
    return np.stack([counts[indexes, metric] for metric, indexes in enumerate(best)], 1)


def _divide_or_zero(dividend: NDArray[Any], divisor: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.divide(dividend, divisor, out=np.zeros(dividend.shape), where=divisor > 0))


def _round_like_printf(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round `values` to five decimals. Near ties use `round`, since scaling is inexact."""
    scaled = values * 1e5
    nearest = np.rint(scaled)
    is_near_tie = np.abs(scaled - nearest) > 0.499999
    result = nearest / 1e5
    result[is_near_tie] = [round(value, 5) for value in values[is_near_tie].tolist()]
    return result


def _check_line_breaks(texts: Sequence[str], name: str) -> list[str]:
    """Return a note if over a quarter of `texts` have several sentences on a single line."""
    sample = texts[:: -(-len(texts) // _LINE_BREAK_SAMPLE_SIZE)]
    count = sum(
        "\n" not in text and "\n" in ensure_sentence_lines(text) for text in map(str.strip, sample)
    )
    note = (
        f"The {name} have several sentences but no line breaks. This protocol takes lines "
        "as sentences, so ROUGE-L comes out low. Put each sentence on its own line"
    )
    return [note] if 4 * count > len(sample) else []
