"""The interface between the summarization pipeline and a runtime."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from gistmill.arrays import Floats, Ints
from gistmill.config.generation import GenerationOptions
from gistmill.preprocessing.features import EncoderInputs
from gistmill.preprocessing.scoring_inputs import ScoringInputs

SOURCES = ("copy", "concept", "topic", "vocabulary")


class SearchBatch(NamedTuple):
    """D documents and their constraints. Lengths count tokens."""

    inputs: EncoderInputs
    target_lengths: Ints  # [D]
    max_lengths: Ints  # [D]
    min_lengths: Ints | None = None  # [D]
    banned_ids: Ints | None = None  # [D, any]


class Hypothesis(NamedTuple):
    extended_ids: list[int]
    log_probability: float
    is_finished: bool
    """Whether the model generated the end token."""


class Generation(NamedTuple):
    """The output for one document."""

    hypotheses: list[Hypothesis]
    """From beam search, best first."""
    samples: list[Hypothesis]


class TokenAttribution(NamedTuple):
    """The origin of each of T output tokens."""

    shares: Floats  # [T, SOURCES] of its probability
    copy_positions: Ints  # [T] the source position with the largest part of the copy share
    concept_positions: Ints  # [T] likewise for the concept share
    topics: Ints  # [T] the topic with the largest part of the topic share


class ScoringEngine(Protocol):
    def run_head(self, name: str, inputs: ScoringInputs) -> list[Floats]:
        """Return the logits of the head `select` or `verify` for the single row of `inputs`."""


class Engine(ScoringEngine, Protocol):
    max_batch_positions: int
    """The largest product of documents, source positions and hypotheses for one `generate`."""
    window_scale: float
    """Multiplies the amount of text that one thread summarizes at a time."""
    prefers_wide_buckets: bool
    """Whether a small batch costs more than the padding that would make it larger."""

    def generate(self, batch: SearchBatch, options: GenerationOptions) -> list[Generation]:
        """Decode each document of `batch`. No result depends on the other documents."""

    def explain(self, batch: SearchBatch, extended_ids: Sequence[int]) -> TokenAttribution:
        """Attribute the summary `extended_ids` of the single document in `batch`."""
