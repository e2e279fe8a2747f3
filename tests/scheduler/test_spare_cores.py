"""Trials on photographs use the cores that their experiment would leave idle."""

import numpy as np
import pytest

from sweepd.data.parts import parse_part
from sweepd.records import TrialResources
from sweepd.scheduler.simulated import SimulatedExecutor
from sweepd.worker.messages import Report
from tests.support.simulation import Simulation

ONE = {"budget": {"trials": 1}}


@pytest.fixture
def photographs(tmp_path):
    """A cluster of 16 cores whose jobs never end, and the threads that each was given."""
    threads = []

    def endless(job):
        threads.append(job.threads)
        yield 10**6, Report()

    sim, rng = Simulation(tmp_path / "home", 16, endless), np.random.default_rng(0)
    for name, side in (("photographs", 128), ("icons", 16)):
        for domain in ("a", "b"):
            images = rng.integers(256, size=(20, side, side, 3), dtype=np.uint8)
            np.savez(tmp_path / f"{domain}.npz", X=images, y=np.arange(20) % 2)
        sim.datasets.add(name, [parse_part(f"{d}={tmp_path / d}.npz") for d in "ab"])
    return sim, threads


def start(sim, dataset="photographs", **spec):
    sim.submit(trainer="mtuda-rls", data={"dataset": dataset, "source": "a", "target": "b"}, **spec)
    sim.advance(2)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (ONE, [8]),
        ({"search": {"parallel": 4}}, [4] * 4),
        ({"search": {"sampler": "random"}}, [1] * 16),
        (ONE | {"max_share": 0.25}, [4]),
        (ONE | {"resources": {"cpu": 1}}, [1]),
        (ONE | {"dataset": "icons"}, [1]),
    ],
)
def test_threads_follow_the_cores_that_are_left(photographs, spec, expected):
    sim, threads = photographs
    start(sim, **spec)
    assert threads == expected


def test_it_goes_on_in_a_smaller_cluster(photographs):
    sim, threads = photographs
    start(sim, **ONE)
    script = sim.new_executor.args[1]
    sim.new_executor = lambda: SimulatedExecutor([TrialResources(3, 0, 16)], script)
    sim.restart()
    sim.advance(2)
    assert threads == [8, 3]
