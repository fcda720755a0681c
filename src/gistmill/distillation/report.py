"""Compare the student with its teacher on held-out documents."""

import io
import time
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gistmill.corpus.pairs import Pair
from gistmill.distillation.directory import RunState
from gistmill.distillation.support_filter import CachedChecker
from gistmill.document.parsing import parse_text
from gistmill.faithfulness.support import SUPPORT_THRESHOLD
from gistmill.inference.model import Model
from gistmill.metrics.lead import choose_lead
from gistmill.training.objectives.rouge_validator import compute_mean_f1
from gistmill.training.report import shorten_text

_EXAMPLE_COUNT = 5
_WIDTH = 100


class SystemScores(msgspec.Struct):
    name: str
    rouge: dict[str, float] | None
    """F1 against the teacher's labels."""
    supported: float | None
    """The percentage of sentences."""
    documents_per_second: float | None


class Example(NamedTuple):
    document: str
    teacher: str
    student: str


class Report(msgspec.Struct):
    document_count: int
    teacher: SystemScores
    before: SystemScores
    student: SystemScores
    examples: list[Example]


def _summarize_timed(model: Model, documents: Sequence[str]) -> tuple[list[str], float]:
    """Return the summaries of `documents`, and the documents per second after a warm-up."""
    model.summarize(documents[0], format="text")
    start_time = time.perf_counter()
    results = model.summarize_many(parse_text(text, "text") for text in documents)
    summaries = [summary.text for summary in results]
    return summaries, len(documents) / (time.perf_counter() - start_time)


def build_report(
    held_out: Sequence[Pair],
    state: RunState,
    before: Model | None,
    student: Model,
    checker: CachedChecker,
) -> Report:
    """Score `student` and the model `before` training, or else Lead, on `held_out`."""
    documents, labels = [p.document for p in held_out], [p.summary for p in held_out]

    def score_system(name: str, summaries: list[str], speed: float | None) -> SystemScores:
        records = checker.check_pairs(list(zip(documents, summaries, strict=True)))
        flags = [support >= SUPPORT_THRESHOLD for r in records for _, support in r.sentences]
        rouge = None if summaries is labels else compute_mean_f1(summaries, labels)
        return SystemScores(name, rouge, 100 * fmean(flags) if flags else None, speed)

    if before is None:
        lead = choose_lead(None, documents, labels)
        baseline = score_system(lead.name, list(map(lead.summarize, documents)), None)
    else:
        baseline = score_system("Student before", *_summarize_timed(before, documents))
    summaries, speed = _summarize_timed(student, documents)
    seconds = state.statistics.teacher_seconds
    teacher_speed = state.statistics.document_count / seconds if seconds else None
    return Report(
        len(documents),
        score_system("Teacher", labels, teacher_speed),
        baseline,
        score_system("Student after", summaries, speed),
        list(map(Example, documents[:_EXAMPLE_COUNT], labels, summaries, strict=False)),
    )


def format_scores(report: Report) -> list[str]:
    """Return the scores of `report` as Markdown lines, which contain no document's text."""

    def format_row(name: str, cells: Iterable[float | None]) -> str:
        texts = ("" if cell is None else f"{cell:,.2f}" for cell in cells)
        columns = map(str.rjust, texts, (7, 7, 7, 11, 11), strict=True)
        return f"| {name:19} | {' | '.join(columns)} |"

    lines = [
        f"On {report.document_count:,} held-out documents. ROUGE is F1 against the teacher.",
        "",
        "|                     | ROUGE-1 | ROUGE-2 | ROUGE-L | Supported % | Documents/s |",
        "|---------------------|--------:|--------:|--------:|------------:|------------:|",
    ]
    for system in (report.teacher, report.before, report.student):
        rouge = system.rouge.values() if system.rouge else [None] * 3
        lines.append(
            format_row(system.name, [*rouge, system.supported, system.documents_per_second])
        )
    return lines


def format_examples(report: Report) -> list[str]:
    """Return the examples of `report` side by side, as plain text."""
    table = Table(box=box.SQUARE, show_lines=True, expand=True)
    for title in ("Document", "Teacher", "Student"):
        table.add_column(title, ratio=1, overflow="fold")
    for example in report.examples:
        table.add_row(*map(Text, map(shorten_text, example, (300, 900, 900), strict=True)))
    output = io.StringIO()
    Console(file=output, width=_WIDTH, color_system=None, force_jupyter=False).print(table)
    return output.getvalue().splitlines()


def describe_labels(state: RunState) -> list[str]:
    """Return lines about the labels of the run `state`."""
    statistics = state.statistics
    lines = [
        f"The teacher read {statistics.document_count:,} documents: "
        f"{statistics.input_tokens:,} input tokens and {statistics.output_tokens:,} output tokens."
    ]
    if statistics.rejections:
        lines.append(f"Rejected replies: {statistics.describe_rejections()}.")
    if statistics.trimmed_count:
        lines.append(f"{statistics.trimmed_count:,} labels lost an unsupported sentence or more.")
    return lines


def build_card_sections(
    state: RunState, report: Report, checker: str, min_support: float
) -> dict[str, list[str]]:
    """Return the model card's sections. Names and the prompt are code blocks, so they stay text."""

    def indent_text(text: str) -> list[str]:
        return ["", *(f"    {line}" for line in text.splitlines()), ""]

    filtering = [
        f"Sentences with a support below {min_support:g} were removed, as scored by:",
        *indent_text(checker),
    ]
    return {
        "Teacher": [
            "The training summaries are model-labelled, by:",
            *indent_text(state.teacher),
            "with the prompt:",
            *indent_text(state.prompt),
            *(filtering if min_support else ["They were not filtered by support.", ""]),
            *(f"- {line}" for line in describe_labels(state)),
        ],
        "Comparison with the teacher": format_scores(report),
    }
