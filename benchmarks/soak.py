"""Steady submissions and polling clients against a server of its own, on loopback.

    python -m benchmarks.soak [--minutes 20] [--clients 20]

Fails on any error, any lost row, or any process whose memory is not flat.
"""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.server import Server

SUBMIT_SECONDS, POLL_SECONDS, SAMPLE_SECONDS = 3, 2, 5
TRIALS, STEPS = 15, 3
ALLOWED_MIB, ALLOWED_SHARE = 4, 0.03
"""Memory is flat if it grows by less than either, from the third quarter of the run to the last."""
ROLES = {
    "sweepd serve": "API",
    "sweepd.ray_backend": "dispatcher",
    "raylet/raylet": "raylet",
    "gcs_server": "Ray's GCS",
    "ray::": "worker",
}
GAUSSIANS = {"dataset": "two-gaussians", "source": "source", "target": "target"}
SPECS = [
    {"trainer": "mtuda-rls", "data": GAUSSIANS},
    {"trainer": "probe"},
    {"trainer": "probe", "params": {"epochs": STEPS}, "stopping": {"rule": "none"}},
    {"trainer": "probe", "search": {"sampler": "random"}},
]


class Soak:
    def __init__(self, server: Server) -> None:
        self.server, self.over = server, threading.Event()
        self.submitted: dict[str, dict] = {}
        self.errors: list[str] = []
        self.latencies: list[float] = []
        self.memory: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)

    def request(self, method: str, path: str, **options) -> dict | None:
        began = time.perf_counter()
        try:
            response = self.server.http.request(method, path, **options).raise_for_status()
        except httpx.HTTPError as error:
            self.errors.append(f"{method} {path}: {error!r}")
            return None
        self.latencies.append(time.perf_counter() - began)
        return response.json() if "json" in response.headers["content-type"] else None

    def submit(self) -> None:
        for spec in itertools.cycle(SPECS):
            if reply := self.request(
                "POST", "/experiments", json=spec | {"budget": {"trials": TRIALS}}
            ):
                self.submitted[reply["id"]] = spec
            if self.over.wait(SUBMIT_SECONDS):
                return

    def poll(self, seed: int) -> None:
        rng, seen = random.Random(seed), Counter[str]()
        while not self.over.wait(rng.uniform(0, 2 * POLL_SECONDS)):
            if not (recent := list(self.submitted)[-5:]):
                continue
            key = rng.choice(recent)
            if experiment := self.request("GET", f"/experiments/{key}"):
                if (done := experiment["progress"]["done"]) < seen[key]:
                    self.errors.append(f"{key} went back from {seen[key]} trials to {done}")
                seen[key] = done
                views = ["trials", "curves", *["best"] * (experiment["state"] == "completed")]
                paths = [f"/experiments/{key}/{view}" for view in views]
                self.request("GET", rng.choice([*paths, "/experiments?limit=10", "/metrics"]))

    def sample(self, share: float) -> None:
        """Private resident memory: what is mapped from files or shared is left out."""
        for process in [psutil.Process(self.server.process.pid), *self.server.processes()]:
            with suppress(psutil.Error, IndexError):
                memory = process.memory_info()
                size = (memory.rss - memory.shared) / 2**20
                self.memory[role(process.cmdline()), process.pid].append((share, size))

    def check_rows(self) -> None:
        for key, spec in self.submitted.items():
            ended, trials = self.server.wait(key), self.server.trials(key)
            stored = [(trial["number"], trial["state"]) for trial in trials]
            whole = ended["state"] == "completed" and stored == [
                (number, "completed") for number in range(TRIALS)
            ]
            if "params" in spec:
                curves = self.server.get(f"/experiments/{key}/curves")["items"]
                whole &= [len(curve["steps"]) for curve in curves] == [STEPS] * TRIALS
            if not whole:
                self.errors.append(f"{key} is {ended['state']} ({ended['reason']}) with {stored}")
        if (total := self.server.get("/experiments", limit=0)["total"]) != len(self.submitted):
            self.errors.append(f"{len(self.submitted)} experiments were accepted, {total} stored")

    def check_memory(self) -> None:
        print(f"{'median MiB in each quarter':44}    1st    2nd    3rd    4th")
        for (name, pid), samples in sorted(self.memory.items()):
            quarters = [[size for at, size in samples if int(at * 4) == q] for q in range(4)]
            if not all(quarters):
                if name in ROLES.values() and name != "worker":
                    self.errors.append(f"{name} ({pid}) did not last the whole run")
                continue
            medians = [statistics.median(quarter) for quarter in quarters]
            print(f"{name:44}" + "".join(f"{median:7.1f}" for median in medians))
            if (growth := medians[3] - medians[2]) > max(ALLOWED_MIB, ALLOWED_SHARE * medians[2]):
                self.errors.append(f"{name} ({pid}) grew by {growth:.1f} MiB")


def role(command: list[str]) -> str:
    scripts = [Path(word).name for word in command if word.endswith(".py")]
    start = " ".join(command[:4])
    if "Agent" in command[0]:
        return command[0]
    return next((r for mark, r in ROLES.items() if mark in start), [*scripts, command[0][:44]][0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--clients", type=int, default=20)
    args = parser.parse_args()
    # The dashboard is on, as by default. The workers' caches are small, so that they fill early.
    settings = {"SWEEPD_DASHBOARD": "true", "SWEEPD_WORKER_CACHE_MB": "16"}
    with tempfile.TemporaryDirectory() as folder, Server(f"{folder}/home", **settings) as server:
        soak = Soak(server)
        threads = [threading.Thread(target=soak.poll, args=(i,)) for i in range(args.clients)]
        threads.append(threading.Thread(target=soak.submit))
        began = time.monotonic()
        try:
            for thread in threads:
                thread.start()
            while (share := (time.monotonic() - began) / 60 / args.minutes) < 1:
                soak.sample(share)
                time.sleep(SAMPLE_SECONDS)
        finally:
            soak.over.set()
            for thread in threads:
                thread.join()
        soak.check_rows()
        for log in (server.output, server.home / "dispatcher.log"):
            if "Traceback" in (text := log.read_text()):
                soak.errors.append(f"{log.name}: {text[text.index('Traceback') :][:2000]}")
    soak.check_memory()
    print(
        f"{len(soak.submitted)} experiments, {len(soak.submitted) * TRIALS} trials, "
        f"{len(soak.latencies)} requests (median {1000 * statistics.median(soak.latencies):.0f} "
        f"ms), {len(soak.errors)} errors"
    )
    print(*soak.errors[:20], sep="\n")
    return bool(soak.errors)


if __name__ == "__main__":
    sys.exit(main())
