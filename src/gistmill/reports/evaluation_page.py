"""Render an evaluation as a self-contained HTML page without scripts."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gistmill.evaluation.results import Evaluation
from gistmill.metrics.rouge import ROUGE_METRICS, Score
from gistmill.metrics.text_statistics import DocumentIndex
from gistmill.reports.tables import build_comparisons_table, build_systems_table, get_measure_label
from gistmill.reports.templates import render_template
from gistmill.text.words import count_words, tokenize_words

_EXAMPLE_COUNT = 12
_MAX_DOCUMENT_CHARACTERS = 20_000


class Mark(NamedTuple):
    """A plotted value and its range."""

    name: str
    value: float
    low: float
    high: float
    box: tuple[float, float] | None = None
    """The quartiles of a box plot."""


class Plot(NamedTuple):
    title: str
    marks: list[Mark]
    note: str = ""

    def compute_ticks(self) -> list[float]:
        """Return evenly spaced axis ticks that span all marks."""
        low, high = min(mark.low for mark in self.marks), max(mark.high for mark in self.marks)
        min_step = max(high - low, 1.0) / 4
        unit = 10.0 ** math.floor(math.log10(min_step))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= min_step)
        return [step * n for n in range(math.floor(low / step), math.floor(high / step) + 2)]


class Cell(NamedTuple):
    name: str
    score: str
    segments: list[tuple[str, bool]]
    """The text as (segment, is_novel) pairs. A novel word is absent from the document."""


def _build_plots(evaluation: Evaluation) -> Iterator[Plot]:
    systems, measure = evaluation.systems.items(), evaluation.protocol.measure
    for metric, label in ROUGE_METRICS.items():
        marks = [
            Mark(name, getattr(getattr(system.rouge, metric), measure), *system.intervals[metric])
            for name, system in systems
        ]
        yield Plot(f"{label} {get_measure_label(evaluation)}, with its 95% interval", marks)
    statistics = {name: system.analysis for name, system in systems}
    statistics["References"] = evaluation.references
    for order in (1, 2):
        key = f"novel_{order}grams"
        values = {name: getattr(row, key) or 0.0 for name, row in statistics.items()}
        marks = [Mark(name, value, 0, value) for name, value in values.items()]
        yield Plot(f"Novel {order}-grams, %", marks)
    texts = {name: system.summaries for name, system in systems}
    texts["References"] = [text for example in evaluation.examples for text in example.summaries]
    marks = []
    for name, summaries in texts.items():
        median, low, high = np.percentile(list(map(count_words, summaries)), [50, 10, 90]).tolist()
        marks.append(Mark(name, median, low, high))
    yield Plot("Words: the median, and the middle 80%", marks)
    if (topics := evaluation.topics) is not None:
        boxes = topics.systems | {"References": topics.references}
        marks = [
            Mark(name, median, low, high, (first_quartile, third_quartile))
            for name, (low, first_quartile, median, third_quartile, high) in boxes.items()
        ]
        yield Plot(
            "KL divergence from the document's topics: lower is closer",
            marks,
            f"KL(document ‖ summary) in nats, under the topics of {topics.model}.",
        )


def _mark_novelty(text: str, source: DocumentIndex) -> list[tuple[str, bool]]:
    passage, segments, position = tokenize_words(text), [], 0
    for word, (start, end) in zip(passage.words, passage.spans, strict=True):
        if any(map(str.isalnum, word)) and not source.contains(word):
            segments += [(text[position:start], False), (text[start:end], True)]
            position = end
    return [*segments, (text[position:], False)]


def _select_examples(evaluation: Evaluation) -> Iterator[tuple[object, str, list[Cell]]]:
    """Yield evenly spaced rows of the test set, as (name, document, cells)."""
    count, measure = len(evaluation.examples), Score._fields.index(evaluation.protocol.measure)
    for row in np.unique(np.linspace(0, count - 1, _EXAMPLE_COUNT).astype(int)).tolist():
        example = evaluation.examples[row]
        source = DocumentIndex(example.document)
        cells = [Cell("Reference", "", _mark_novelty(text, source)) for text in example.summaries]
        for system in evaluation.systems.values():
            scores = " / ".join(f"{value:.0f}" for value in system.rouge.each[row, :, measure])
            cells.append(Cell(system.name, scores, _mark_novelty(system.summaries[row], source)))
        ellipsis = " ..." * (len(example.document) > _MAX_DOCUMENT_CHARACTERS)
        name = f"Row {row + 1}" if example.id is None else example.id
        yield name, example.document[:_MAX_DOCUMENT_CHARACTERS] + ellipsis, cells


def render_evaluation_page(evaluation: Evaluation) -> str:
    """Return the HTML page of `evaluation`."""
    segments = render_template(
        "evaluation.html",
        evaluation=evaluation,
        tables=[build_systems_table(evaluation), build_comparisons_table(evaluation)],
        plots=list(_build_plots(evaluation)),
        examples=list(_select_examples(evaluation)),
    )
    return "".join(segments)
