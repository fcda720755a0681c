"""Data-parallel training under `torchrun`.

Every rank derives the same batch from the seed and the step, and so uses the same rows of the
token tables. Their gradients are then small dense tensors of one shape, which one all-reduce can
sum. Rank 0 runs the trainer and owns the output directory.
"""

import atexit
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

PROCESS_GROUP_TIMEOUT = timedelta(hours=1)
"""The other ranks wait while rank 0 fits topics, validates or saves."""


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    rank: int = 0
    world_size: int = 1

    def broadcast_values(self, *values: float) -> list[float]:
        """Return rank 0's `values` on every rank. Blocks for at most `PROCESS_GROUP_TIMEOUT`."""
        if self.world_size == 1:
            return list(values)
        message = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.broadcast(message, 0)
        return message.tolist()

    def broadcast_tensors(self, tensors: Iterable[Tensor]) -> None:
        """Overwrite `tensors` with those of rank 0."""
        for tensor in tensors if self.world_size > 1 else ():
            distributed.broadcast(tensor, 0)

    def sum_tensors(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        """Return the sums of `tensors` over all ranks, in one all-reduce."""
        if self.world_size == 1:
            return tensors
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        distributed.all_reduce(flat)
        parts = flat.split([tensor.numel() for tensor in tensors])
        return [part.view_as(tensor) for part, tensor in zip(parts, tensors, strict=True)]


def initialize_distributed() -> DistributedContext:
    """Return this process's context, joining the process group if `torchrun` launched it."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device(
            "cuda", int(os.environ.get("LOCAL_RANK", torch.cuda.current_device()))
        )
        torch.cuda.set_device(device)
        torch.backends.cuda.enable_cudnn_sdp(False)  # it compiles a plan for every new shape
    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        return DistributedContext(device)
    if not distributed.is_initialized():  # a second group would collide with the first's keys
        backend = "nccl" if device.type == "cuda" else "gloo"
        distributed.init_process_group(backend, timeout=PROCESS_GROUP_TIMEOUT)
        atexit.register(distributed.destroy_process_group)
    return DistributedContext(device, distributed.get_rank(), distributed.get_world_size())
