"""Compare training throughput with OpenNMT-py 2.3.0, one system at a time.

Both read the same tokens. Only training steps are timed, and for gistmill also batch collation.
OpenNMT-py always has the papers' configuration: copying, additive attention and Adagrad. It splits
its 256 units between the encoder's directions, so its encoder is half as wide as gistmill's.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from gistmill.config.presets import PRESETS
from gistmill.config.settings import Settings
from gistmill.corpus.pairs import read_pairs
from gistmill.text.words import tokenize_words
from timing import GISTMILL_COMMAND, read_pairs_per_second, run_command


class Task(NamedTuple):
    corpus: str
    paper_preset: str
    overrides: dict[str, object]


TASKS = {
    "headline": Task("gigaword", "seq2seq", {"copy": True}),
    "article": Task("cnndm", "pointer-generator", {}),
}


def measure_opennmt(
    python: Path, pairs: Path, settings: Settings, seconds: float, work_directory: Path
) -> float:
    counts: Counter[str] = Counter()
    with (work_directory / "src").open("w") as src, (work_directory / "tgt").open("w") as tgt:
        for pair in read_pairs(pairs):
            document = tokenize_words(pair.document, settings.source_words).words
            summary = tokenize_words(pair.summary, settings.summary_words).words
            counts.update(document + summary)
            print(*document, file=src)
            print(*summary, file=tgt)
    del counts["<unk>"]
    (work_directory / "vocab").write_text("".join(f"{w}\t{n}\n" for w, n in counts.most_common()))
    config = {
        "data": {"corpus_1": {"path_src": "src", "path_tgt": "tgt"}},
        "src_vocab": "vocab",
        "share_vocab": True,
        "share_embeddings": True,
        "src_vocab_size": settings.vocabulary,
        "tgt_vocab_size": settings.vocabulary,
        "word_vec_size": settings.embedding_size,
        "encoder_type": "brnn",
        "enc_layers": settings.encoder_layers,
        "dec_layers": settings.encoder_layers,
        "rnn_size": settings.decoder_size,
        "input_feed": 1,
        "global_attention": "mlp",
        "copy_attn": True,
        "reuse_copy_attn": True,
        "dropout": 0,
        "optim": "adagrad",
        "learning_rate": settings.learning_rate,
        "adagrad_accumulator_init": 0.1,
        "max_grad_norm": settings.clip_norm,
        "batch_size": settings.batch_size,
        "seed": 1,
        "save_model": "model",
    }
    (work_directory / "config.yaml").write_text(json.dumps(config))
    script = Path(__file__).resolve().with_name("baseline_opennmt_training.py")
    command = [python.absolute(), script, "1", str(seconds), "-config", "config.yaml"]
    result = subprocess.run(command, cwd=work_directory, capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return float(result.stdout.split()[-1])


def measure_gistmill(
    pairs: Path, preset: str, overrides: dict[str, object], steps: int, output_directory: Path
) -> float:
    command = [*GISTMILL_COMMAND, "train", pairs, "--out", output_directory, "--preset", preset]
    command += [
        "--steps",
        str(steps),
        *(f"--set={key}={value}" for key, value in overrides.items()),
    ]
    run_command(command)
    return read_pairs_per_second(output_directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="contains gigaword/ and cnndm/, with train.jsonl.xz"
    )
    parser.add_argument(
        "--baseline-env", type=Path, required=True, help="a virtual environment with OpenNMT-py"
    )
    parser.add_argument("--seconds", type=float, default=30, help="of OpenNMT-py's steps per task")
    parser.add_argument("--keep", type=Path, help="a directory for OpenNMT-py's models")
    args = parser.parse_args()
    print("| Task | System | Pairs per second | Against OpenNMT-py |\n|---|---|--:|--:|")
    for name, task in TASKS.items():
        pairs = args.data / task.corpus / "train.jsonl.xz"
        settings = PRESETS[task.paper_preset].apply_overrides(task.overrides)
        with tempfile.TemporaryDirectory() as directory:
            work_directory = Path(directory)
            baseline = measure_opennmt(
                args.baseline_env / "bin/python", pairs, settings, args.seconds, work_directory
            )
            if args.keep:
                shutil.copy(work_directory / "model_step_0.pt", args.keep / f"{name}.pt")
            throughputs = {"OpenNMT-py 2.3.0": baseline}
            for preset, overrides, steps in (
                (task.paper_preset, task.overrides, 30),
                (name, {}, 200),
            ):
                throughputs[f"`{preset}`"] = measure_gistmill(
                    pairs, preset, overrides, steps, work_directory / preset
                )
        for system, throughput in throughputs.items():
            print(
                f"| {name} | {system} | {throughput:.1f} | {throughput / baseline:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    main()
