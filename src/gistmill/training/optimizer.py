"""AdamW and Adagrad that update only the rows of the token tables that a batch uses."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adamw import adamw

from gistmill.network.backbones.base import Tensors
from gistmill.network.summarizer import Summarizer

TABLE_PREFIX = "tables."
_ADAGRAD_INITIAL_ACCUMULATOR = 0.1


class SparseOptimizer:
    """Updates `network`. `rate_factors` multiply the learning rate, by parameter name."""

    def __init__(self, network: Summarizer, rate_factors: Mapping[str, float]) -> None:
        self._settings, self._rate_factors = network.settings, rate_factors
        self._weights = network.get_trainable_weights()
        is_adamw = self._settings.optimizer == "adamw"
        self.moments = [
            {name: torch.full_like(weight, initial) for name, weight in self._weights.items()}
            for initial in ((0.0, 0.0) if is_adamw else (_ADAGRAD_INITIAL_ACCUMULATOR,))
        ]

    def update(self, gradients: Tensors, rows: Tensor, learning_rate: float, step: int) -> None:
        """Apply `gradients` by parameter name. A table's gradient covers a prefix of `rows`."""
        rows_by_table = {
            n: rows[: len(g)] for n, g in gradients.items() if n.startswith(TABLE_PREFIX)
        }
        groups = [self._weights, *self.moments]
        slices = [
            group
            | {name: group[name].index_select(0, used) for name, used in rows_by_table.items()}
            for group in groups
        ]
        names_by_factor: dict[float, list[str]] = {}
        for name in gradients:
            names_by_factor.setdefault(self._rate_factors.get(name, 1.0), []).append(name)
        for factor, names in names_by_factor.items():
            tensors = ([group[name] for name in names] for group in (gradients, *slices))
            self._apply(learning_rate * factor, step, *tensors)
        for group, updated in zip(groups, slices, strict=True):
            for name, used in rows_by_table.items():
                group[name].index_put_((used,), updated[name])

    def _apply(
        self,
        rate: float,
        step: int,
        gradients: list[Tensor],
        weights: list[Tensor],
        *moments: list[Tensor],
    ) -> None:
        device, decay = weights[0].device, self._settings.weight_decay
        steps = list(torch.full((len(weights),), float(step), device=device).unbind())
        if self._settings.optimizer == "adamw":
            adamw(
                weights, gradients, moments[0], moments[1], [], steps, fused=True, amsgrad=False,
                beta1=0.9, beta2=0.99, lr=rate, weight_decay=decay, eps=1e-8, maximize=False,
            )  # fmt: skip
        else:
            adagrad(
                weights, gradients, moments[0], steps, fused=device.type == "cpu",
                lr=rate, weight_decay=decay, lr_decay=0.0, eps=1e-10, maximize=False,
            )  # fmt: skip
