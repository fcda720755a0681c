"""Open ONNX Runtime sessions on a CPU."""

import ctypes
import os
import sys
import threading
from collections.abc import Container
from functools import cache

from gistmill.storage.weights import Weights

# ONNX Runtime reads this as it is imported. Its telemetry writes into the user's cache directory.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

type Session = onnxruntime.InferenceSession

_REGISTRATION_LOCK = threading.Lock()


@cache
def _register_shared_arena() -> None:
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))


def open_session(
    model: bytes,
    weights: Weights | None = None,
    shared_names: Container[str] = (),
    *,
    runs_once: bool = False,
    shares_arena: bool = False,
) -> Session:
    """Return a session of `model` on one thread: parallel documents occupy the cores better.

    `weights` are the model's external initializers. The session copies all but `shared_names`,
    which the caller must keep alive. If it `runs_once`, it neither optimizes the graph nor keeps
    freed memory. If it `shares_arena`, it reuses the buffers of the other sessions that do.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern, options.log_severity_level = False, 3
    if runs_once:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_cpu_mem_arena = False
    if shares_arena:
        with _REGISTRATION_LOCK:
            _register_shared_arena()
        options.add_session_config_entry("session.use_env_allocators", "1")
    values = {n: onnxruntime.OrtValue.ortvalue_from_numpy(w) for n, w in (weights or {}).items()}
    for name, value in values.items():
        options.add_external_initializers([name], [value])
        if name in shared_names:
            options.add_initializer(name, value)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def release_free_memory() -> None:
    """Return the heap's free pages to the system, which glibc does only at the heap's end."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
