"""One training run, from a request to a finished model directory."""

import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import torch

from gistmill.errors import GistmillError
from gistmill.export.onnx_export import export_graphs
from gistmill.inference.model import Model, load
from gistmill.storage.model_card import write_model_card
from gistmill.storage.model_config import Graph
from gistmill.training import report
from gistmill.training.distributed import DistributedContext, initialize_distributed
from gistmill.training.initialization import (
    check_parent,
    configure_fine_tuning,
    fork_rng,
    initialize_network,
)
from gistmill.training.knowledge import fit_topics
from gistmill.training.objectives.base import ObjectiveFactory, TrainingContext
from gistmill.training.preparation import PreparedRun, prepare_training
from gistmill.training.progress_display import ProgressDisplay
from gistmill.training.request import TrainingRequest
from gistmill.training.run_directory import RunDirectory
from gistmill.training.schedule import Schedule
from gistmill.training.train_state import TrainState
from gistmill.training.trainer import Trainer, run_follower
from gistmill.training.workers import WorkerPool

_SAVE_SECONDS_PER_PARAMETER = 2.5e-7


def run_training(request: TrainingRequest, factory: ObjectiveFactory) -> Model:
    """Run `request` under the objective of `factory`, and return the model on every rank."""
    if request.parent is not None:
        check_parent(request.resolve_settings()[0], request.parent)
    run = _TrainingRun(request, factory, initialize_distributed())
    model = run.run_follower() if run.distributed.rank else run.run_leader()
    run.distributed.broadcast_values(0)  # a barrier: the directory is now complete
    return model or load(request.output_directory)


class _TrainingRun:
    def __init__(
        self, request: TrainingRequest, factory: ObjectiveFactory, distributed: DistributedContext
    ) -> None:
        self._request, self._factory, self.distributed = request, factory, distributed
        self._options, self._directory = request.options, RunDirectory(request.output_directory)
        self._display = ProgressDisplay(request.options.quiet or distributed.rank > 0)

    def _prepare(self) -> tuple[PreparedRun, int]:
        started_run = self._directory.read_started_run()
        prepared = prepare_training(self._request, self._factory, started_run, self._display)
        return prepared, zlib.crc32(repr(prepared.identity).encode())

    def _add_topics(self, prepared: PreparedRun, can_fit: bool) -> PreparedRun:
        config, options = prepared.config, self._options
        if config.topics is not None or not config.settings.topics.enabled:
            return prepared
        fit = partial(
            fit_topics, prepared.dataset, config.settings, options.seed, options.budget.seconds
        )
        with self._display.show_spinner("Fitting topics"):
            topics = self._directory.load_topics(fit if can_fit else None)
        return prepared._replace(config=replace(config, topics=topics))

    @contextmanager
    def _create_state(self, prepared: PreparedRun) -> Iterator[tuple[TrainState, dict[str, Graph]]]:
        dataset, config, seed = prepared.dataset, prepared.config, self._options.seed
        with fork_rng(seed):
            network = initialize_network(config, dataset, self._request.parent)
            graphs = export_graphs(network, config.shortlist_size)  # before adapters are added
            rate_factors = configure_fine_tuning(network, config)
        with WorkerPool(
            self.distributed, torch.get_num_threads(), config.settings.batch_size
        ) as workers:
            context = TrainingContext(
                dataset, prepared.concepts, config, graphs, network, workers, seed
            )
            yield (
                TrainState(network, self._factory.create_objective(context), workers, rate_factors),
                graphs,
            )

    def run_follower(self) -> Model | None:
        """Prepare as rank 0 does, without writing, and then take a shard of each step."""
        prepared, checksum = self._prepare()
        is_unfinished, leader_checksum = self.distributed.broadcast_values(0, 0)
        if leader_checksum != checksum:
            raise GistmillError(
                f"Process {self.distributed.rank} has other pairs or settings than process 0."
            )
        if is_unfinished:
            with self._create_state(self._add_topics(prepared, can_fit=False)) as (state, _):
                run_follower(state)
        return None

    def run_leader(self) -> Model | None:
        """Train, and write the model and its card."""
        directory, display = self._directory, self._display
        with directory.lock():
            prepared, checksum = self._prepare()
            is_unfinished = directory.begin(prepared.identity, self._options.budget)
            prepared = self._add_topics(prepared, can_fit=is_unfinished)
            self.distributed.broadcast_values(is_unfinished, checksum)
            if not is_unfinished:
                display.log(f"This run has already finished. Its model is in {directory.path}.")
                return None
            write_card = partial(write_model_card, directory.path, prepared.config.settings)
            with self._create_state(prepared) as (state, graphs):
                card = {"Data": [f"- {fact}" for fact in self._report_start(prepared, state)]}
                write_card(card | {"Training": ["This run has not finished."]})
                outcome = f"{prepared.identity.purpose} {self._train(prepared, state, graphs)}"
            model = load(directory.path)
            scores, examples = report.evaluate_model(model, prepared.dataset)
            write_card(card | {"Training": [outcome], "Scores": scores})
            directory.finish(self._options.budget)
        display.log(outcome, "", *examples, *scores, "", f"The model is in {directory.path}.")
        return model

    def _report_start(self, prepared: PreparedRun, state: TrainState) -> list[str]:
        """Log the description of the data, and return the lines that the model card keeps."""
        display, world_size = self._display, self.distributed.world_size
        facts = report.describe_data(prepared.dataset, prepared.config) + state.objective.facts
        display.log(*facts, *state.objective.examples)
        is_new = self._request.parent is None
        display.log(
            *report.list_warnings(prepared.dataset, state.settings, is_new), level=logging.WARNING
        )
        device = "the GPU" if self.distributed.device.type == "cuda" else "the CPU"
        device += f", in {world_size} processes," * (world_size > 1)
        if self._request.default_start:
            display.log(f"Starting {self._request.default_start}.")
        display.log(f"Training on {device} with {prepared.settings_origin}.")
        return facts

    def _train(self, prepared: PreparedRun, state: TrainState, graphs: dict[str, Graph]) -> str:
        """Run the trainer, and describe the outcome."""
        budget, validator, network = self._options.budget, state.objective.validator, state.network
        if budget.seconds is not None:  # reserve time to validate, save, load and report
            reserve = 3 + 3 * validator.estimate_seconds(state.averaged)
            if network.backbone.is_pretrained:
                reserve += _SAVE_SECONDS_PER_PARAMETER * sum(map(torch.numel, network.parameters()))
            budget = budget._replace(seconds=budget.seconds - reserve)
        schedule = Schedule(state.settings, budget, state.objective.validation_interval)
        save_model = partial(self._directory.save_model, prepared.config, graphs)
        trainer = Trainer(
            state, schedule, self._directory, save_model, self._display, self._options.start_time
        )
        reason, progress = (
            trainer.run(validate_first=self._request.parent is not None),
            trainer.progress,
        )
        assert progress.best_loss is not None
        if not progress.best_step:
            self._display.log(
                "Training did not improve on the starting model, so its weights are unchanged",
                level=logging.WARNING,
            )
        tolerance = state.settings.loss_tolerance * (
            min(progress.best_loss, progress.best_step) > 0
        )
        tolerance_note = f" or up to {tolerance:.0%} more" * bool(tolerance)
        origin = (
            f"from step {progress.best_step:,}"
            if progress.best_step
            else "the one that it started from"
        )
        return (
            f"for {progress.seconds / 60:.1f} minutes, {progress.step:,} steps and "
            f"{progress.pair_count:,} pairs, until {reason}. The model kept is {origin}, "
            f"with {validator.describe_loss(progress.best_loss)}{tolerance_note}."
        )
