"""Attention scores: dot-product, and the papers' additive form. Either may see coverage."""

import torch
from torch import Tensor, nn

from gistmill.network.backbones.attention_autograd import (
    AdditiveScores,
    WeightedSum,
    attach_gradient_buffer,
    compute_activations,
)
from gistmill.network.backbones.base import Tensors


class DotAttention(nn.Module):
    """q·k, where one narrow projection of the encoder's states is both key and value."""

    def __init__(self, state_size: int, query_size: int, size: int, coverage: bool) -> None:
        super().__init__()
        self.value_size = size
        self.key = nn.Linear(state_size, size)
        self.query = nn.Linear(query_size, size)
        self.coverage = nn.Parameter(torch.zeros(1)) if coverage else None

    def precompute_memory(self, states: Tensor) -> Tensors:
        return {"values": self.key(states)}

    def forward(self, memory: Tensors, queries: Tensor, coverage: Tensor | None) -> Tensor:
        scores: Tensor = (
            self.query(queries) * self.value_size**-0.5 @ memory["values"].transpose(1, 2)
        )
        if self.coverage is None or coverage is None:
            return scores
        return scores + self.coverage * coverage


class AdditiveAttention(nn.Module):
    """vᵀ tanh(W_h h_i + W_s s_t + w_c c_i + b): concept paper Eq. 2, with See et al.'s coverage."""

    def __init__(self, state_size: int, query_size: int, size: int, coverage: bool) -> None:
        super().__init__()
        self.value_size = state_size
        self.key = nn.Linear(state_size, size, bias=False)
        self.query = nn.Linear(query_size, size)
        self.v = nn.Parameter(torch.randn(size) * size**-0.5)
        self.coverage = nn.Parameter(torch.zeros(size)) if coverage else None

    def precompute_memory(self, states: Tensor) -> Tensors:
        return attach_gradient_buffer("values", states) | attach_gradient_buffer(
            "keys", self.key(states)
        )

    def forward(self, memory: Tensors, queries: Tensor, coverage: Tensor | None) -> Tensor:
        arguments = memory["keys"], self.query(queries), coverage, self.coverage
        if "keys_gradient" not in memory:
            return 2 * (compute_activations(*arguments) * self.v).sum(-1)
        scores: Tensor = AdditiveScores.apply(*arguments, self.v, memory["keys_gradient"])
        return scores


def compute_context(memory: Tensors, attention: Tensor) -> Tensor:
    """Return h*_t of Eq. 2 [D, Q, V]: the values in `memory`, weighted by `attention`."""
    if "values_gradient" not in memory:
        return attention @ memory["values"]
    summed: Tensor = WeightedSum.apply(attention, memory["values"], memory["values_gradient"])
    return summed


def compute_coverage_loss(attention: Tensor) -> Tensor:
    """Return [D, Q]: the overlap of each step's `attention` with that of the earlier steps."""
    return torch.minimum(attention, attention.cumsum(1) - attention).sum(-1)
