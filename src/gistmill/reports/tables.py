"""Format results as tables of strings, for both the terminal and HTML."""

from typing import NamedTuple

from gistmill.evaluation.results import Evaluation
from gistmill.evaluation.study import CRITERIA
from gistmill.evaluation.tally import Tally
from gistmill.metrics.rouge import ROUGE_METRICS

_STATISTIC_LABELS = {
    "words": "Words",
    "novel_1grams": "Novel 1-grams, %",
    "novel_2grams": "Novel 2-grams, %",
    "novel_3grams": "Novel 3-grams, %",
    "unknown": "UNK, %",
    "repeated_3grams": "Repeated 3-grams, %",
    "unsupported": "New names and numbers, %",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    label_column_count: int
    """The number of leading text columns. The others are numeric."""
    footnotes: list[str]


def get_measure_label(evaluation: Evaluation) -> str:
    """Return the display name of the measure that `evaluation` reports."""
    return {"f1": "F1", "recall": "Recall"}[evaluation.protocol.measure]


def _format_number(value: float | None, decimals: int = 2) -> str:
    return "–" if value is None else f"{value:,.{decimals}f}"


def _format_p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _list_footnotes(evaluation: Evaluation) -> list[str]:
    return [
        f"{name} was adapted to {' and '.join(system.adapted_to)}."
        for name, system in evaluation.systems.items()
        if system.adapted_to
    ]


def build_systems_table(evaluation: Evaluation) -> Table:
    """Return the scores and statistics of `evaluation`, with one column per system."""
    systems, measure = evaluation.systems.values(), evaluation.protocol.measure
    rows = []
    for metric, name in ROUGE_METRICS.items():
        means = (getattr(getattr(system.rouge, metric), measure) for system in systems)
        intervals = ("{:.2f}–{:.2f}".format(*system.intervals[metric]) for system in systems)
        rows += [[name, *map(_format_number, means), ""], ["  95% interval", *intervals, ""]]
    if any(system.supported is not None for system in systems):
        shares = (_format_number(system.supported) for system in systems)
        rows.append(["Supported sentences, %", *shares, ""])
    statistics = [*(system.analysis for system in systems), evaluation.references]
    for key, name in _STATISTIC_LABELS.items():
        rows.append([name, *(_format_number(getattr(values, key)) for values in statistics)])
    if (topics := evaluation.topics) is not None:
        boxes = [*topics.systems.values(), topics.references]
        rows.append(["Topic KL, median", *(_format_number(box.median) for box in boxes)])
    rows.append(
        [
            "Documents per second",
            *(_format_number(system.documents_per_second, 0) for system in systems),
            "",
        ]
    )
    title = f"{get_measure_label(evaluation)} on {len(evaluation.examples):,} documents"
    title += f" of {evaluation.test_set}" if evaluation.test_set else ""
    return Table(
        title, ["", *evaluation.systems, "References"], rows, 1, _list_footnotes(evaluation)
    )


def build_comparisons_table(evaluation: Evaluation) -> Table:
    """Return the significance tests of `evaluation`, with one row per system pair and metric."""
    rows = [
        [
            f"{first} vs {second}" if metric == "rouge1" else "",
            ROUGE_METRICS[metric],
            f"{difference.mean:+.2f}",
            _format_p_value(difference.t_test_p),
            _format_p_value(difference.bootstrap_p),
            *(f"{count:,}" for count in (difference.wins, difference.ties, difference.losses)),
        ]
        for first, second, differences in evaluation.comparisons
        for metric, difference in differences.items()
    ]
    header = ["", "", "Gain", "t-test p", "Bootstrap p", "Wins", "Ties", "Losses"]
    return Table("Paired, two-tailed tests", header, rows, 2, _list_footnotes(evaluation))


def build_tally_table(tally: Tally) -> Table:
    """Return the human evaluation scores of `tally`, with one row per system."""
    rows: dict[str, list[str]] = {}
    for criterion, standings in tally.standings.items():
        leaders = tally.leaders[criterion]
        for name, (score, p) in standings.items():
            if p is None or name in leaders:
                p_value = "tied" if len(leaders) > 1 else "best"
            else:
                p_value = _format_p_value(p) + " *" * (p < 0.05)
            rows.setdefault(name, [name]).extend([_format_number(score), p_value])
    header = ["", *(cell for label, _ in CRITERIA.values() for cell in (label, "p"))]
    title = f"Raters: {tally.raters:,}. Votes: {tally.votes:,}."
    footnotes = [
        f"A score is the average rater's picks of a system, over {tally.documents:,} documents.",
        "* The gap to the highest score is significant, by a paired t-test over documents.",
    ]
    return Table(title, header, list(rows.values()), 1, footnotes if rows else [])
