"""Measure throughput on a GPU: of training beside two CPU cores, or of inference.

Inference is timed after loading and a warm-up. A hub model runs with its own generation settings,
beside batched 16-bit `transformers`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import batched, islice
from pathlib import Path

import torch

import gistmill
from gistmill.corpus.pairs import read_pairs
from gistmill.engines.cuda import CudaEngine
from timing import GISTMILL_COMMAND, read_pairs_per_second, run_command

type Summarize = Callable[[list[str]], list[str]]


def measure_training(args: argparse.Namespace) -> None:
    for device, batch_size in (("cpu", None), ("cuda", None), ("cuda", 256)):
        with tempfile.TemporaryDirectory() as directory:
            command = [*GISTMILL_COMMAND, "train", args.pairs, "--out", directory, "--steps", "150"]
            command += ["--preset", args.preset]
            command += [f"--set=batch_size={batch_size}"] * (batch_size is not None)
            environment = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
            run_command(command, environment | {"OMP_NUM_THREADS": "2"})
            label = f"{args.preset}, {device}, batch size {batch_size or 'of the preset'}"
            print(f"{label}: {read_pairs_per_second(Path(directory)):,.0f} pairs/s")


def load_transformers(name: str, batch_size: int) -> Summarize:
    """Return a function that runs `generate` in bfloat16, on batches of similar lengths."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    network = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.bfloat16).to("cuda")
    tokenizer = AutoTokenizer.from_pretrained(name)
    options = dict((network.config.task_specific_params or {}).get("summarization", {}))
    prompt = options.pop("prefix", "")
    max_length = getattr(network.config, "max_position_embeddings", 512)

    def summarize(texts: list[str]) -> list[str]:
        summaries: dict[str, str] = {}
        for batch in batched(sorted(texts, key=len), batch_size, strict=False):
            inputs = tokenizer(
                [prompt + text for text in batch],
                return_tensors="pt",
                padding=True,
                truncation=True,
                max_length=max_length,
            )
            ids = network.generate(**inputs.to("cuda"), **options)
            lines = tokenizer.batch_decode(ids, skip_special_tokens=True)
            summaries.update(zip(batch, lines, strict=True))
        return [summaries[text] for text in texts]

    return summarize


def iterate_systems(args: argparse.Namespace) -> Iterator[tuple[str, Summarize]]:
    model = gistmill.load(args.model, device="cuda")
    engine, is_checkpoint = model.pipeline.engine, model.config.generation is not None
    assert isinstance(engine, CudaEngine)

    def summarize(texts: list[str]) -> list[str]:
        return [summary.text for summary in model.summarize_many(texts, truncate=is_checkpoint)]

    yield "gistmill, float32", summarize
    engine.autocast_dtype = torch.bfloat16
    yield "gistmill, bfloat16", summarize
    if is_checkpoint:
        yield "transformers, bfloat16", load_transformers(args.model, args.batch_size)


def measure_inference(args: argparse.Namespace) -> None:
    pairs = list(islice(read_pairs(args.pairs), args.documents))
    documents, references = [p.document for p in pairs], [p.summary for p in pairs]
    for name, summarize in iterate_systems(args):
        summarize(documents[:2])
        start_time = time.perf_counter()
        summaries = summarize(documents)
        throughput = len(documents) / (time.perf_counter() - start_time)
        rouge1 = gistmill.rouge(summaries, references).rouge1.f1
        print(f"{name}: {throughput:,.2f} documents/s, ROUGE-1 {rouge1:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    training = commands.add_parser("training")
    training.add_argument("preset", choices=["headline", "article"])
    training.set_defaults(measure=measure_training)
    inference = commands.add_parser("inference")
    inference.add_argument("model", help="such as article, or facebook/bart-large-cnn")
    inference.add_argument("--documents", type=int, default=256)
    inference.add_argument("--batch-size", type=int, default=32, help="of transformers")
    inference.set_defaults(measure=measure_inference)
    for command in (training, inference):
        command.add_argument("pairs", type=Path, help="of headlines, or of articles")
    args = parser.parse_args()
    args.measure(args)


if __name__ == "__main__":
    main()
