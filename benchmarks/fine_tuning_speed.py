"""Compare the fine-tuning throughput of the student and of t5-small under `Seq2SeqTrainer`.

Both get the same pairs, batch size and token limits, and batches of similar lengths. Only training
steps are timed. Needs the `pretrained` extra.
"""

import argparse
import tempfile
import time
from itertools import islice
from pathlib import Path

import transformers

import gistmill
from gistmill.config.settings import Settings
from gistmill.corpus.pairs import Pair, read_pairs
from timing import read_pairs_per_second

BASELINE = "google-t5/t5-small"
BATCH_SIZES = {"gigaword": 32, "wikihow": 8}
"""The student's defaults."""


class StepClock(transformers.TrainerCallback):
    """Records when each step ends."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, *arguments: object, **keywords: object) -> None:
        self.times.append(time.perf_counter())


def measure_transformers(pairs: list[Pair], settings: Settings, steps: int, work: Path) -> float:
    """Return the pairs per second of `steps`, after one step of warm-up."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASELINE)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(BASELINE)

    def encode_text(text: str, max_length: int) -> list[int]:
        return tokenizer(text, truncation=True, max_length=max_length).input_ids

    rows = [
        {
            "input_ids": encode_text(pair.document, settings.source_words),
            "labels": encode_text(pair.summary, settings.summary_words),
        }
        for pair in pairs
    ]
    arguments = transformers.Seq2SeqTrainingArguments(
        str(work),
        max_steps=steps + 1,
        per_device_train_batch_size=settings.batch_size,
        train_sampling_strategy="group_by_length",
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=True,
    )
    clock, collator = StepClock(), transformers.DataCollatorForSeq2Seq(tokenizer, network)
    transformers.Seq2SeqTrainer(network, arguments, collator, rows, callbacks=[clock]).train()
    return steps * settings.batch_size / (clock.times[-1] - clock.times[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains gigaword/ and wikihow/")
    parser.add_argument("--steps", type=int, default=16, help="the pairs suffice for one epoch")
    args = parser.parse_args()
    for corpus, batch_size in BATCH_SIZES.items():
        all_pairs = read_pairs(args.data / corpus / "train.jsonl.xz")
        pairs = list(islice(all_pairs, (args.steps + 1) * batch_size))
        with tempfile.TemporaryDirectory() as directory:
            work = Path(directory)
            rows = [pair[:2] for pair in pairs]
            model = gistmill.train(rows, work / "student", steps=args.steps, quiet=True)
            speed = read_pairs_per_second(model.directory)
            baseline = measure_transformers(pairs, model.settings, args.steps, work / "baseline")
        print(f"{corpus}: {speed:.1f} pairs/s against {baseline:.1f}, {speed / baseline:.1f}×")


if __name__ == "__main__":
    main()
