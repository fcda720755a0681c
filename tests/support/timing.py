"""Time measurement that other processes, threads and tests do not affect."""

import gc
import time


def measure_cpu_seconds(function, *arguments, run_count=3):
    """Return the lowest CPU time of this thread over `run_count` calls of `function(*arguments)`.

    The minimum excludes lazy initialization. Garbage collection is disabled, because a full
    collection takes time in proportion to the heap that earlier tests have left.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        durations = []
        for _ in range(run_count):
            start_time = time.thread_time()
            function(*arguments)
            durations.append(time.thread_time() - start_time)
        return min(durations)
    finally:
        if was_enabled:
            gc.enable()
