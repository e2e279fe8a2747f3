"""What the benchmarks share: a server of their own, the benchmark data, and timing."""

import os
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.server import ENDED, Server

SETTLING_SECONDS = 4
"""A new server's workers finish their imports when they are first idle."""
DATASETS = {
    "surf": {
        "amazon": "office_caltech_surf/amazon_SURF_L10.mat",
        "caltech": "office_caltech_surf/Caltech10_SURF_L10.mat",
    },
    "mnist-usps": {"file": "mnist_usps/MNIST_vs_USPS.mat"},
    "digits": {
        f"{task}:{split}": f"digits/{task}_{split}.npz"
        for task in ("mnist", "mnist_m", "svhn")
        for split in ("train", "val", "test")
    },
}


@contextmanager
def fresh_server(**env):
    """On all of the machine's cores, with its workers started and idle, and their caches empty."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "home", **{"SWEEPD_CPUS": "", "SWEEPD_GPUS": "", **env}) as server,
    ):
        server.run(budget={"trials": 2})
        time.sleep(SETTLING_SECONDS)
        yield server


def add(server, name):
    folder = Path(os.environ["SWEEPD_TEST_DATA"])
    server.upload(name, {field: folder / path for field, path in DATASETS[name].items()})


def timed_run(server, **spec):
    """The experiment's id, and the seconds from its POST until it is seen to have completed."""
    start = time.perf_counter()
    key = server.submit(**spec)
    while (experiment := server.experiment(key))["state"] not in ENDED:
        time.sleep(0.1)
    assert experiment["state"] == "completed", experiment["reason"]
    return key, time.perf_counter() - start


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def percentile_95(action, times=100):
    return statistics.quantiles([seconds(action) for _ in range(times)], n=20)[-1]
