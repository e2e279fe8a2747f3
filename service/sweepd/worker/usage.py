"""What one job uses of a worker that outlives it."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sweepd_trainers import gpus

GPU_SECONDS = 1.0
"""Asking a GPU for its use is slow, so a trial of quick steps does it no more often."""


class Usage:
    def __init__(self) -> None:
        with suppress(OSError):  # Linux alone can forget a process's peak
            Path("/proc/self/clear_refs").write_bytes(b"5")
        gpus.reset_gpu_peak()
        self._start, self._cpu = time.perf_counter(), _cpu_seconds()
        self._gpu: dict[str, Any] = {}
        self._gpu_read = -GPU_SECONDS

    def so_far(self, last: bool) -> dict[str, Any]:
        """CPU use is in percent of one core."""
        seconds = time.perf_counter() - self._start
        if last or seconds - self._gpu_read >= GPU_SECONDS:
            self._gpu, self._gpu_read = gpus.gpu_use(), seconds
        cpu = round(100 * (_cpu_seconds() - self._cpu) / seconds)
        return {"cpu_percent": cpu, "peak_memory_mb": round(_peak_bytes() / 2**20), **self._gpu}


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _peak_bytes() -> int:
    with suppress(OSError):
        if peak := re.search(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes()):
            return int(peak[1]) * 2**10
    import psutil

    return psutil.Process().memory_info().rss
