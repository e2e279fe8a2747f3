"""`kill -9` at random moments: of a worker, the dispatcher, Ray, or the whole service.

    python -m benchmarks.kills [--kills 50] [--seed 0]

Short and long trials write each step to a file of their own, which shows what really ran.
"""

import argparse
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from benchmarks.common import fresh_server
from tests.support.server import until
from tests.support.watching import diary

PARTS = {
    "worker": ["ray::"],
    "dispatcher": ["sweepd.ray_backend"],
    "ray": ["raylet/raylet", "gcs/gcs_server"],
    "service": [],
}
BATCH = 20


def kill(server, part, rng):
    if part == "service":
        server.stop(signal.SIGKILL)
        server.start()
        return
    name = rng.choice(PARTS[part])

    def victims():
        found = server.processes(name)
        return [p for p in found if part != "worker" or is_worker(p)]

    with suppress(psutil.NoSuchProcess):
        rng.choice(until(victims)).kill()


def is_worker(process):
    with suppress(psutil.Error):
        title = " ".join(process.cmdline())
        return "SweepdWorker" in title or " trial " in title


def main(kills, rng):
    with fresh_server() as server:
        diaries = {kind: server.home.with_name(kind) for kind in ("short", "long")}
        paces = {"short": {"sleep": 0.05}, "long": {"sleep": 0.4, "epochs": 6}}
        keys = {
            kind: server.submit(
                params=paces[kind] | {"diary": str(path)},
                search={"sampler": "random"},
                stopping={"rule": "none"},
                budget={"trials": BATCH},
            )
            for kind, path in diaries.items()
        }
        seen, made = {}, Counter()

        def look():
            """Note each finished trial when first seen, and keep both experiments in work."""
            for kind, key in keys.items():
                for trial in server.trials(key, state="completed", limit=10_000):
                    seen.setdefault((kind, trial["number"]), (trial, time.time()))
                if server.experiment(key)["budget"]["trials"] - server.done(key) < BATCH:
                    server.post(f"/experiments/{key}/extend", {"trials": BATCH})

        def wait_for_progress():
            before = sum(map(server.done, keys.values()))
            until(lambda: sum(map(server.done, keys.values())) > before, 300, "progress")

        for i in range(kills):
            # One kill in five does not wait for the last recovery, and may land inside it.
            if rng.random() > 0.2:
                look()
                wait_for_progress()
            time.sleep(rng.uniform(0, 2))
            look()
            kill(server, part := list(PARTS)[i % 4], rng)
            made[part] += 1
        lost = twice = stuck = total = 0
        for kind, key in keys.items():
            ended, trials = server.wait(key, 900), server.trials(key, limit=10_000)
            steps = diary(diaries[kind])
            last_step = {step["x"]: step["time"] for step in steps}
            total += len(trials)
            stuck += ended["budget"]["trials"] - sum(t["state"] == "completed" for t in trials)
            twice += len(trials) - len({trial["params"]["x"] for trial in trials})
            for (owner, number), (trial, when) in seen.items():
                if owner == kind:
                    lost += trials[number] != trial
                    twice += last_step[trial["params"]["x"]] > when
        print(
            f"kills {dict(made)}: {total} trials, {lost} lost, "
            f"{twice} run twice, {stuck} stuck or failed"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    main(arguments.kills, random.Random(arguments.seed))
