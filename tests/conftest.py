import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.server import Server

# Tests run side by side, where spinning threads make small problems ten times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def benchmark_data():
    folder = os.environ.get("SWEEPD_TEST_DATA")
    if not folder:
        pytest.skip("set SWEEPD_TEST_DATA to the folder of benchmark data")
    return Path(folder)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for all tests that do not kill or configure it, since Ray is slow to start."""
    with Server(tmp_path_factory.mktemp("shared") / "home") as running:
        yield running


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
