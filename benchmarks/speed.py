"""sweepd against the peer, one after the other on the same cores.

    python -m benchmarks.speed [WORK...] [--peer-trials K]

sweepd is timed from the POST until `completed`, on a new server with empty caches. The peer is
timed over `Tuner.fit`, with Ray up, on the configurations that sweepd chose. With `--peer-trials`
it runs an even sample of them, and is credited with its start-up plus its mean solve time for
every trial, spread perfectly over the cores: less than it would really take.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.common import add, fresh_server, timed_run
from sweepd.data.store import DatasetStore

TRIALS = 200
GAMMAS = {f"gamma_{g}": {"low": 0.01, "high": 10, "log": True} for g in "maid"}
SURF = {"dataset": "surf", "source": "caltech", "target": "amazon"}
DIGITS = {"dataset": "mnist-usps", "source": "source", "target": "target"}
AS_THE_PEER = {"adapt": "always", "components": 0}
WORK = {
    "surf": {"trainer": "mtuda-rls", "data": SURF, "space": GAMMAS},
    "digits": {"trainer": "mtuda-rls", "data": DIGITS, "space": GAMMAS},
    "default-space": {"trainer": "mtuda-rls", "data": SURF, "params": AS_THE_PEER},
    "svm": {"trainer": "mtuda-svm", "data": SURF, "space": GAMMAS},
    "empty": {},
}


def run_peer(folder, **job):
    (folder / "job.json").write_text(json.dumps(job))
    command = [sys.executable, "-m", "benchmarks.peer", folder / "job.json", folder / "out.json"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr[-3000:]
    return json.loads((folder / "out.json").read_text())


def save_pair(server, data, path):
    stored = DatasetStore(server.home / "datasets").open(data["dataset"])
    source, target = stored.rows(data["source"]), stored.rows(data["target"])
    x, y = stored.inputs, stored.labels
    np.savez(path, source=x[source], labels=y[source], target=x[target], truth=y[target])


def peak_bytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def mtuda(spec, folder, peer_trials):
    spec, runs = spec | {"budget": {"trials": TRIALS}}, {}
    for selection in ("label-free", "oracle"):
        with fresh_server() as server:
            add(server, spec["data"]["dataset"])
            key, runs[selection] = timed_run(server, **spec, selection=selection)
            experiment, trials = server.experiment(key), server.trials(key)
            peak = max(map(peak_bytes, server.processes("ray::SweepdWorker")))
            save_pair(server, spec["data"], folder / "pair.npz")
    sample = [trials[i] for i in np.linspace(0, TRIALS - 1, peer_trials).astype(int)]
    space = experiment["space"]
    peer = run_peer(
        folder,
        path=str(folder / "pair.npz"),
        solver=spec["trainer"].removeprefix("mtuda-"),
        fixed={name: value for name, value in experiment["defaults"].items() if name not in space},
        space=space,
        points=[{name: trial["params"][name] for name in space} for trial in sample],
        trials=len(sample),
    )
    if peer_trials < TRIALS:
        peer["seconds"] = peer["startup"] + fmean(peer["solve_seconds"]) * TRIALS / os.cpu_count()
    ours = np.array([trial["metrics"]["oracle_accuracy"] for trial in sample])
    return (
        f"sweepd {runs['oracle']:.2f} s (label-free {runs['label-free']:.2f} s), "
        f"peer {peer['seconds']:.0f} s from {peer_trials} trials: "
        f"{peer['seconds'] / runs['oracle']:.1f}x; best accuracy {ours.max():.4f} against "
        f"{max(peer['scores']):.4f}, largest difference in a trial "
        f"{np.abs(ours - peer['scores']).max():.4f}; largest worker {peak / 1e9:.2f} GB"
    )


def empty(folder, trials=1000):
    space = {"x": {"low": 0, "high": 1}}
    with fresh_server() as server:
        ours = trials / timed_run(server, space=space, budget={"trials": trials})[1]
    peer = trials / run_peer(folder, fixed={}, space=space, points=[], trials=trials)["seconds"]
    return f"sweepd {ours:.0f} trials/s, peer {peer:.0f} trials/s: {ours / peer:.1f}x"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=", ".join(WORK))
    parser.add_argument("--peer-trials", type=int, default=TRIALS)
    arguments = parser.parse_args()
    for name in arguments.work:
        with tempfile.TemporaryDirectory() as scratch:
            spec, folder = WORK[name], Path(scratch)
            result = mtuda(spec, folder, arguments.peer_trials) if spec else empty(folder)
        print(f"{name}: {result}", flush=True)
