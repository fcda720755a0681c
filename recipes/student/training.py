"""Train the decoder, the selector and the verifier on one encoder, one task per step."""

import logging
import os
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from examples import UNKNOWN_SLOTS, Example, ExampleEncoder, build_dataset, load_examples
from torch.nn import functional

from gistmill.config.settings import STYLES
from gistmill.network.backbones.base import DropoutFunction, Tensors
from gistmill.network.summarizer import Batch, Summarizer, create_network
from gistmill.preprocessing.scoring_inputs import ScoringInputs, build_verifier_inputs
from gistmill.storage.model_config import ModelConfig
from gistmill.storage.model_directory import read_model, write_model
from gistmill.text.vocabulary import BREAK
from gistmill.training.batching import BatchLoader
from gistmill.training.dataset import Split
from gistmill.training.distributed import initialize_distributed
from gistmill.training.indexed_corpus import IndexedCorpus
from gistmill.training.knowledge import FoldedConcepts
from gistmill.training.objectives.base import Losses, Objective, TrainingStep, create_dropout
from gistmill.training.train_state import TrainState
from gistmill.training.workers import WorkerPool

logger = logging.getLogger(__name__)

TASK_STYLES = {
    "summary": "summary",
    "title": "headline",
    "headline": "headline",
    "brief": "headline",
    "contrast": "headline",
    "compression": "compression",
}
"""The tasks of the decoder. `headline` has the chat model's labels, and `brief` all others.
`contrast` ranks the student's correct hypotheses above its faulty ones."""
SOURCE_LENGTHS = {"summary": 480, "title": 160, "verify": 55, "judge": 55} | dict.fromkeys(
    ["headline", "brief", "contrast", "compression"], 40
)
"""The usual number of tokens of an example, which sets the task's batch size."""
RATE_FACTORS = {
    "backbone.encoder.": 0.5,
    "tables.embedding": 0.3,
    "backbone.hints.": 0.3,
    "heads.verifier.hidden.": 0.1,
    "heads.verifier.output.": 0.3,
}
ARTICLE_DECODER_WEIGHT = 0.2
CONTRAST_WEIGHT, CONTRAST_MARGIN = 8.0, 1.0
WARMUP_STEPS, COOLDOWN_FRACTION = 30, 0.6
LOG_SECONDS, SAVE_SECONDS = 60, 240


class Stage(NamedTuple):
    """One run. `shares` gives each task's number of steps in a cycle."""

    minutes: float
    shares: dict[str, int]
    batch_tokens: int
    learning_rate: float
    frozen_layers: int
    """Freezing the encoder's inputs and first 3 layers saves a third of a CPU's time."""
    selector_only: bool
    """Freezes every other weight, so the headlines and their calibration don't change."""
    source_tokens: int
    seed: int


class PreparedStep(NamedTuple):
    task: str
    arrays: list[Any]
    """Each has a row per example."""
    rows: Any
    log_weights: Any


def choose_run(step: int, count: int, size: int, seed: int) -> range:
    """Return the `size` consecutive indices below `count` for `step`. An epoch has each once."""
    epoch, index = divmod(step, count // size)
    start = size * np.random.default_rng([seed, epoch]).permutation(count // size)[index]
    return range(start, start + size)


class ContrastSampler(NamedTuple):
    """Puts correct hypotheses in the first half of a batch, and their faulty ones in the second."""

    corpus: IndexedCorpus
    batch_size: int
    seed: int

    def sample_pairs(self, step: int) -> Split:
        size = self.batch_size // 4 * 4  # each of two shards keeps both halves aligned
        rows = choose_run(step, len(self.corpus.hashes), size, self.seed)
        return Split(self.corpus, np.array([*rows[::2], *rows[1::2]]))


class StepLoader:
    """Builds each step from its number alone, so that worker processes can run ahead."""

    def __init__(self, work: Path, config: ModelConfig, stage: Stage, process_count: int) -> None:
        self._examples, self._statements = load_examples(work, config, process_count)
        self._encoder, self._stage = ExampleEncoder(config), stage
        self._sizes = {
            task: stage.batch_tokens // min(size, stage.source_tokens)
            for task, size in SOURCE_LENGTHS.items()
        }
        sources = np.concatenate(
            [e.source for rows in self._examples.values() for e in rows[:40_000]]
        )
        counts = np.bincount(sources, minlength=len(config.vocabulary) + UNKNOWN_SLOTS)
        datasets = {
            t: build_dataset(rows, config, counts) for t, rows in self._examples.items() if rows
        }
        headlines = self._examples["headline"] + self._examples["brief"]
        concepts = FoldedConcepts(build_dataset(headlines, config, counts), config.settings)
        self.config, self._loaders = replace(config, concepts=concepts.table), {}
        for task, dataset in datasets.items():
            settings = config.settings.apply_overrides(
                {"batch_size": self._sizes[task], "summary_words": 100}
            )
            task_config = replace(self.config, settings=settings)
            self._loaders[task] = BatchLoader(dataset, task_config, concepts, stage.seed)
            if task == "contrast":
                sampler = ContrastSampler(dataset.train.corpus, self._sizes[task], stage.seed)
                self._loaders[task].sampler = sampler
        for statements in self._statements.values():
            statements.sort(key=lambda s: (len(s.premise) // 25, zlib.crc32(s.premise.encode())))
        turns = [
            ((i + 0.5) / count, task) for task, count in stage.shares.items() for i in range(count)
        ]
        self._cycle = [task for _, task in sorted(turns)]
        counts = {task: len(rows) for task, rows in (self._examples | self._statements).items()}
        logger.info("Examples: %s", counts)

    def prepare_step(self, step: int) -> PreparedStep:
        cycle_count, index = divmod(step, len(self._cycle))
        task = self._cycle[index]
        task_step = cycle_count * self._stage.shares[task] + self._cycle[:index].count(task)
        if task in self._statements:
            return self._prepare_verification(task, task_step)
        loader = self._loaders[task]
        batch, rows, log_weights = loader.build_training_batch(task_step)
        arrays = [tensor.numpy() for tensor in batch]
        if task in ("summary", "title"):
            indices = loader.sampler.sample_pairs(task_step).rows
            arrays += collate_labels([self._examples[task][index] for index in indices])
        return PreparedStep(task, arrays, rows.numpy(), log_weights.numpy())

    def _prepare_verification(self, task: str, step: int) -> PreparedStep:
        """Take a run of statements, which have similar premises."""
        size, split = self._sizes[task], self._encoder.splitter.split_words
        indices = choose_run(step, len(self._statements[task]), size, self._stage.seed)
        statements = [self._statements[task][index] for index in indices]
        pairs = [(split(s.premise.split()), split(s.text.split())) for s in statements]
        ids, numbers, segments = build_verifier_inputs(pairs, self.config.vocabulary)
        rows, local_ids = np.unique(ids, return_inverse=True)
        labels = np.array([statement.support for statement in statements], np.float32)
        return PreparedStep(task, [local_ids, numbers, segments, labels], rows, np.zeros(1))


def collate_labels(examples: list[Example]) -> list[Any]:
    """Return the fields of `SelectorLabels`, padded with -1."""
    fields = []
    for rows in zip(*(example.labels for example in examples), strict=True):
        fields.append(np.full((len(rows), max(map(len, rows))), -1, np.float32))
        for index, row in enumerate(rows):
            fields[-1][index, : len(row)] = row
    return fields


def sum_binary_losses(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Return the cross-entropy over the `labels` that are not negative."""
    losses = functional.binary_cross_entropy_with_logits(
        logits, labels.clamp(min=0), reduction="none"
    )
    return (losses * (labels >= 0)).sum()


def compute_selector_loss(
    network: Summarizer, states: torch.Tensor, labels: list[torch.Tensor], dropout: DropoutFunction
) -> torch.Tensor:
    indices, summary, headline, tokens = labels
    sentences = torch.arange(summary.shape[1], device=states.device)
    logits = network.heads.selector(
        states, (indices[:, None] == sentences[:, None]).float(), dropout
    )
    point_loss = -(logits.headline.log_softmax(-1) * headline.clamp(min=0)).sum()
    token_loss = sum_binary_losses(logits.tokens, torch.where(summary[:, :1] < 0, -1, tokens))
    return 4 * sum_binary_losses(logits.summary, summary) + 2 * point_loss + 0.12 * token_loss


def compute_losses(
    step: PreparedStep, shard: slice, seed: int, network: Summarizer, tables: Tensors
) -> Losses:
    device = tables["bias"].device
    tensors = [torch.from_numpy(np.ascontiguousarray(a[shard])).to(device) for a in step.arrays]
    dropout = create_dropout(network.settings.dropout / 2, seed, device)
    if step.task not in TASK_STYLES:
        (logits,) = network.run_head("verify", ScoringInputs(*tensors[:3]), tables, dropout)
        loss = sum_binary_losses(logits, tensors[3])
        return Losses(loss, 15 * loss)
    network.backbone.style_index = STYLES.index(TASK_STYLES[step.task])
    batch, labels = Batch(*tensors[: len(Batch._fields)]), tensors[len(Batch._fields) :]
    scores = network(batch, tables, torch.from_numpy(step.log_weights).to(device), dropout)
    if step.task == "contrast":
        correct, faulty = scores.log_likelihood.sum(1).chunk(2)
        loss = functional.softplus((faulty - correct + CONTRAST_MARGIN) / 2).sum()
        return Losses(2 * loss, CONTRAST_WEIGHT * loss - correct.sum())
    loss = -(scores.log_likelihood * (batch.target_ids[:, :1] != BREAK)).sum()
    if not labels:
        return Losses(loss, loss)
    selector_loss = compute_selector_loss(network, scores.encoder_states, labels, dropout)
    return Losses(selector_loss, selector_loss + ARTICLE_DECODER_WEIGHT * loss)


def _prepare_in_worker(step: int) -> PreparedStep:
    return _LOADER.prepare_step(step)


def iterate_steps(loader: StepLoader, process_count: int) -> Iterator[PreparedStep]:
    """Return every step in order. The workers are forked now, before CUDA is initialized."""
    global _LOADER
    _LOADER = loader
    pool = ProcessPoolExecutor(process_count, get_context("fork"))
    pending = [pool.submit(_prepare_in_worker, step) for step in range(2 * process_count)]

    def iterate() -> Iterator[PreparedStep]:
        with pool:
            for step in range(len(pending), 10**9):
                pending.append(pool.submit(_prepare_in_worker, step))
                yield pending.pop(0).result()

    return iterate()


def freeze_layers(network: Summarizer, layer_count: int) -> None:
    """Freeze the first `layer_count` encoder layers and, if there are any, all of their inputs."""
    backbone, encoder = network.backbone, network.backbone.encoder
    inputs = network.tables["embedding"], network.heads.verifier.features, backbone.hints
    if layer_count:
        for part in (*inputs, backbone.prefix, encoder.positions, encoder.norm):
            part.requires_grad_(False)
        encoder.freeze_layers(layer_count)


def train_student(work: Path, start: Path, output_directory: Path, stage: Stage) -> None:
    """Continue the model in `start` for one `stage`, on the examples in `work`."""
    model, process_count = read_model(start), max(1, len(os.sched_getaffinity(0)) - 2)
    settings = model.config.settings.apply_overrides({"source_words": stage.source_tokens})
    loader = StepLoader(work, replace(model.config, settings=settings), stage, process_count)
    steps, tasks = iterate_steps(loader, process_count), {}
    network = create_network(loader.config, model.weights)
    freeze_layers(network, stage.frozen_layers)
    if stage.selector_only:
        network.requires_grad_(False).heads.selector.requires_grad_(True)
    factors = {
        n: f
        for n, _ in network.named_parameters()
        for p, f in RATE_FACTORS.items()
        if n.startswith(p)
    }

    def build_step(number: int) -> TrainingStep:
        step = next(steps)
        tasks[number], count = step.task, len(step.arrays[0])
        shards = [
            partial(compute_losses, step, shard, hash((stage.seed, number, index)))
            for index, shard in enumerate(workers.split_shards(count))
        ]
        return TrainingStep(
            torch.from_numpy(step.rows), len(step.log_weights), shards, 15 * count, count
        )

    def save_model() -> None:
        output_directory.mkdir(parents=True, exist_ok=True)
        weights = state.averaged.export_weights()
        write_model(output_directory, model._replace(config=loader.config, weights=weights))

    with WorkerPool(initialize_distributed(), torch.get_num_threads(), 8) as workers:
        state = TrainState(network, Objective(build_step, None, 0), workers, factors)
        start_time = log_time = save_time = time.monotonic()
        number, losses, totals = 0, defaultdict(list), Counter()
        while (progress := (time.monotonic() - start_time) / (60 * stage.minutes)) < 1:
            factor = min(1, (number + 1) / WARMUP_STEPS, (1 - progress) / COOLDOWN_FRACTION)
            loss, count = state.update(number, stage.learning_rate * factor)
            losses[task := tasks.pop(number)].append(15 * loss)
            totals[task] += count
            number += 1
            if time.monotonic() > log_time + LOG_SECONDS:
                means = {task: f"{np.mean(values):.3f}" for task, values in sorted(losses.items())}
                logger.info("%.0f%%, step %d, loss per example %s", 100 * progress, number, means)
                log_time, losses = time.monotonic(), defaultdict(list)
            if time.monotonic() > save_time + SAVE_SECONDS:
                save_model()
                save_time = time.monotonic()
        save_model()
    steps.close()
    logger.info("Trained for %d steps on %s", number, dict(totals))
