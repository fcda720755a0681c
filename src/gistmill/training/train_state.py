"""A network under training: one update, the weight average, and the tensors of a checkpoint."""

import math
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

import torch
from torch import Tensor

from gistmill.network.backbones.base import Tensors
from gistmill.network.summarizer import Summarizer
from gistmill.training.objectives.base import LossFunction, Objective, TrainingStep
from gistmill.training.optimizer import TABLE_PREFIX, SparseOptimizer
from gistmill.training.workers import WorkerPool

_AVERAGING_INTERVAL = 8


class UpdateResult(NamedTuple):
    loss: float
    """Per token. NaN if the step was skipped."""
    pair_count: int


class TrainState:
    def __init__(
        self,
        network: Summarizer,
        objective: Objective,
        workers: WorkerPool,
        rate_factors: Mapping[str, float],
    ) -> None:
        self.network = network.to(workers.device)
        self.settings, self.objective, self.distributed = (
            network.settings,
            objective,
            workers.distributed,
        )
        self.averaged = network.clone_trainable_weights() if self.settings.averaging else network
        """The network that is validated and saved."""
        self._workers, self._optimizer = workers, SparseOptimizer(network, rate_factors)
        self._prefetched: dict[int, Future[TrainingStep]] = {}
        self._dense_parameters = {
            name: value
            for name, value in network.named_parameters()
            if value.requires_grad and not name.startswith(TABLE_PREFIX)
        }

    def _gather_tables(self, rows: Tensor, softmax_size: int) -> Tensors:
        """Return `rows` of each token table, as autograd leaves."""
        is_complete = torch.equal(rows.cpu(), torch.arange(len(self.network.tables["bias"])))
        tables = {}
        for name, table in self.network.tables.items():
            used = rows[:softmax_size] if name == "topics" else rows
            values = (
                table.detach()[: len(used)] if is_complete else table.detach().index_select(0, used)
            )
            tables[name] = values.requires_grad_(table.requires_grad)
        return tables

    def update(self, step: int, learning_rate: float) -> UpdateResult:
        """Apply the gradient of `step` at `learning_rate`, unless it is not finite."""
        settings, workers, distributed = self.settings, self._workers, self.distributed
        future = self._prefetched.pop(step, None)
        work = future.result() if future else self.objective.build_step(step)
        rows = work.rows.to(workers.device)
        tables = self._gather_tables(rows, work.softmax_size)
        leaves = self._dense_parameters | {
            TABLE_PREFIX + n: t for n, t in tables.items() if t.requires_grad
        }

        def compute_gradients(compute_losses: LossFunction) -> tuple[Tensor, ...]:
            with workers.create_autocast(self.network.backbone.is_pretrained):
                losses = compute_losses(self.network, tables)
            gradients = torch.autograd.grad(
                losses.total, [*leaves.values()], materialize_grads=True
            )
            return losses.negative_log_likelihood.detach(), *gradients

        shards = work.shards[distributed.rank :: distributed.world_size]
        results = list(workers.map(compute_gradients, shards))
        # The rest is single-threaded, so another thread builds the next step.
        self._prefetched = {step + 1: workers.submit(self.objective.build_step, step + 1)}
        if not results:  # a short batch has no shard for this rank
            results = [(rows.new_zeros(()).float(), *map(torch.zeros_like, leaves.values()))]
        local_sums = [sum(parts[1:], parts[0]).contiguous() for parts in zip(*results, strict=True)]
        loss, *gradients = distributed.sum_tensors(local_sums)
        norm = float(torch.nn.utils.get_total_norm(gradients, foreach=True)) / work.token_count
        if not math.isfinite(norm):
            return UpdateResult(math.nan, work.pair_count)
        scale = settings.clip_norm / max(norm, settings.clip_norm) / work.token_count
        scaled = {name: gradient * scale for name, gradient in zip(leaves, gradients, strict=True)}
        self._optimizer.update(scaled, rows, learning_rate * self.objective.rate_factor, step)
        if (step + 1) % _AVERAGING_INTERVAL == 0 or step < _AVERAGING_INTERVAL:
            self._update_average(step + 1)
        return UpdateResult(float(loss) / work.token_count, work.pair_count)

    @torch.no_grad()
    def _update_average(self, step_count: int) -> None:
        """Average over about the last `averaging` fraction of `step_count` steps."""
        if self.averaged is not self.network:
            weight = min(1.0, _AVERAGING_INTERVAL / (self.settings.averaging * step_count))
            latest = self.network.get_trainable_weights()
            for name, average in self.averaged.get_trainable_weights().items():
                average.lerp_(latest[name], weight)

    def get_tensors(self) -> Tensors:
        """Return views of every tensor that resuming needs, under its checkpoint name."""
        groups = {f"moment{i}": moment for i, moment in enumerate(self._optimizer.moments)}
        groups["network"] = self.network.get_trainable_weights()
        if self.averaged is not self.network:
            groups["averaged"] = self.averaged.get_trainable_weights()
        return {f"{group}/{k}": v for group, tensors in groups.items() for k, v in tensors.items()}
