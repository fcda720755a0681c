"""Distill from documents alone, and score the teacher and the student on real references.

The timed run comes first, on an empty label cache. The curve's runs then share that cache, so each
document is labelled once. Repeating the command resumes it.
"""

import argparse
import json
import logging
import time
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import gistmill
from gistmill.corpus.pairs import Pair, read_pairs
from gistmill.distillation.directory import DistillationDirectory
from gistmill.distillation.label_cache import open_cached_teacher
from gistmill.distillation.options import DistillationOptions
from gistmill.distillation.teacher_loading import load_teacher
from gistmill.text.sentences import ensure_sentence_lines
from gistmill.training.objectives.rouge_validator import compute_mean_f1
from inference_speed import BASELINE_SCRIPT
from scores import sample_rows
from timing import GISTMILL_COMMAND, measure_command, write_documents

CTRANSLATE2_DOCUMENTS = 32


class Task(NamedTuple):
    teacher: str
    prompt: str | None
    starting_model: str


TASKS = {
    "us_bills": Task("facebook/bart-large-cnn", None, "article"),
    "arxiv": Task("google/flan-t5-base", "Write a title for this paper: {document}", "headline"),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains TASK/train.jsonl.xz and test.jsonl.xz")
    parser.add_argument("work", type=Path, help="a directory for the labels and the models")
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("--minutes", type=float, default=45, help="of the timed run; 0 skips it")
    parser.add_argument("--curve", type=int, nargs="*", default=[100, 300, 1000, 3000])
    parser.add_argument("--curve-steps", type=int, help="by default, until validation plateaus")
    parser.add_argument("--documents", type=int, default=5000, help="training rows to choose from")
    parser.add_argument("--test-rows", type=int, default=200)
    parser.add_argument("--teacher", help="in place of the task's")
    parser.add_argument("--from", dest="start_from", help="in place of the bundled student")
    parser.add_argument(
        "--ctranslate2",
        type=Path,
        nargs=2,
        metavar=("ENV", "MODEL"),
        help="an environment with CTranslate2, and the model that bart_large_cnn.py converts",
    )
    return parser.parse_args()


def summarize_with_teacher(task: Task, documents: list[str], cache: Path) -> list[str]:
    """Return the unfiltered summaries of a teacher that reads as much as its window holds."""
    import torch

    teacher = load_teacher(task.teacher, "cuda" if torch.cuda.is_available() else "cpu")
    options = DistillationOptions(teacher=task.teacher, prompt=task.prompt)
    with open_cached_teacher(teacher, cache) as cached_teacher:
        label_options = options.resolve_label_options(teacher.default_options)
        return [r.reply.text for r in cached_teacher.request_replies(documents, label_options)]


def print_scores(
    name: str, summaries: list[str], test: list[Pair], teacher_rouge1: float | None = None
) -> float:
    """Print ROUGE against the references of `test`, and return ROUGE-1."""
    references = [pair.summary for pair in test]
    texts = (list(map(ensure_sentence_lines, side)) for side in (summaries, references))
    scores = list(compute_mean_f1(*texts).values())
    word_count = sum(len(summary.split()) for summary in summaries) / len(summaries)
    share = f", {scores[0] / teacher_rouge1:.1%} of the teacher's" if teacher_rouge1 else ""
    rouge = " / ".join(f"{score:.2f}" for score in scores)
    print(f"{name}: {rouge}{share}, {word_count:.0f} words", flush=True)
    return scores[0]


def describe_run(directory: Path) -> str:
    """Return what the labels of the run in `directory` cost, cached or not."""
    statistics = DistillationDirectory(directory, None).read_state().statistics
    return (
        f"{statistics.document_count:,} labels (teacher {statistics.teacher_seconds / 60:.1f} min, "
        f"checker {statistics.checker_seconds / 60:.1f} min, "
        f"{statistics.input_tokens:,} + {statistics.output_tokens:,} tokens, "
        f"{sum(statistics.rejections.values()):,} rejected)"
    )


def print_speeds(model: Path, documents: list[str], ctranslate2: list[Path] | None) -> None:
    """Time whole commands on the full `documents`, and CTranslate2 on the first few."""
    path = write_documents(model.with_name("documents.jsonl"), documents)
    command = [*GISTMILL_COMMAND, "summarize", path, "--model", model]
    speed = len(documents) / measure_command(command).seconds
    print(f"student: {speed:.2f} documents/s", flush=True)
    if ctranslate2:
        (environment, converted), sample = ctranslate2, documents[:CTRANSLATE2_DOCUMENTS]
        options = json.dumps({"beam_size": 0, "max_length": 0})
        command = [environment / "bin/python", BASELINE_SCRIPT, "ctranslate2_bart", converted]
        seconds = measure_command([*command, write_documents(path, sample), options]).seconds
        baseline = len(sample) / seconds
        print(f"CTranslate2: {baseline:.3f} documents/s, {speed / baseline:.1f} times slower")


def main() -> None:
    args = parse_arguments()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gistmill").setLevel(logging.INFO)
    task, work = TASKS[args.task], args.work / args.task
    task = task._replace(teacher=args.teacher or task.teacher)
    rows = islice(read_pairs(args.data / args.task / "train.jsonl.xz"), args.documents)
    all_test = list(read_pairs(args.data / args.task / "test.jsonl.xz"))
    test = sample_rows(all_test, args.test_rows)
    documents = [pair.document for pair in test]
    distill = partial(
        gistmill.distill,
        [pair.document for pair in rows],
        teacher=task.teacher,
        prompt=task.prompt,
        start_from=args.start_from,
        cache=work / "cache",
    )
    teacher_summaries = summarize_with_teacher(task, documents, work / "test-cache")
    teacher_rouge1 = print_scores("teacher", teacher_summaries, test)

    def print_model_scores(name: str, model: gistmill.Model) -> None:
        print_scores(name, [s.text for s in model.summarize_many(documents)], test, teacher_rouge1)

    print_model_scores("before", gistmill.load(args.start_from or task.starting_model))
    if args.minutes:
        directory, start_time = work / "timed", time.monotonic()
        if (work / "cache").exists() and not directory.exists():
            raise SystemExit(f"The timed run needs an empty cache, but {work / 'cache'} exists.")
        model = distill(out=directory, minutes=args.minutes)
        print(f"this command's distill call: {(time.monotonic() - start_time) / 60:.1f} minutes")
        print_model_scores(f"timed run, {describe_run(directory)}", model)
        timed_pairs = sample_rows(all_test, 5 * args.test_rows)
        print_speeds(directory, [pair.document for pair in timed_pairs], args.ctranslate2)
    for count in args.curve:
        model = distill(out=work / f"labels-{count}", max_labels=count, steps=args.curve_steps)
        print_model_scores(describe_run(model.directory), model)


if __name__ == "__main__":
    main()
