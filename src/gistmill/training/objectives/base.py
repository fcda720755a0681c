"""The interfaces between the trainer and a training objective."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from gistmill.corpus.pairs import Pair
from gistmill.network.backbones.base import DropoutFunction, Tensors, skip_dropout
from gistmill.network.summarizer import Summarizer
from gistmill.storage.model_config import Graph, ModelConfig
from gistmill.training.dataset import Dataset, Split
from gistmill.training.indexed_corpus import CorpusIndexer
from gistmill.training.knowledge import FoldedConcepts
from gistmill.training.request import TrainingRequest
from gistmill.training.workers import WorkerPool


class Losses(NamedTuple):
    """Sums over the pairs of a shard."""

    negative_log_likelihood: Tensor
    total: Tensor


type LossFunction = Callable[[Summarizer, Tensors], Losses]


class TrainingStep(NamedTuple):
    rows: Tensor
    """The rows of the token tables that the step uses."""
    softmax_size: int
    """The length of the prefix of `rows` that the softmax covers."""
    shards: list[LossFunction]
    """One per worker. Each takes the network, and `rows` of its tables."""
    token_count: int
    pair_count: int


class ValidationResult(NamedTuple):
    loss: float
    """Infinity marks a network that must not be kept."""
    metrics: dict[str, float]


class Validator(Protocol):
    def validate(self, network: Summarizer) -> ValidationResult:
        """Evaluate `network` on the validation pairs."""

    def estimate_seconds(self, network: Summarizer) -> float:
        """Estimate the duration of `validate` for `network`."""

    def describe_loss(self, loss: float) -> str:
        """Return the validation `loss` as a phrase."""


@dataclass(frozen=True)
class Objective:
    build_step: Callable[[int], TrainingStep]
    """Depends only on the seed and the step number."""
    validator: Validator
    validation_interval: int
    rate_factor: float = 1.0
    facts: list[str] = field(default_factory=list)
    """Lines for the log and the model card. They contain no training text."""
    examples: list[str] = field(default_factory=list)
    """Lines for the log alone."""


class TrainingContext(NamedTuple):
    dataset: Dataset
    concepts: FoldedConcepts | None
    config: ModelConfig
    graphs: dict[str, Graph]
    network: Summarizer
    workers: WorkerPool
    seed: int


class ObjectiveFactory(Protocol):
    """All that differs between `train`, `reinforce` and `adapt`, in the order of the calls."""

    extends_vocabulary: bool = True
    has_extracted_inputs: bool = False
    """Whether `read_inputs` extracted any text from markup."""

    def read_inputs(self, indexer: CorpusIndexer, request: TrainingRequest) -> None:
        """Read any inputs of `request` other than the pairs through `indexer`."""
        return

    def create_extra_pairs(
        self, request: TrainingRequest, train: Split, valid: Split
    ) -> list[Pair]:
        """Return pairs to add to those of `request`, which are `train` and `valid`."""
        return []

    def describe_run(self, request: TrainingRequest) -> str:
        """Return the `purpose` in the run's identity. A resumed run must give the same string."""

    def configure_model(self, config: ModelConfig, request: TrainingRequest) -> ModelConfig:
        """Return the final form of `config`, which was derived from the pairs of `request`."""
        return config

    def create_objective(self, context: TrainingContext) -> Objective:
        """Return the objective for `context`."""


def create_dropout(probability: float, seed: int, device: torch.device) -> DropoutFunction:
    """Return variational dropout, which drops the same features at every position of a pair."""
    if not probability:
        return skip_dropout
    generator = torch.Generator(device).manual_seed(seed)

    def apply_dropout(values: Tensor) -> Tensor:
        samples = torch.rand(len(values), 1, values.shape[-1], generator=generator, device=device)
        return values * ((samples >= probability) / (1 - probability))

    return apply_dropout
