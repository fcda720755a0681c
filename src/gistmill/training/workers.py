"""Shard a batch among threads.

A small LSTM is a long chain of short operations, which intra-op threads barely speed up. One
thread per shard of whole pairs scales almost linearly.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import override

import torch

from gistmill.training.distributed import DistributedContext

_MIN_SHARD_PAIRS = 4
_MAX_WORKERS = 8


class WorkerPool(ThreadPoolExecutor):
    """Divides `thread_count` threads among workers that each take a shard of `batch_size`."""

    def __init__(self, distributed: DistributedContext, thread_count: int, batch_size: int) -> None:
        self.distributed, self.device, self.thread_count = (
            distributed,
            distributed.device,
            thread_count,
        )
        max_count = min(
            thread_count, batch_size // distributed.world_size // _MIN_SHARD_PAIRS, _MAX_WORKERS
        )
        self.worker_count = max(1, max_count) if self.device.type == "cpu" else 1
        self._previous_thread_count = torch.get_num_threads()
        self._threads_per_worker = max(1, thread_count // self.worker_count)
        torch.set_num_threads(self._threads_per_worker)
        super().__init__(self.worker_count, initializer=self._initialize_thread)

    def _initialize_thread(self) -> None:
        torch.set_num_threads(self._threads_per_worker)
        torch.set_flush_denormal(True)

    @override
    def __exit__(self, *_: object) -> None:
        self.shutdown(cancel_futures=True)
        torch.set_num_threads(self._previous_thread_count)

    def split_shards(self, pair_count: int) -> list[slice]:
        """Return a slice of `pair_count` pairs for each worker of each rank."""
        count = min(self.worker_count * self.distributed.world_size, pair_count)
        return [slice(index, None, count) for index in range(count)]

    def create_autocast(self, is_pretrained: bool) -> torch.autocast:
        """Return mixed precision on a GPU, and if `is_pretrained` on a CPU with bfloat16."""
        if self.device.type != "cuda":
            is_enabled = is_pretrained and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
            return torch.autocast("cpu", torch.bfloat16, is_enabled)
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.autocast("cuda", torch.bfloat16)
        return torch.autocast("cuda", torch.float16, not is_pretrained)  # T5 overflows float16
