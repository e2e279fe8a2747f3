import numpy as np
import pandas as pd
import pytest

from sweepd.data.parts import ReadOptions, parse_part
from sweepd.data.store import DatasetStore


@pytest.fixture
def library(tmp_path):
    return DatasetStore(tmp_path / "library")


@pytest.fixture
def add(library, tmp_path, monkeypatch):
    """Stores parts written as on the command line, from the test's folder, and opens the set."""
    monkeypatch.chdir(tmp_path)
    count = iter(range(10**6))

    def add(*parts, **options):
        name = f"set{next(count)}"
        library.add(name, [parse_part(part) for part in parts], ReadOptions(**options))
        return library.open(name)

    return add


@pytest.fixture
def add_arrays(add):
    """Stores `DOMAIN` or `DOMAIN__SPLIT` = labels, or (rows, labels). NaN is no label."""

    def add_arrays(**domains):
        rng, parts = np.random.default_rng(0), []
        for name, given in domains.items():
            x, y = given if isinstance(given, tuple) else (rng.normal(size=(len(given), 3)), given)
            np.savez(f"{name}.npz", X=x, y=y)
            parts.append(f"{name.replace('__', ':')}={name}.npz")
        return add(*parts)

    return add_arrays


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "length": rng.uniform(-9, 9, 12).round(2),
            "mass": rng.uniform(1000, 9000, 12).round(1),
            "count": rng.integers(0, 50, 12),
            "label": ["oak", "élm", "pine"] * 4,
        }
    )
