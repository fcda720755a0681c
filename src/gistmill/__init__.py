"""Train a small abstractive summarizer in minutes, and run it fast."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gistmill.corpus.reader import Input as Input
    from gistmill.distillation.api import distill as distill
    from gistmill.errors import GistmillError as GistmillError
    from gistmill.evaluation.check import check as check
    from gistmill.evaluation.evaluate import evaluate as evaluate
    from gistmill.evaluation.results import Evaluation as Evaluation
    from gistmill.faithfulness.support import CheckedSummary as CheckedSummary
    from gistmill.inference.model import Model as Model
    from gistmill.inference.model import load as load
    from gistmill.inference.ray_dataset import summarize_dataset as summarize_dataset
    from gistmill.inference.summary import Sentence as Sentence
    from gistmill.inference.summary import Source as Source
    from gistmill.inference.summary import Summary as Summary
    from gistmill.inference.summary import Word as Word
    from gistmill.inference.transformers_pipeline import pipeline as pipeline
    from gistmill.knowledge.concepts import Concept as Concept
    from gistmill.knowledge.topics import Topic as Topic
    from gistmill.metrics.rouge import Rouge as Rouge
    from gistmill.metrics.rouge import rouge as rouge
    from gistmill.training.api import adapt as adapt
    from gistmill.training.api import reinforce as reinforce
    from gistmill.training.api import train as train

__version__: str

# A name is imported on first use, so that a command loads only what it needs.
_MODULES_BY_NAME = {
    "CheckedSummary": "faithfulness.support",
    "Concept": "knowledge.concepts",
    "Evaluation": "evaluation.results",
    "GistmillError": "errors",
    "Input": "corpus.reader",
    "Model": "inference.model",
    "Rouge": "metrics.rouge",
    "Sentence": "inference.summary",
    "Source": "inference.summary",
    "Summary": "inference.summary",
    "Topic": "knowledge.topics",
    "Word": "inference.summary",
    "adapt": "training.api",
    "check": "evaluation.check",
    "distill": "distillation.api",
    "evaluate": "evaluation.evaluate",
    "load": "inference.model",
    "pipeline": "inference.transformers_pipeline",
    "reinforce": "training.api",
    "rouge": "metrics.rouge",
    "summarize_dataset": "inference.ray_dataset",
    "train": "training.api",
}
__all__ = list(_MODULES_BY_NAME)


def _import_attribute(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("gistmill")
    if name not in _MODULES_BY_NAME:
        raise AttributeError(f"module 'gistmill' has no attribute {name!r}")
    return getattr(import_module(f"gistmill.{_MODULES_BY_NAME[name]}"), name)


if not TYPE_CHECKING:  # given a __getattr__, a type checker accepts any misspelled name
    __getattr__ = _import_attribute


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
