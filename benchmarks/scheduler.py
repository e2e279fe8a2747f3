"""Where one scheduler runs out.

    python -m benchmarks.scheduler slots [--slots 1024 4096] [--experiments 1]
    python -m benchmarks.scheduler stored [--trials 100000]
    python -m benchmarks.scheduler waiting
    python -m benchmarks.scheduler script

`slots` and `stored` run the real scheduler and database against simulated workers, whose clock goes
on while the scheduler works. `waiting` and `script` run on Ray.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from benchmarks.common import fresh_server, seconds, timed_run
from sweepd import Client
from sweepd.records import TrialResources
from sweepd.scheduler.simulated import SimulatedExecutor
from sweepd.worker.messages import Report
from tests.support.server import PLUGIN, until
from tests.support.simulation import Simulation

sys.path.append(str(PLUGIN))
RANDOM = {"sampler": "random"}


class Charging(SimulatedExecutor):
    """Counts the scheduler's own time, and the time that trials work."""

    def __init__(self, nodes, mean_seconds):
        super().__init__(nodes, self.trial)
        self.mean_seconds, self.spans, self.rng = mean_seconds, [], random.Random(0)
        self.left = time.perf_counter()

    def trial(self, job):
        length = self.mean_seconds * self.rng.uniform(0.8, 1.2)
        self.spans.append((self.now(), self.now() + length))
        metrics = {"value": -abs(job.params["x"] - 0.7), "step": 1}
        model = b"model" if -metrics["value"] <= job.model_up_to else None
        yield length, Report(metrics, metrics, "completed", log="a line\n", model=model)

    def now(self):
        self._now, self.left = self._now - self.left + (present := time.perf_counter()), present
        return self._now

    def poll(self, timeout, wake):
        self.now()
        super().poll(timeout, wake)


def simulation(folder, slots, mean_seconds):
    nodes = [TrialResources(16, 0, 64)] * (slots // 16)
    sim = Simulation(folder, nodes=nodes)
    sim.new_executor = partial(Charging, nodes, mean_seconds)
    return sim


def busy_slots(slots, experiments, window=(10, 30)):
    with tempfile.TemporaryDirectory() as folder:
        sim = simulation(folder, slots, 5)
        spec = {"trainer": "probe", "search": RANDOM, "budget": {"trials": 100_000}}
        keys = [sim.submit(**spec) for _ in range(experiments)]
        sim.restart()
        sim.advance(window[1])
        spans = sim.executor.spans
        worked = sum(max(0, min(end, window[1]) - max(start, window[0])) for start, end in spans)
        stored = sum(sim.experiment(key).size for key in keys)
    rate = sum(window[0] <= start < window[1] for start, _ in spans) / (window[1] - window[0])
    busy = worked / slots / (window[1] - window[0])
    return f"{busy:.1%} busy, {rate:.0f} trials a second, {stored:,} of {len(spans):,} stored"


def stored_trials(count):
    with tempfile.TemporaryDirectory() as folder:
        sim = simulation(folder, 1024, 0.5)
        key = sim.submit(trainer="probe", search=RANDOM, budget={"trials": count})
        sim.restart()
        rates = []
        for share in (0.1, 0.8, 0.9):
            size, start = sim.experiment(key).size, time.perf_counter()
            sim.until(lambda share=share: len(sim.executor.spans) >= share * count)
            rates.append((sim.experiment(key).size - size) / (time.perf_counter() - start))
        sim.restart()
        restart = seconds(lambda: sim.until(lambda: sim.executor.running))
        size = sum(path.stat().st_size for path in Path(folder).glob("sweepd.db*")) / 1e6
    return (
        f"{rates[0]:.0f} trials a second in the first tenth, {rates[2]:.0f} in the ninth; "
        f"going on after a restart takes {restart:.1f} s; the database has {size:.0f} MB"
    )


def cpu_a_trial(server, waiting, trials=400):
    spec = {"params": {"sleep": 0.02}, "search": RANDOM, "budget": {"trials": 50_000}}
    keys = [server.submit(**spec) for _ in range(waiting)]
    own = [psutil.Process(server.process.pid), *server.processes("sweepd.ray_backend")]

    def state():
        lines = server.http.get("/metrics").text.splitlines()
        done = next(line for line in lines if line.startswith('sweepd_trials{state="completed"'))
        return float(done.split()[-1]), sum(sum(process.cpu_times()[:2]) for process in own)

    time.sleep(3)
    done, cpu = state()
    until(lambda: time.sleep(2) or state()[0] >= done + trials, 600)
    after = state()
    for key in keys:
        server.post(f"/experiments/{key}/cancel")
    return 1000 * (after[1] - cpu) / (after[0] - done)


def waiting():
    with fresh_server() as server:
        few, many = cpu_a_trial(server, 2), cpu_a_trial(server, 400)
    return f"{few:.1f} ms of CPU a trial with 2 experiments, {many:.1f} with 400: {many / few:.1f}x"


def script(trials=100):
    with fresh_server(SWEEPD_ALLOW_CODE="true") as server:
        (path := server.home.with_name("tiny.py")).write_text("print('{\"score\": 1}')")
        Client(server.url, server.token).add_script("tiny", path)
        spec = {"space": {"x": {"low": 0, "high": 1}}, "objectives": [{"metric": "score"}]}
        spec |= {"search": RANDOM | {"parallel": 1}, "budget": {"trials": trials}}
        ours = timed_run(server, trainer="tiny", **spec)[1] / trials
        run = partial(subprocess.run, [sys.executable, path, "--x=1"], capture_output=True)
        direct = statistics.fmean(seconds(run) for _ in range(trials))
    return f"{1000 * ours:.0f} ms a trial, against {1000 * direct:.0f} ms run directly"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["slots", "stored", "waiting", "script"])
    parser.add_argument("--slots", type=int, nargs="+", default=[1024])
    parser.add_argument("--experiments", type=int, default=1)
    parser.add_argument("--trials", type=int, default=100_000)
    given = parser.parse_args()
    if given.work == "slots":
        for slots in given.slots:
            print(f"{slots} slots: {busy_slots(slots, given.experiments)}", flush=True)
    else:
        work = {
            "stored": partial(stored_trials, given.trials),
            "waiting": waiting,
            "script": script,
        }
        print(work[given.work]())
