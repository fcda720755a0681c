"""Time each feature through the command, Python and HTTP, on a small and a large input.

The inputs are WikiHow test articles, which no bundled model has trained on. A command's time
includes starting it. Python and HTTP are timed after a warm-up on another input.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import requests

import gistmill
from gistmill.corpus.pairs import Pair, read_pairs
from input_files import WRITERS
from timing import GISTMILL_COMMAND, measure_seconds, run_command, write_documents

MODELS = ["article", "headline", "article-fast", "headline-fast"]
OPTION_SETS: list[dict[str, Any]] = [
    *({"model": name} for name in MODELS),
    {"sentences": 5},
    {"ratio": 0.2},
    {"length": 150},
    {"max_words": 25},
    {"max_bytes": 150},
    {"focus": "what to avoid"},
    {"by_section": True},
    {"combine": True},
    {"truncate": True},
    {"explain": True},
    {"verify": True},
    {"model": "headline", "beam": 8},
    {"model": "headline", "draws": 16},
]
TEACHER = "google/flan-t5-small"
MIN_TRAINING_PAIRS = 20
TRAINING_STEPS = 10

load_model = cache(gistmill.load)


class Calls(NamedTuple):
    """One job through each interface."""

    arguments: list[object]
    call_python: Callable[[], object]
    request: tuple[str, dict[str, Any]] | None = None
    """A path, and the keyword arguments of `requests.post`."""


type Feature = Callable[[list[Pair], Path], Calls]
"""Writes the inputs for some pairs into a new directory."""


def format_flags(options: dict[str, Any]) -> list[str]:
    flags = ((f"--{name.replace('_', '-')}", value) for name, value in options.items())
    return [flag if value is True else f"{flag}={value}" for flag, value in flags]


def write_pairs(directory: Path, pairs: list[Pair]) -> Path:
    rows = (json.dumps({"document": p.document, "summary": p.summary}) + "\n" for p in pairs)
    (path := directory / "pairs.jsonl").write_text("".join(rows))
    return path


def prepare_summarize(options: dict[str, Any], pairs: list[Pair], directory: Path) -> Calls:
    texts = [pair.document for pair in pairs]
    keywords = {k: v for k, v in options.items() if k not in ("model", "combine", "explain")}

    def summarize() -> object:
        model = load_model(options.get("model", "article"))
        if "combine" in options:
            return model.summarize_combined(texts, **keywords)
        summaries = model.summarize_many(texts, **keywords)
        return [s.words if "explain" in options else s for s in summaries]

    path = write_documents(directory / "documents.jsonl", texts)
    request = "/summarize", {"json": {"texts": texts, **options}}
    return Calls(["summarize", path, "--jsonl", *format_flags(options)], summarize, request)


def prepare_file(extension: str, pairs: list[Pair], directory: Path) -> Calls:
    WRITERS[extension](path := directory / f"input.{extension}", [p.document for p in pairs])
    request = "/summarize/files", {"files": {"files": (path.name, path.read_bytes())}}
    return Calls(
        ["summarize", path, "--jsonl"],
        lambda: list(load_model("article").summarize_many(path)),
        request,
    )


def prepare_check(pairs: list[Pair], directory: Path) -> Calls:
    documents, summaries = [p.document for p in pairs], [p.summary for p in pairs]
    return Calls(
        ["check", write_pairs(directory, pairs), "--jsonl"],
        partial(gistmill.check, documents, summaries),
        ("/check", {"json": {"documents": documents, "summaries": summaries}}),
    )


def prepare_score(pairs: list[Pair], directory: Path) -> Calls:
    leads = [" ".join(pair.document.split()[:50]) for pair in pairs]
    (path := directory / "leads.txt").write_text("\n".join(leads))
    score = partial(gistmill.rouge, leads, [pair.summary for pair in pairs])
    return Calls(["score", path, write_pairs(directory, pairs)], score)


def prepare_evaluate(pairs: list[Pair], directory: Path) -> Calls:
    path = write_pairs(directory, pairs)
    return Calls(
        ["evaluate", path, "--model", "article"],
        lambda: gistmill.evaluate({"article": load_model("article")}, path),
    )


def prepare_train(pairs: list[Pair], directory: Path) -> Calls:
    path = write_pairs(directory, pairs)
    return Calls(
        ["train", path, "--out", directory / "command", "--steps", TRAINING_STEPS],
        partial(gistmill.train, path, directory / "python", steps=TRAINING_STEPS, quiet=True),
    )


def prepare_distill(pairs: list[Pair], directory: Path) -> Calls:
    path = write_documents(directory / "documents.jsonl", [pair.document for pair in pairs])
    options = {"teacher": TEACHER, "steps": TRAINING_STEPS}
    return Calls(
        ["distill", path, "--out", directory / "command", *format_flags(options)],
        partial(gistmill.distill, path, out=directory / "python", quiet=True, **options),
    )


FEATURES: dict[str, Feature] = {
    **{" ".join(format_flags(o)): partial(prepare_summarize, o) for o in OPTION_SETS},
    **{f".{extension}": partial(prepare_file, extension) for extension in WRITERS},
    "check": prepare_check,
    "score": prepare_score,
    "evaluate": prepare_evaluate,
    "train": prepare_train,
    "distill": prepare_distill,
}
TRAINING_FEATURES = "train", "distill"


@contextmanager
def run_server() -> Iterator[str]:
    """Yield the URL of a loopback server with the bundled models."""
    command = [*GISTMILL_COMMAND, "serve", "--port=0", *(f"--model={name}" for name in MODELS)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stderr.readline().rpartition(':')[2])}"
        finally:
            server.terminate()


def measure_in_process(calls: Calls, url: str) -> list[float | None]:
    """Return the seconds of the Python call, and of any request to `url`."""
    if calls.request is None:
        return [measure_seconds(calls.call_python), None]
    post = partial(requests.post, url + calls.request[0], **calls.request[1])
    return [measure_seconds(calls.call_python), measure_seconds(lambda: post().raise_for_status())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains wikihow/test.jsonl.xz")
    parser.add_argument("--rows", type=int, default=100, help="of the large input")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the features' names")
    args = parser.parse_args()
    pairs = list(read_pairs(args.data / "wikihow/test.jsonl.xz"))
    print("| Seconds | Small: command | Python | HTTP | Large: command | Python | HTTP |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as root, run_server() as url:
        directories = (Path(tempfile.mkdtemp(dir=root)) for _ in count())
        for name, prepare in FEATURES.items():
            if not any(part in name for part in args.only):
                continue
            if name not in TRAINING_FEATURES:
                measure_in_process(prepare(pairs[-2:], next(directories)), url)
            cells = []
            for size in MIN_TRAINING_PAIRS if name in TRAINING_FEATURES else 1, args.rows:
                calls = prepare(pairs[:size], next(directories))
                seconds = measure_seconds(run_command, [*GISTMILL_COMMAND, *calls.arguments])
                cells += [seconds, *measure_in_process(calls, url)]
            row = " | ".join("" if c is None else f"{c:.{1 if c >= 1 else 2}f}" for c in cells)
            print(f"| `{name}` | {row} |", flush=True)


if __name__ == "__main__":
    main()
