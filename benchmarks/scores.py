"""Read test sets, summarize them, and format ROUGE scores."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gistmill
from gistmill.corpus.pairs import read_examples
from gistmill.evaluation.results import Evaluation
from gistmill.metrics.rouge import ROUGE_METRICS
from gistmill.text.sentences import ensure_sentence_lines

DUC_LENGTH = 14

type Row = dict[str, Any]


def read_rows(data: Path, split: str) -> list[Row]:
    """Return each document of `split`, such as `cnndm/test`, with its list of references."""
    examples = read_examples(data / f"{split}.jsonl.xz")
    return [{"document": example.document, "summary": example.summaries} for example in examples]


def sample_rows(rows: list[Row], max_rows: int) -> list[Row]:
    """Return at most `max_rows` evenly spaced `rows`."""
    return rows[:: -(-len(rows) // max_rows)]


def summarize_split(model_directory: Path, rows: list[Row], split: str) -> list[str]:
    """Return the summaries of the `rows` of `split`, which are cached beside `model_directory`."""
    cache = model_directory.with_name(f"{model_directory.name}.{split.replace('/', '-')}.json")
    if not cache.exists():
        import torch

        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = gistmill.load(model_directory, device=device, threads=torch.get_num_threads())
        length = DUC_LENGTH if split.startswith("duc") else None
        documents = (row["document"] for row in rows)
        summaries = model.summarize_many(documents, length=length, truncate=True)
        cache.write_text(json.dumps([summary.text for summary in summaries]))
    return list(json.loads(cache.read_text()))


def format_rouge(evaluation: Evaluation, system: str) -> str:
    """Return ROUGE-1 / 2 / L of `system`, in the measure of the protocol of `evaluation`."""
    rouge, measure = evaluation.systems[system].rouge, evaluation.protocol.measure
    return " / ".join(f"{getattr(getattr(rouge, name), measure):.2f}" for name in ROUGE_METRICS)


def score_output(lines: Iterable[str], references: list[str], protocol: str) -> list[float]:
    """Return ROUGE-1, -2 and -L F1 of a command's JSON `lines`, split into sentences."""
    summaries = [ensure_sentence_lines(json.loads(line)["summary"]) for line in lines]
    result = gistmill.rouge(summaries, references, protocol)
    return [round(getattr(result, name).f1, 2) for name in ROUGE_METRICS]
