"""The Tune trainable. Its actor outlives trials, and keeps a cache between them."""

import importlib
import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TextIO

import ray
from ray import tune

from sweepd import limits
from sweepd.worker.execution import execute, worker_context
from sweepd.worker.messages import Job, Report, WorkerSettings
from sweepd_trainers import Context

WARM_MODULES = ("scipy.linalg", "scipy.sparse")
"""What the short trials need, for which an import would be most of the wait."""


def ray_context(settings: WorkerSettings) -> Context:
    device = "cuda" if ray.get_gpu_ids() else "cpu"
    return worker_context(settings, ray.util.get_node_ip_address(), device)


class _Recorder(io.TextIOBase):
    """Passes output on to Ray's log, and keeps a copy for the trial's own."""

    def __init__(self, stream: TextIO, parts: list[str]) -> None:
        self._stream, self._parts = stream, parts

    def write(self, text: str) -> int:
        self._parts.append(text[-limits.LOG_CHARACTERS :])
        if len(self._parts) > 1000:
            self._parts[:] = ["".join(self._parts)[-limits.LOG_CHARACTERS :]]
        # A full disk under Ray's log must not fail the trial.
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()


class SweepdWorker(tune.Trainable):
    def setup(self, config: dict[str, Any]) -> None:
        self._context = ray_context(config["settings"])
        self._reports: Iterator[Report] = iter(())
        self._output: list[str] = []
        sys.stdout = _Recorder(sys.stdout, self._output)
        sys.stderr = _Recorder(sys.stderr, self._output)
        for module in WARM_MODULES:
            importlib.import_module(module)

    def advance(self, job: Job | None) -> dict[str, Any]:
        """`train`, after taking up a new trial if one is given: one call where Tune makes two."""
        if job:
            self._reports = execute(job, self._context)
        return self.train()

    def step(self) -> dict[str, Any]:
        report = next(self._reports, Report(ending="completed"))
        if report.ending:
            self._reports = iter(())
        report.log = _storable("".join(self._output)[-limits.LOG_CHARACTERS :])
        report.reason = report.reason and _storable(report.reason[:2000])
        self._output.clear()
        return {"report": report}


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
