"""The topic generator (topic paper, Eq. 6): a score for each word from the document's θ."""

import torch
from torch import Tensor

from gistmill.config.settings import TopicSettings
from gistmill.network.backbones.base import MASKED_LOGIT


def compute_topic_scores(
    theta: Tensor, table: Tensor, mask: Tensor, settings: TopicSettings
) -> Tensor:
    """Return scores [D, 1, C] from `theta` [D, 1, T], the rows of μ in `table`, and their `mask`.

    μᵀθ is the log of a geometric mean of topics, which suppresses each one's own words. A
    blend takes their arithmetic mean.
    """
    transposed = table.transpose(table.dim() - 2, table.dim() - 1)
    if settings.blend:
        scores = ((theta @ transposed.exp()).float() + 1e-20).log()
    else:
        scores = (theta @ transposed).float()
    return torch.where(mask[..., None, :] > 0, scores, MASKED_LOGIT)


def compute_topic_weights(
    scores: Tensor, log_weights: Tensor | int, settings: TopicSettings
) -> Tensor:
    """Return the q of Eq. 6 from `scores`, or in context a factor on the vocabulary's softmax."""
    return scores.exp() if settings.in_context else (scores + log_weights).softmax(-1)
