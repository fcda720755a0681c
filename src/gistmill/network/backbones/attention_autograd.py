"""Custom backward passes that keep attention within a CPU's cache.

A stepwise decoder reads the same [D, S, A] memory at every step. Autograd would
allocate a gradient of that size for each step, and keep each step's activations as well. Here the
steps add their gradients into one buffer, and activations are recomputed.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

BLOCK_ELEMENTS = 450_000


def attach_gradient_buffer(name: str, memory: Tensor) -> dict[str, Tensor]:
    """Return `memory` under `name`, with a gradient buffer if it is being trained on a CPU."""
    if not memory.requires_grad or memory.device.type != "cpu":
        return {name: memory}
    buffer = torch.zeros_like(memory)
    return {name: _FlushGradientBuffer.apply(memory, buffer), f"{name}_gradient": buffer}


class _FlushGradientBuffer(torch.autograd.Function):
    """The identity. Its backward pass runs after all its readers', and flushes their buffer."""

    @staticmethod
    def forward(ctx: Any, memory: Tensor, buffer: Tensor) -> Tensor:
        ctx.buffer = buffer
        return memory.view_as(memory)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        total = gradients[0] + ctx.buffer
        ctx.buffer.zero_()
        return total, None


class WeightedSum(torch.autograd.Function):
    """attention @ values."""

    @staticmethod
    def forward(ctx: Any, attention: Tensor, values: Tensor, buffer: Tensor) -> Tensor:
        ctx.save_for_backward(attention, values)
        ctx.buffer = buffer
        return attention @ values

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        attention, values = ctx.saved_tensors
        ctx.buffer.baddbmm_(attention.mT, gradients[0])
        return gradients[0] @ values.mT, None, None


def compute_activations(
    keys: Tensor, queries: Tensor, coverage: Tensor | None, w: Tensor | None
) -> Tensor:
    """Return sigmoid(2x) as [D, Q, S, A], where x is the argument of additive attention's tanh.

    tanh(x) is 2·sigmoid(2x) - 1, and the softmax cancels that constant. A CPU computes the
    sigmoid several times faster.
    """
    doubled = torch.add(2 * queries[:, :, None], keys[:, None], alpha=2)
    if coverage is not None and w is not None:
        doubled.addcmul_(coverage[..., None], 2 * w)
    return doubled.sigmoid_()


def _iterate_blocks(
    keys: Tensor, queries: Tensor, coverage: Tensor | None, w: Tensor | None
) -> Iterator[tuple[slice, Tensor]]:
    rows = max(1, BLOCK_ELEMENTS // (queries.shape[1] * keys[0].numel()))
    for start in range(0, len(keys), rows):
        block_rows = slice(start, start + rows)
        yield (
            block_rows,
            compute_activations(
                keys[block_rows],
                queries[block_rows],
                None if coverage is None else coverage[block_rows],
                w,
            ),
        )


class AdditiveScores(torch.autograd.Function):
    """2·compute_activations(keys, queries, coverage, w) @ v. The last argument is a buffer."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *inputs, v, ctx.buffer = arguments
        ctx.save_for_backward(*inputs, v)
        return 2 * torch.cat([block @ v for _, block in _iterate_blocks(*inputs)])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        keys, queries, coverage, w, v = ctx.saved_tensors
        upstream, twice_v = 2 * gradients[0], 2 * v
        d_queries, d_v = torch.empty_like(queries), torch.zeros_like(v)
        d_coverage, d_w = (None, None) if w is None else (torch.empty_like(coverage), 0 * w)
        for block_rows, block in _iterate_blocks(keys, queries, coverage, w):
            d_v += upstream[block_rows].flatten() @ block.flatten(0, 2)
            slope = block.addcmul_(block, block, value=-1).mul_(upstream[block_rows, ..., None])
            torch.sum(slope, 2, out=d_queries[block_rows])
            ctx.buffer[block_rows].addcmul_(
                slope[:, 0] if slope.shape[1] == 1 else slope.sum(1), twice_v
            )
            if d_coverage is not None and d_w is not None:
                d_coverage[block_rows] = slope @ (twice_v * w)
                d_w += twice_v * (coverage[block_rows].flatten() @ slope.flatten(0, 2))
        return None, d_queries * twice_v, d_coverage, d_w, d_v, None
