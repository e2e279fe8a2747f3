"""How soon commands answer, side by side with another checkout.

    python -m benchmarks.start_up OTHER_CHECKOUT [short]

Each side reads from a server of its own version. The sides take turns, with compiled bytecode, and
the medians are compared. The CPU time of `run` counts every process that it starts.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from tests.support.server import Server

PACKAGES = ("service", "trainers", "search_spaces")
TINY = {"trainer": "mtuda-rls", "data": {"dataset": "two-gaussians"}, "budget": {"trials": 5}}
RUN = "run --trainer mtuda-rls --dataset two-gaussians --trials 5"
SHORT = ("best {id}", "status {id}", "trials {id}", "list", "--help")


def environment(checkout, folder):
    return {
        "PYTHONPATH": os.pathsep.join(str(Path(checkout, name).resolve()) for name in PACKAGES),
        "PYTHONPYCACHEPREFIX": os.environ.get("PYTHONPYCACHEPREFIX") or str(folder / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }


def cost(command, env, whole_tree=False):
    """Seconds on the clock, and on a core."""
    start, others = time.perf_counter(), {}
    arguments = [sys.executable, "-P", "-m", "sweepd", *command.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(arguments, env=env, **quiet)
    # Ray's processes are killed, so nobody is told what they used.
    while whole_tree and process.status() != psutil.STATUS_ZOMBIE:
        with suppress(psutil.Error):
            others |= {p.pid: sum(p.cpu_times()[:2]) for p in (process, *process.children(True))}
        time.sleep(0.1)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - start, sum(others.values()) or usage.ru_utime + usage.ru_stime


def compare(name, sides, times):
    runs = [[side() for side in sides] for _ in range(times + 1)][1:]
    shown = []
    for i, clock in enumerate(("wall", "CPU")):
        ours, theirs = (statistics.median(run[side][i] for run in runs) for side in (0, 1))
        shown.append(f"{clock} {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f}×")
    print(f"sweepd {name}: {'; '.join(shown)}", flush=True)


def main(other, only=None):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        envs = [environment(checkout, folder) for checkout in (Path(__file__).parents[1], other)]
        with ExitStack() as stack:
            servers = [Server(folder / f"home{i}", **env) for i, env in enumerate(envs)]
            sides = [(stack.enter_context(server).run(**TINY), server.env) for server in servers]
            for command in SHORT:
                asks = [lambda k=k, e=e, c=command: cost(c.format(id=k), e) for k, e in sides]
                compare(command.format(id="ID"), asks, 21)

        if only == "short":
            return

        def alone(env):
            home = Path(tempfile.mkdtemp(dir=folder)) / "home"
            return cost(RUN, Server(home, SWEEPD_CPUS="", **env).env, whole_tree=True)

        compare(f"{RUN}, with no server", [lambda env=env: alone(env) for env in envs], 5)


if __name__ == "__main__":
    main(*sys.argv[1:])
