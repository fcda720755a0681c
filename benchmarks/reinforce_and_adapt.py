"""Compare reinforcement and adaptation with likelihood training for the same time.

Each run takes one core, two at a time, and is saved in WORK, so the same command resumes.
"""

import argparse
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import gistmill
from gistmill.corpus.pairs import Pairs
from scores import format_rouge, read_rows

HEADLINE_CORPORA = ["gigaword", "wikinews", "congress_press", "arxiv", "rss2023"]
TARGET_PROTOCOLS = {"duc2004": "duc2004", "congress_press": None}
"""The corpora to adapt to, and their protocols."""
NEW_FIELD_SOURCES, NEW_FIELD_PAIRS = ["wikinews", "congress_press", "arxiv"], 4000
STARTING_STEPS = {"gigaword": 2000, "mix": 4000}
MINUTES = {"gigaword": 4, "cnndm": 3, "mix": 2}


def build_source_settings(is_enabled: bool) -> dict[str, bool]:
    return {"concepts.enabled": is_enabled, "topics.enabled": is_enabled}


def run_in_parallel(*runs: Callable[[], object]) -> None:
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        list(pool.map(run_quietly, runs))


def run_quietly(run: Callable[..., object]) -> None:
    run(quiet=True)


def build_control_run(
    parent: Path | str, pairs: Pairs, output_directory: Path, **options: Any
) -> Callable[[], object]:
    """Return likelihood training from `parent` at the adaptation rate, without early stopping."""
    settings = gistmill.load(parent).settings
    overrides = {"learning_rate": settings.learning_rate * settings.adapt.rate, "patience": 1000}
    return partial(
        gistmill.train, pairs, output_directory, start_from=parent, settings=overrides, **options
    )


def print_table(
    data: Path, corpus: str, protocol: str | None, systems: dict[str, Path | str]
) -> None:
    """Print the test scores of `systems`, and the gain of the first over the second."""
    limit = 75 if protocol == "duc2004" else None
    pairs = read_rows(data, f"{corpus}/test")[:: 5 if protocol == "cnndm" else 1]
    result = gistmill.evaluate(systems, pairs, protocol, max_bytes=limit, truncate=True)
    print(f"\n{corpus}, {result.protocol.measure}\n")
    print("| Model | ROUGE-1 / 2 / L | Words | Repeated 3-grams, % |\n|---|---|--:|--:|")
    for name in systems:
        system = result.systems[name]
        analysis = f"{system.analysis.words:.1f} | {system.analysis.repeated_3grams:.2f}"
        print(f"| {name} | {format_rouge(result, name)} | {analysis} |")
    gains = result.comparisons[0].differences.values()
    print("| Gain |", " / ".join(f"{g.mean:+.2f} (p = {g.t_test_p:.3f})" for g in gains), "| | |")


def run_reinforcement_study(corpus: str, data: Path, work: Path) -> None:
    pairs = data / corpus / "train.jsonl.xz"
    parent = work / "gigaword" if corpus == "gigaword" else "article-fast"
    options: dict[str, Any] = {"minutes": MINUTES[corpus]}
    if corpus == "gigaword":
        run_in_parallel(
            partial(
                gistmill.train,
                pairs,
                parent,
                preset="headline",
                settings=build_source_settings(True),
                steps=STARTING_STEPS[corpus],
            )
        )
    else:  # the bundled model has trained on the pairs that would be held out
        options["valid"] = data / corpus / "valid.jsonl.xz"
    output_directories = {name: work / f"{corpus}-{name}" for name in ("reinforced", "control")}
    run_in_parallel(
        partial(gistmill.reinforce, parent, pairs, output_directories["reinforced"], **options),
        build_control_run(parent, pairs, output_directories["control"], **options),
    )
    print_table(data, corpus, corpus, {**output_directories, "start": parent})


def run_adaptation_study(data: Path, work: Path) -> None:
    pairs, parent = [data / corpus / "train.jsonl.xz" for corpus in HEADLINE_CORPORA], work / "mix"
    run_in_parallel(
        partial(
            gistmill.train,
            pairs,
            parent,
            preset="headline",
            settings=build_source_settings(False),
            steps=STARTING_STEPS["mix"],
        )
    )
    tests = {name: data / name / "test.jsonl.xz" for name in TARGET_PROTOCOLS}
    adapt = partial(gistmill.adapt, parent, pairs, minutes=MINUTES["mix"])
    adapt = partial(adapt, settings={"adapt.labels": 0})
    run_in_parallel(
        build_control_run(parent, pairs, work / "mix-control", minutes=MINUTES["mix"]),
        *(partial(adapt, work / f"mix-{name}", to=test) for name, test in tests.items()),
        partial(
            adapt,
            work / "mix-paper",
            to=tests["duc2004"],
            settings={"adapt.distance": "embeddings", "adapt.labels": 0},
        ),
    )
    for name, protocol in TARGET_PROTOCOLS.items():
        systems = {
            "adapted": work / f"mix-{name}",
            "control": work / "mix-control",
            "start": parent,
        }
        paper = {"adapted by embeddings": work / "mix-paper"} if name == "duc2004" else {}
        print_table(data, name, protocol, {**systems, **paper})


def run_new_field_study(data: Path, work: Path) -> None:
    """Start from a model that has converged on a few headlines, none of them newswire."""
    pairs = [
        (row["document"], row["summary"][0])
        for corpus in NEW_FIELD_SOURCES
        for row in read_rows(data, f"{corpus}/train")[:NEW_FIELD_PAIRS]
    ]
    parent, settings = work / "small", build_source_settings(False)
    run_in_parallel(
        partial(gistmill.train, pairs, parent, preset="headline", settings=settings, steps=1000)
    )
    documents = [row["document"] for row in read_rows(data, "reuters/valid")]
    gigaword, minutes = data / "gigaword/train.jsonl.xz", MINUTES["mix"]
    adapted, control, reinforced = (work / f"small-{n}" for n in ("adapted", "control", "rl"))
    run_in_parallel(
        partial(gistmill.adapt, parent, pairs, adapted, to=documents, minutes=minutes),
        build_control_run(parent, pairs, control, minutes=minutes),
        partial(gistmill.reinforce, parent, gigaword, reinforced, minutes=minutes),
        build_control_run(parent, gigaword, work / "small-tuned", minutes=minutes),
    )
    print_table(data, "reuters", None, {"adapted": adapted, "control": control, "start": parent})
    systems = {"reinforced": reinforced, "start": parent, "control": work / "small-tuned"}
    print_table(data, "gigaword", "gigaword", systems)


def main() -> None:
    studies = {name: partial(run_reinforcement_study, name) for name in ("gigaword", "cnndm")}
    studies["adaptation"] = partial(run_adaptation_study)
    studies["new-field"] = partial(run_new_field_study)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--studies", nargs="+", choices=studies, default=list(studies))
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    for name in args.studies:
        studies[name](args.data, args.work)


if __name__ == "__main__":
    main()
