"""Time each hand-written optimization with and without it, in interleaved repeats.

Run it on an idle machine. A ratio is the time without over the time with, so above 1 is a gain.
A step is one thread's forward and backward pass, over pairs × source tokens × target tokens.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple
from unittest.mock import patch

import torch

import gistmill
from gistmill.config.presets import PRESETS
from gistmill.network.backbones import attention
from gistmill.network.backbones.attention_autograd import attach_gradient_buffer
from gistmill.network.backbones.base import Backbone, DecoderInput, Tensors, skip_dropout
from gistmill.network.backbones.layers import Linear
from gistmill.network.backbones.lstm import LstmBackbone
from gistmill.network.summarizer import create_network
from gistmill.storage.model_directory import read_model
from gistmill.training.distributed import initialize_distributed
from gistmill.training.initialization import configure_fine_tuning
from gistmill.training.workers import WorkerPool
from scores import read_rows, sample_rows
from timing import measure_seconds, run_command, write_documents

MIN_REPEATS = 3
ARTICLE_COUNT = 100
LSTM_SHAPES = {
    "pointer-generator": (4, 400, 16),
    "concept-pointer": (32, 35, 10),
    "article": (8, 400, 60),
}
"""Pairs, source tokens and target tokens of a step."""
TRANSFORMER_SHAPE, EMULATED_BFLOAT16_SHAPE = (8, 48, 12), (1, 16, 4)
PROCESS_TUNING = {
    "OPENBLAS_NUM_THREADS": "os.environ['OPENBLAS_NUM_THREADS'] = str(os.process_cpu_count())",
    "gc.freeze": "gc.freeze = lambda: None",
    "sys.setswitchinterval": "sys.setswitchinterval = lambda _: None",
}
"""The statement that disables each line of `gistmill.cli.app.main`."""

type Workload = Callable[[], object]


class Comparison(NamedTuple):
    optimization: str
    workload: str
    enabled: Workload
    disabled: Workload


def configure_pytorch() -> None:
    """Run on one thread, as a training worker does."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def run_backbone_step(backbone: Backbone, shape: tuple[int, int, int]) -> None:
    """Run a forward and a backward pass of `backbone` on a random batch of `shape`."""
    pair_count, source_length, target_length = shape
    device = next(backbone.parameters()).device
    with device:
        ids = torch.randint(1000, (pair_count, source_length))
        source = torch.randn(pair_count, source_length, backbone.input_size)
        inputs = DecoderInput(
            torch.randn(pair_count, target_length, backbone.input_size),
            torch.randint(1000, (pair_count, target_length, 3)),
            torch.ones(pair_count, target_length, dtype=torch.long),
        )
    memory, state = backbone.encode(source, ids, skip_dropout)
    loss = backbone.decode_teacher_forced(memory, state, inputs, skip_dropout).hidden.mean()
    loss.backward()
    loss.item()  # waits for a GPU


@cache
def create_lstm(preset: str) -> Backbone:
    return LstmBackbone(PRESETS[preset])


def run_lstm_step(preset: str) -> None:
    run_backbone_step(create_lstm(preset), LSTM_SHAPES[preset])


def describe_step(name: str, shape: tuple[int, int, int]) -> str:
    return f"{name} backbone step, {' × '.join(map(str, shape))}"


def build_linear_comparisons(backbone: str) -> Iterator[Comparison]:
    """Compare `Linear` with `nn.Linear`."""
    disable = patch.object(Linear, "forward", torch.nn.Linear.forward)
    model = gistmill.load(backbone, exact=True)
    stored, distributed = read_model(model.directory), initialize_distributed()
    settings = stored.config.settings.apply_overrides({"pretrained.tune": "adapters"})
    network = create_network(stored.config, stored.weights)
    configure_fine_tuning(network, replace(stored.config, settings=settings))
    network.to(distributed.device)
    with WorkerPool(distributed, 1, 1) as workers, workers.create_autocast(True):
        is_native = torch.is_autocast_enabled(distributed.device.type)
    shape = TRANSFORMER_SHAPE if is_native else EMULATED_BFLOAT16_SHAPE
    autocast = torch.autocast(distributed.device.type, torch.bfloat16)
    step = autocast(partial(run_backbone_step, network.backbone, shape))
    workload = describe_step(f"{backbone} LoRA", shape)
    workload += "" if is_native else "; bfloat16 is emulated, so training here never uses it"
    yield Comparison("autocast cache", workload, step, disable(step))


def attach_buffer_except(excluded: set[str], name: str, memory: torch.Tensor) -> Tensors:
    return {name: memory} if name in excluded else attach_gradient_buffer(name, memory)


def build_autograd_comparisons() -> Iterator[Comparison]:
    """Memory with no gradient buffer takes PyTorch's own backward pass."""
    for preset, optimization, excluded in (
        ("pointer-generator", "`AdditiveScores`", {"keys"}),
        ("pointer-generator", "`WeightedSum`", {"values"}),
        ("pointer-generator", "both, with `_FlushGradientBuffer`", {"keys", "values"}),
        ("concept-pointer", "both, with `_FlushGradientBuffer`", {"keys", "values"}),
    ):
        step, attach = partial(run_lstm_step, preset), partial(attach_buffer_except, excluded)
        disable = patch.object(attention, "attach_gradient_buffer", attach)
        workload = describe_step(f"`{preset}`", LSTM_SHAPES[preset])
        yield Comparison(optimization, workload, step, disable(step))


def run_step_in_process(pool: ProcessPoolExecutor, preset: str) -> None:
    pool.submit(run_lstm_step, preset).result()


def build_huge_page_comparisons() -> Iterator[Comparison]:
    """PyTorch reads `THP_MEM_ALLOC_ENABLE` once, so each value has its own process."""
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in "10"]
        for pool, value in zip(pools, "10", strict=True):
            with patch.dict(os.environ, THP_MEM_ALLOC_ENABLE=value):
                pool.submit(configure_pytorch)  # starts the process
        for preset in ("article", "pointer-generator"):
            steps = (partial(run_step_in_process, pool, preset) for pool in pools)
            workload = describe_step(f"`{preset}`", LSTM_SHAPES[preset])
            yield Comparison("`THP_MEM_ALLOC_ENABLE`", workload, *steps)


def run_summarize(documents: Path, setup: str) -> None:
    script = f"import gc, os, sys; {setup}; from gistmill.cli.app import main; main()"
    run_command([sys.executable, "-c", script, "summarize", documents, "--jsonl"])


def build_process_comparisons(articles: list[str]) -> Iterator[Comparison]:
    """Time whole `gistmill summarize` commands, with one line of `main` disabled at a time."""
    with tempfile.TemporaryDirectory() as directory:
        for name, setup in PROCESS_TUNING.items():
            texts = articles if name == "sys.setswitchinterval" else articles[:1]
            run = partial(run_summarize, write_documents(Path(directory, "input.jsonl"), texts))
            workload = f"`summarize` command, {len(texts)} article{'s' * (len(texts) > 1)}"
            yield Comparison(f"`{name}`", workload, partial(run, "pass"), partial(run, setup))


def measure_comparison(comparison: Comparison, seconds: float) -> str:
    """Return a table row. After a warm-up, the two variants alternate for about `seconds`."""
    enabled: list[float] = []
    disabled: list[float] = []
    variants = [(comparison.enabled, enabled), (comparison.disabled, disabled)]
    for workload, _ in variants:
        workload()
    deadline = time.monotonic() + seconds
    while len(enabled) < MIN_REPEATS or time.monotonic() < deadline:
        for workload, timings in variants:
            timings.append(measure_seconds(workload))
        variants.reverse()
    ratios = sorted(off / on for on, off in zip(enabled, disabled, strict=True))
    return (
        f"| {comparison.optimization} | {comparison.workload} | {1000 * median(enabled):,.0f} "
        f"| {1000 * median(disabled):,.0f} | {median(ratios):.2f} "
        f"| {ratios[0]:.2f} to {ratios[-1]:.2f} | {len(ratios)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="contains cnndm/test.jsonl.xz")
    parser.add_argument("--backbone", default="google-t5/t5-small")
    parser.add_argument("--seconds", type=float, default=4, help="per table row")
    args = parser.parse_args()
    rows = sample_rows(read_rows(args.data, "cnndm/test"), ARTICLE_COUNT)
    articles = [row["document"] for row in rows]
    configure_pytorch()
    print("| Optimization | Workload | With, ms | Without, ms | Median ratio | Range | Repeats |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for comparisons in (
        build_process_comparisons(articles),
        build_huge_page_comparisons(),
        build_autograd_comparisons(),
        build_linear_comparisons(args.backbone),
    ):
        for comparison in comparisons:
            print(measure_comparison(comparison, args.seconds), flush=True)


if __name__ == "__main__":
    main()
