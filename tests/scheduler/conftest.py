import pytest

from sweepd.worker.messages import Report
from tests.support.simulation import Simulation


def probe(job):
    """The probe's curve, where each step takes `sleep` simulated seconds and is checkpointed."""
    x, epochs = job.params["x"], job.params["epochs"]
    for step in range(int(job.checkpoint or 0) + 1, epochs + 1):
        metrics = {"value": (1 - (x - 0.7) ** 2) * step / epochs, "step": step}
        ending = {"ending": "completed"} if step == epochs else {"checkpoint": b"%d" % step}
        yield job.params["sleep"] or 0.01, Report(metrics, metrics, **ending)


@pytest.fixture
def cluster(tmp_path):
    """Makes a simulated cluster on which no job really runs."""
    return lambda cpus=2, **more: Simulation(tmp_path / "home", cpus, probe, **more)


@pytest.fixture
def local(tmp_path):
    """Two simulated cores on which jobs really run."""
    return Simulation(tmp_path / "home", 2)
