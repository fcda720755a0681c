"""Maximum likelihood over pairs that may have weights."""

import time
from contextlib import nullcontext
from functools import partial

import torch

from gistmill.network.backbones.base import Tensors
from gistmill.network.summarizer import Batch, Summarizer
from gistmill.training.batching import BatchLoader, PairWeights
from gistmill.training.objectives.base import (
    Losses,
    LossFunction,
    Objective,
    ObjectiveFactory,
    TrainingContext,
    TrainingStep,
    ValidationResult,
    create_dropout,
)
from gistmill.training.request import TrainingRequest
from gistmill.training.workers import WorkerPool


def _move_shard(batch: Batch, device: torch.device, shard: slice = slice(None)) -> Batch:
    return Batch(*(tensor[shard].contiguous().to(device) for tensor in batch))


class Likelihood:
    """Builds the steps of `loader`, and validates by the loss per token under the full softmax."""

    def __init__(self, loader: BatchLoader, workers: WorkerPool, seed: int) -> None:
        self._loader, self._workers, self._seed = loader, workers, seed

    def build_step(self, step: int) -> TrainingStep:
        batch, rows, log_weights = self._loader.build_training_batch(step)
        device, pair_count = self._workers.device, len(batch.target_ids)

        def compute_losses(
            index: int, shard: slice, network: Summarizer, tables: Tensors
        ) -> Losses:
            dropout = create_dropout(
                network.settings.dropout, hash((self._seed, step, index)), device
            )
            scores = network(
                _move_shard(batch, device, shard), tables, log_weights.to(device), dropout
            )
            loss = -scores.log_likelihood.sum()
            return Losses(
                loss, loss + network.settings.coverage_weight * scores.coverage_loss.sum()
            )

        slices = enumerate(self._workers.split_shards(pair_count))
        shards: list[LossFunction] = [partial(compute_losses, *arguments) for arguments in slices]
        return TrainingStep(
            rows, len(log_weights), shards, int((batch.target_ids >= 0).sum()), pair_count
        )

    @torch.no_grad()
    def _score_batch(
        self, network: Summarizer, item: tuple[Batch, torch.Tensor]
    ) -> tuple[float, float]:
        tables, (batch, weights), workers = dict(network.tables), item, self._workers
        with workers.create_autocast(True) if network.backbone.is_pretrained else nullcontext():
            scores = network(
                _move_shard(batch, workers.device), tables, torch.zeros_like(tables["bias"])
            )
        losses, token_counts = -scores.log_likelihood.sum(1).cpu(), (batch.target_ids >= 0).sum(1)
        return float((weights * losses).sum()), float((weights * token_counts).sum())

    def validate(self, network: Summarizer) -> ValidationResult:
        batches = self._loader.iterate_validation_batches()
        losses, token_counts = zip(
            *self._workers.map(partial(self._score_batch, network), batches), strict=True
        )
        loss = sum(losses) / sum(token_counts)
        return ValidationResult(loss, {"valid_loss": loss})

    def estimate_seconds(self, network: Summarizer) -> float:
        batches = list(self._loader.iterate_validation_batches())
        sample = [batches[len(batches) // 2]] * self._workers.worker_count
        for _ in range(2):  # the first pass is a warmup
            start_time = time.monotonic()
            list(self._workers.map(partial(self._score_batch, network), sample))
        return (time.monotonic() - start_time) * len(batches) / len(sample)

    def describe_loss(self, loss: float) -> str:
        return f"{'weighted ' * self._loader.is_weighted}validation loss {loss:.3f}"


def create_likelihood_objective(
    context: TrainingContext, weights: PairWeights | None = None
) -> Objective:
    """Return maximum likelihood on the pairs of `context`, with optional `weights`."""
    loader = BatchLoader(context.dataset, context.config, context.concepts, context.seed, weights)
    likelihood = Likelihood(loader, context.workers, context.seed)
    return Objective(likelihood.build_step, likelihood, loader.validation_interval)


class LikelihoodFactory(ObjectiveFactory):
    def describe_run(self, request: TrainingRequest) -> str:
        return "Trained from scratch" if request.parent is None else "Fine-tuned"

    def create_objective(self, context: TrainingContext) -> Objective:
        return create_likelihood_objective(context)
