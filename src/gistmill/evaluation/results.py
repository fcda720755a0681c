"""The results of an evaluation."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gistmill.corpus.pairs import Example
from gistmill.evaluation.topic_divergence import Box
from gistmill.metrics.protocols import RougeProtocol
from gistmill.metrics.rouge import Rouge
from gistmill.metrics.significance import Difference
from gistmill.metrics.text_statistics import TextStatistics


@dataclass(frozen=True)
class SystemResult:
    name: str
    rouge: Rouge
    intervals: dict[str, tuple[float, float]]
    """For each metric, the 95% interval of the protocol's measure."""
    analysis: TextStatistics
    documents_per_second: float | None
    """None for summaries that were read from a file or list."""
    adapted_to: tuple[str, ...]
    """The names of the corpora that a model was adapted to."""
    summaries: list[str] = field(repr=False)
    supported: float | None = None
    """The percentage of its sentences that their documents support, if that was checked."""


class Comparison(NamedTuple):
    first: str
    second: str
    differences: dict[str, Difference]
    """For each metric, the first system's score minus the second's."""


class TopicDivergence(NamedTuple):
    model: str
    """The system whose topic model is used for all systems."""
    systems: dict[str, Box]
    references: Box

    def as_dict(self) -> dict[str, object]:
        systems = {name: box._asdict() for name, box in self.systems.items()}
        return {"model": self.model, "systems": systems, "references": self.references._asdict()}


@dataclass(frozen=True)
class Evaluation:
    protocol: RougeProtocol
    seed: int
    systems: dict[str, SystemResult]
    """By name, in the order given, with Lead last."""
    comparisons: list[Comparison]
    references: TextStatistics
    topics: TopicDivergence | None
    """None unless a model has topics."""
    notes: list[str]
    examples: list[Example] = field(repr=False)
    test_set: str | None = None
    """The path of the test set, as given. None if it was not read from files."""

    def as_dict(self) -> dict[str, object]:
        """Return the results as `gistmill evaluate --json` prints them."""
        return {
            "test_set": self.test_set,
            "documents": len(self.examples),
            "measure": self.protocol.measure,
            "signature": self.protocol.signature,
            "seed": self.seed,
            "systems": [
                {
                    "name": system.name,
                    **system.rouge.as_dict(),
                    "intervals": system.intervals,
                    "supported": system.supported,
                    **system.analysis._asdict(),
                    "documents_per_second": system.documents_per_second,
                    "adapted_to": list(system.adapted_to),
                }
                for system in self.systems.values()
            ],
            "references": self.references._asdict(),
            "comparisons": [
                {"first": first, "second": second}
                | {metric: difference._asdict() for metric, difference in differences.items()}
                for first, second, differences in self.comparisons
            ],
            "topic_kl": self.topics and self.topics.as_dict(),
            "notes": self.notes,
        }
