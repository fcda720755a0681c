"""The `trail` setting: features that match the summary's last three tokens against the source.

Feeding attention back tells the decoder its source position, but forces training to run step by
step. These features give the same information in parallel.
"""

from torch import Tensor, nn
from torch.nn import functional

from gistmill.network.backbones.base import zero_initialize

_LONGER_MATCH_FACTOR = 16.0


def _shift_right(values: Tensor, count: int) -> Tensor:
    return functional.pad(values, (count, 0), value=-1)[..., :-count]


def match_recent_tokens(source_ids: Tensor, recent_ids: Tensor) -> Tensor:
    """Return weights [D, Q, S] on the last of `recent_ids` in `source_ids`, by match length."""
    source = source_ids[:, None]
    last = (source == recent_ids[..., 0:1]).float()
    second = (_shift_right(source, 1) == recent_ids[..., 1:2]).float()
    third = (_shift_right(source, 2) == recent_ids[..., 2:3]).float()
    weights = last * (1 + second * (_LONGER_MATCH_FACTOR + _LONGER_MATCH_FACTOR**2 * third))
    return weights / weights.sum(-1, keepdim=True).clamp(min=1)


class SourceMatchFeatures(nn.Module):
    def __init__(self, value_size: int, input_size: int, query_size: int) -> None:
        super().__init__()
        self.read = zero_initialize(nn.Linear(value_size, input_size, bias=False))
        self.steer = zero_initialize(nn.Linear(query_size, 3))

    def compute_input(self, matches: Tensor, values: Tensor) -> Tensor:
        """Project the encoder's `values` at `matches` to the decoder's input size."""
        return self.read(matches @ values)  # type: ignore[no-any-return]

    def compute_bias(self, queries: Tensor, matches: Tensor, match_totals: Tensor) -> Tensor:
        """Return attention scores for the position after `matches`, later ones, and used ones."""
        next_weight, later_weight, used_weight = (4 * self.steer(queries)).split(1, -1)
        next_positions = functional.pad(matches, (1, 0))[..., :-1]
        bias: Tensor = next_weight * next_positions + later_weight * next_positions.cumsum(-1)
        return bias + used_weight * match_totals.clamp(max=1)  # type: ignore[no-any-return]
