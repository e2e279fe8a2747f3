"""What takes over past the exact limits, which these tests lower."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import scale
from sweepd_spaces import DataProfile, adaptation_cost, catalog
from sweepd_trainers.adaptation import neighbors
from sweepd_trainers.adaptation.backend import Backend
from sweepd_trainers.cache import Cache
from sweepd_trainers.contract import Context
from tests.trainers.adaptation.helpers import KERNEL_METHODS, METHODS, accuracy, blobs, fit


def profile(source, target, features):
    return DataProfile(
        kind="features", shape=(features,), classes=10, rows=source, target_rows=target
    )


@pytest.mark.parametrize("name", KERNEL_METHODS)
def test_with_every_row_a_landmark_the_low_rank_solver_is_exact(name, monkeypatch):
    x, y, target, _ = blobs()
    exact = fit(name, x, y, target)
    assert exact.notes() == {}
    monkeypatch.setattr(adaptation_cost, "EXACT_ROWS", 0)
    low_rank = fit(name, x, y, target)
    assert "low-rank" in low_rank.notes()["solver"]
    assert_allclose(low_rank.predict_target(), exact.predict_target(), atol=1e-5)


def test_fewer_landmarks_and_approximate_neighbours_keep_the_accuracy(monkeypatch):
    x, y, target, truth = blobs(800, 800, features=10, classes=5, noise=1)
    exact = accuracy(fit("mtuda-rls", x, y, target), truth)
    monkeypatch.setattr(adaptation_cost, "EXACT_ROWS", 1000)
    monkeypatch.setattr(adaptation_cost, "RANK", 250)
    monkeypatch.setattr(neighbors, "EXACT_PAIRS", 0)
    monkeypatch.setattr(neighbors, "CELL_ROWS", 8)
    trainer = fit("mtuda-rls", x, y, target)
    assert trainer.notes().keys() == {"solver", "neighbors"}
    assert accuracy(trainer, truth) == pytest.approx(exact, abs=0.01)
    assert len(trainer.weights()["anchors"]) == 250
    assert_allclose(trainer.predict(target), trainer.predict_target(), atol=1e-3)


@pytest.mark.parametrize("repeats", [1, 1000])
def test_approximate_search_finds_nearly_all_true_neighbours(repeats, monkeypatch):
    (x, _), _ = scale.load(4000)
    x[:repeats] = x[0]

    def distances():
        found = neighbors.search(Backend(), x, x, 6)
        assert found.min() >= 0
        return np.sort(np.linalg.norm(x[found] - x[:, None], axis=2), axis=1)

    exact = distances()
    monkeypatch.setattr(neighbors, "EXACT_PAIRS", 0)
    monkeypatch.setattr(neighbors, "CELL_ROWS", 16)
    assert (distances() <= exact[:, -1:] + 1e-5).mean() > 0.97


@pytest.mark.parametrize("name", METHODS)
def test_the_memory_estimate_covers_a_fit(name):
    x, y, target, _ = blobs(900, 700, features=200, classes=10)
    tracemalloc.start()
    trainer = fit(name, x, y, target, context=Context(cache=Cache(0)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < trainer.params.memory(profile(900, 700, 200)) < 15 * peak


@pytest.mark.parametrize(("rows", "limit"), [(20_000, 6e9), (100_000, 8e9)])
@pytest.mark.parametrize("source_share", [0.1, 0.5, 0.9])
def test_large_problems_are_planned_within_their_memory_limit(rows, limit, source_share):
    data = profile(round(rows * source_share), round(rows * (1 - source_share)), 800)
    params = catalog.find("mtuda-rls").params.resolve({}, data)
    assert params.plan(data.rows, data.target_rows, 800).solver == (
        "dual" if rows == 20_000 else "low-rank"
    )
    assert params.memory(data) < limit
