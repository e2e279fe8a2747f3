"""The Tune trainable. Its actor outlives trials, and keeps a cache between them.

It has the methods that Tune's controller calls, but does not subclass `tune.Trainable`: importing
Tune, with pandas and Arrow, would double the time that each worker takes to start.
"""

import importlib
import os
import socket
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray

from sweepd.ray_backend.phases import PhaseWriter
from sweepd.ray_backend.trial_logs import JobLogs
from sweepd.scheduler.processes import importing
from sweepd.worker.execution import execute, worker_context
from sweepd.worker.messages import Job, Report, ScriptJob, WorkerSettings
from sweepd.worker.usage import Usage
from sweepd_trainers import Context

WARM_MODULES = ("scipy.linalg", "scipy.sparse")
"""What the short trials need, for which an import would be most of the wait."""
IDLE_MODULES = (
    "sweepd_trainers.adaptation.svm",
    "sweepd_trainers.selection.label_free",
    "sklearn.ensemble",
    "sweepd.worker.finalize",
)
"""Imported once a worker is idle anyway: the shallow trainers, and what every result needs."""


def warm_up() -> None:
    for module in WARM_MODULES:
        importlib.import_module(module)


def ray_context(settings: WorkerSettings) -> Context:
    device = "cuda" if ray.get_gpu_ids() else "cpu"
    return worker_context(settings, ray.util.get_node_ip_address(), device)


class SweepdWorker:
    def __init__(self, settings: WorkerSettings) -> None:
        node = ray._private.worker._global_node
        folder = Path(node.get_session_dir_path(), "trials")  # for a trainer's stray files
        folder.mkdir(exist_ok=True)
        os.chdir(folder)
        self._context = ray_context(settings)
        self._reports: Iterator[Report] = iter(())
        self._logs = JobLogs(Path(node.get_logs_dir_path()))
        self._phases, self._usage = PhaseWriter(""), Usage()
        self._measuring = False
        with importing():
            warm_up()

    def __repr__(self) -> str:
        """Its name in Ray's dashboard."""
        gpus = ",".join(map(str, ray.get_gpu_ids()))
        return f"sweepd worker ({f'GPU {gpus}' if gpus else 'CPU'})"

    def identify(self) -> dict[str, Any]:
        runtime, gpus = ray.get_runtime_context(), ",".join(map(str, ray.get_gpu_ids()))
        return {
            "node": f"{socket.gethostname()} ({runtime.get_node_id()[:8]})",
            "device": f"GPU {gpus}" if gpus else "CPU",
            "node_id": runtime.get_node_id(),
            "actor_id": runtime.get_actor_id(),
        }

    def advance(self, job: Job | None) -> dict[str, Any]:
        """One step, after taking up a new job if one is given: one call where Tune makes two."""
        if job:
            self._logs.begin(job.name)
            self._measuring = not isinstance(job, ScriptJob)  # which measures its own processes
            self._phases, self._usage = PhaseWriter(job.experiment), Usage()
            self._reports = execute(job, replace(self._context, progress=self._phases))
        return self._step()

    def prepare(self) -> None:
        with importing():
            for module in IDLE_MODULES:
                importlib.import_module(module)

    def halt(self) -> None:
        """Let go of a job that is not to go on, with its memory and its processes."""
        self._reports = iter(())
        self._logs.take()

    def stop(self) -> None:
        self.halt()

    def _step(self) -> dict[str, Any]:
        report = next(self._reports, Report(ending="completed"))
        if report.ending:
            self._reports = iter(())
        self._phases.close()
        report.log = _storable(self._logs.take())
        report.reason = report.reason and _storable(report.reason[:2000])
        if self._measuring:
            report.usage = self._usage.so_far(last=bool(report.ending))
        return {"report": report}


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
