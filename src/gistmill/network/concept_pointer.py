"""The concept pointer (concept paper, Eq. 3 to 7): attention, passed on to words' concepts."""

import math

import torch
from torch import Tensor, nn

from gistmill.config.settings import ConceptSettings
from gistmill.network.backbones.base import MASKED_LOGIT, Tensors


class ConceptPointer(nn.Module):
    """A document has M instances, its distinct words that have concepts, with k candidates each.

    Together they are N = k·M slots, as [k, M]. Eq. 3 as printed is linear, so its context cancels
    in the softmax. We score a candidate by its word vector times W_1 [s_t, h*_t], which is its
    logit in Eq. 1.
    """

    def __init__(self, settings: ConceptSettings) -> None:
        super().__init__()
        self._settings = settings
        log_gamma = torch.tensor([math.log(settings.gamma)])
        self.log_gamma = nn.Parameter(log_gamma, requires_grad=settings.learn_gamma)

    def precompute_memory(self, concepts: Tensor, weights: Tensor) -> Tensors:
        """Return the step-independent terms for `concepts` [D, k, M] and their table `weights`."""
        # Eq. 4 over 1 + γ, so that it sums to 1, is (1 - mix)·p + mix·β.
        mix = self.log_gamma.sigmoid()
        return {
            "concept_words": concepts.flatten(1),
            "concept_padding": torch.where(weights > 0, 0.0, MASKED_LOGIT)[:, None],
            "concept_prior": ((1 - mix) * weights)[:, None],
            "concept_pull": (mix * weights.sum(1, keepdim=True))[:, None],
        }

    def forward(
        self, memory: Tensors, attention: Tensor, logits: Tensor, uniform_samples: Tensor | None
    ) -> Tensor:
        """Return [D, Q, N], like `logits`: α_ti · P^c_ij, times the instance's strength.

        `attention` [D, Q, M] is the attention on each instance. `uniform_samples` [D, M] selects
        candidates by Eq. 7 in training. Without it, all candidates count.
        """
        shape = logits.shape[0], logits.shape[1], self._settings.candidates, -1
        scores = (logits.reshape(shape) + memory["concept_padding"]).float()
        # Eq. 3, spelled out: ONNX Runtime's softmax is slow over an inner axis.
        exponentials = (scores - scores.detach().amax(2, keepdim=True)).exp()
        beta = exponentials / exponentials.sum(2, keepdim=True)
        weights: Tensor = memory["concept_prior"] + memory["concept_pull"] * beta  # Eq. 4
        if self._settings.selection == "argmax":  # Eq. 6
            candidates = torch.arange(shape[2], device=beta.device)[:, None]
            weights = weights * (beta.argmax(2, keepdim=True) == candidates).float()
        elif self._settings.selection == "random" and uniform_samples is not None:  # Eq. 7
            ends = weights.detach().cumsum(2)
            points = uniform_samples[:, None, None] * ends[:, :, -1:]
            weights = weights * ((ends > points).cumsum(2) == 1)
        return (attention[:, :, None] * weights).flatten(2)
