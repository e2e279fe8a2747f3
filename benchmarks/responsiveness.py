"""How quickly the service starts and answers, when new, when busy and when full.

python -m benchmarks.responsiveness [start] [long-sweep] [full] [upload]
"""

import random
import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import fresh_server, percentile_95, seconds, timed_run
from sweepd.store import experiments, trials
from sweepd.store.database import Database
from tests.support.server import Server, until

SPACE = {"x": {"low": 0, "high": 1}, "y": {"low": 0, "high": 1}}


def start():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "home", SWEEPD_DASHBOARD="", SWEEPD_CPUS="")
        helps = [seconds(lambda: server.cli("--help")) for _ in range(7)]
        print(f"sweepd --help: {median(helps):.2f} s")
        try:
            ready = seconds(server.start)
            first = seconds(lambda: server.run(budget={"trials": 1}))
        finally:
            server.stop()
    print(f"serve, with the dashboard: ready in {ready:.1f} s, first result {first:.1f} s later")


def long_sweep():
    with fresh_server() as server:
        key, total = timed_run(server, space=SPACE, budget={"trials": 5000})
        ends = sorted(datetime.fromisoformat(t["finished"]) for t in server.trials(key, limit=5000))
    first, last = (
        (b - a).total_seconds() * 2 for a, b in ((ends[0], ends[500]), (ends[-501], ends[-1]))
    )
    print(
        f"5,000 trials in {total:.0f} s: "
        f"{first:.1f} ms a trial in the first 500, {last:.1f} in the last"
    )


def fill(server, size=100_000):
    """Copy one real trial, with other scores, straight into the store."""
    key, rng = server.run(space=SPACE, budget={"trials": 1}), random.Random(0)
    with Database(server.home / "sweepd.db").write() as connection:
        (defaults,) = trials.page(connection, key)
        real = replace(defaults, role="search")
        scores = (rng.random() for _ in range(1, size))
        copies = (
            replace(real, number=n, cost=-score, metrics=real.metrics | {"value": score})
            for n, score in enumerate(scores, 1)
        )
        trials.save(connection, key, copies, {})
        experiments.update(connection, key, counts={"completed": size})
    return key


def full():
    with fresh_server() as server:
        key = fill(server)
        busy = server.submit(space=SPACE, budget={"trials": 100_000})
        until(lambda: server.done(busy) > 50)
        pages = {
            "best": lambda: server.best(key),
            "100 trials": lambda: server.trials(key, limit=100, offset=random.randrange(99_000)),
            "100 trials by score": lambda: server.trials(key, limit=100, order="score"),
            "the running sweep's best": lambda: server.best(busy),
        }
        for name, ask in pages.items():
            print(
                f"{name}, 100,000 stored and a sweep running: "
                f"{1000 * percentile_95(ask):.0f} ms at p95"
            )

        def first_result():
            small = server.submit(budget={"trials": 5})
            while not server.done(small):
                time.sleep(0.01)

        waits = []
        for _ in range(10):
            waits.append(seconds(first_result))
            time.sleep(0.3)
        print(
            f"a small experiment's first result meanwhile: "
            f"median {median(waits):.2f} s, worst {max(waits):.2f} s"
        )


def upload():
    rng = np.random.default_rng(0)
    with fresh_server() as server:
        path = server.home.with_name("table.csv")
        table = np.column_stack([rng.normal(size=(106_000, 100)), rng.integers(5, size=106_000)])
        header = ",".join([*(f"f{i}" for i in range(100)), "label"])
        np.savetxt(path, table, ["%.6f"] * 100 + ["%d"], ",", header=header, comments="")
        taken = seconds(lambda: server.cli("datasets", "add", "big", path, check=True))
        print(f"sweepd datasets add, a CSV of {path.stat().st_size / 1e6:.0f} MB: {taken:.1f} s")


if __name__ == "__main__":
    parts = {"start": start, "long-sweep": long_sweep, "full": full, "upload": upload}
    for name in sys.argv[1:] or parts:
        parts[name]()
