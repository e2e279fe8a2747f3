"""Checking that every node and device works."""

import threading

from fastapi import APIRouter

import sweepd
from sweepd.api.context import Served
from sweepd.errors import Busy
from sweepd.scheduler.ipc import CheckNodes
from sweepd.views import Checkup, NodeCheckup

router = APIRouter()

_checking = threading.Lock()


@router.post("/checkups")
def check_cluster(service: Served) -> Checkup:
    """Run a small trial of each kind on every node and device, beside the CPU's answer. It takes
    under a minute, and does not wait for running experiments."""
    if not _checking.acquire(blocking=False):
        raise Busy("another checkup is under way; try again in a minute")
    try:
        nodes: list[NodeCheckup] = service.supervisor.ask(CheckNodes())
    finally:
        _checking.release()
    problems = [f"{node.node}: {problem}" for node in nodes for problem in _problems(node)]
    if not nodes:
        problems.append("no node of the cluster takes trials; start one with `sweepd node join`")
    return Checkup(ok=not problems, problems=problems, nodes=nodes)


def _problems(node: NodeCheckup) -> list[str]:
    failed = [f"{t.trainer} on {t.device}: {t.problem}" for t in node.trials if t.problem]
    if (theirs := node.versions.get("sweepd", sweepd.__version__)) != sweepd.__version__:
        failed.append(f"it has sweepd {theirs}; install the server's {sweepd.__version__}")
    return node.problems + failed
