"""Compare the bundled models with baselines in speed, memory and ROUGE, one command at a time.

All get the same beam size and the same documents, truncated to 400 words. The baselines stop at
about the reference length, so that they generate no more text than gistmill does.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import NamedTuple

from gistmill.corpus.pairs import read_pairs
from scores import score_output
from timing import GISTMILL_COMMAND, CommandResult, measure_command, write_documents

BEAM_SIZE, COLD_START_COUNT = 4, 5
BASELINE_SCRIPT = Path(__file__).with_name("baseline_inference.py")


class Task(NamedTuple):
    corpus: str
    stride: int
    max_subword_tokens: int
    max_words: int
    """The two maxima are the output limits of t5-small and of OpenNMT-py."""
    latency_sample_count: int


TASKS = {"headline": Task("gigaword", 1, 14, 10, 41), "article": Task("cnndm", 60, 90, 60, 9)}


def measure_system(
    name: str, system: str, args: argparse.Namespace, directory: Path
) -> dict[str, object]:
    task = TASKS[name]
    pairs = list(read_pairs(args.data / task.corpus / "test.jsonl.xz"))[:: task.stride]
    texts = [" ".join(pair.document.split()[:400]) for pair in pairs]
    python, model, max_length = {
        "gistmill": (sys.executable, name, 0),
        "gistmill-fast": (sys.executable, f"{name}-fast", 0),
        "ctranslate2": (args.ctranslate2_env / "bin/python", args.t5, task.max_subword_tokens),
        "transformers": (
            args.pytorch_env / "bin/python",
            "google-t5/t5-small",
            task.max_subword_tokens,
        ),
        "opennmt": (args.pytorch_env / "bin/python", args.opennmt / f"{name}.pt", task.max_words),
    }[system]

    library = system.removesuffix("-fast")

    def run_system(texts: list[str], *mode: str) -> CommandResult:
        documents = write_documents(directory / "documents.jsonl", texts)
        if library == "gistmill" and not mode:
            flags = "--jsonl", "--model", model, "--beam", BEAM_SIZE
            return measure_command([*GISTMILL_COMMAND, "summarize", documents, *flags])
        options = json.dumps({"beam_size": BEAM_SIZE, "max_length": max_length})
        return measure_command([python, BASELINE_SCRIPT, library, model, documents, options, *mode])

    is_fast = library in ("gistmill", "ctranslate2")
    cold_starts = [
        run_system(texts[len(texts) // 2 :][:1]) for _ in range(COLD_START_COUNT if is_fast else 1)
    ]
    batch_runs = sorted(run_system(texts) for _ in range(3 if system == "gistmill-fast" else 1))
    median_run = batch_runs[len(batch_runs) // 2]
    return {
        "task": name,
        "system": system,
        "documents_per_second": round(len(texts) / median_run.seconds, 1),
        "warm_ms": round(
            1000
            * float(
                run_system(texts[:: len(texts) // task.latency_sample_count], "warm").lines[-1]
            ),
            1,
        ),
        "start_seconds": round(median(result.seconds for result in cold_starts), 3),
        "start_mb": round(cold_starts[0].peak_megabytes),
        "rouge": score_output(median_run.lines, [pair.summary for pair in pairs], task.corpus),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains gigaword/ and cnndm/, with test.jsonl.xz")
    parser.add_argument("--ctranslate2-env", type=Path, required=True, help="a virtual environment")
    parser.add_argument(
        "--pytorch-env", type=Path, default=Path(), help="one with transformers and OpenNMT-py"
    )
    parser.add_argument("--t5", type=Path, required=True, help="t5-small, converted")
    parser.add_argument(
        "--opennmt", type=Path, default=Path(), help="from training_speed.py --keep"
    )
    systems = ["gistmill", "gistmill-fast", "ctranslate2", "opennmt", "transformers"]
    parser.add_argument("--systems", nargs="+", choices=systems, default=systems)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for name in TASKS:
            for system in args.systems:
                print(json.dumps(measure_system(name, system, args, Path(directory))), flush=True)


if __name__ == "__main__":
    main()
