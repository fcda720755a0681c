"""KL divergence between the topics of documents and summaries (topic paper, Figure 1)."""

from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gistmill.knowledge.topics import TopicModel
from gistmill.text.words import tokenize_words

_BATCH_SIZE = 64


class Box(NamedTuple):
    """The five-number summary of a box plot."""

    minimum: float
    first_quartile: float
    median: float
    third_quartile: float
    maximum: float


def infer_thetas(model: TopicModel, texts: Sequence[str], max_words: int) -> NDArray[np.float64]:
    """Return θ [texts, K] under `model`, from the first `max_words` words of each of `texts`."""
    batches = batched(
        (tokenize_words(text, max_words).words for text in texts), _BATCH_SIZE, strict=False
    )
    return np.concatenate([model.infer_from_words(batch) for batch in batches], dtype=np.float64)


def compute_divergence_box(documents: NDArray[np.float64], summaries: NDArray[np.float64]) -> Box:
    """Return the quartiles of KL(`documents` ‖ `summaries`) over rows of θ, in nats."""
    divergences = (documents * np.log(documents / summaries)).sum(1).clip(0)
    return Box(*np.percentile(divergences, [0, 25, 50, 75, 100]).tolist())
