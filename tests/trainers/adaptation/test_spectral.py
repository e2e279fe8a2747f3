"""The solver for recurring kernels, in float32, against the plain one in float64."""

import itertools

import numpy as np
import pytest

from sweepd_spaces import adaptation_cost
from sweepd_trainers.adaptation import spectral
from sweepd_trainers.contract import Context, Reuse
from tests.trainers.adaptation.helpers import OFTEN, blobs, fit

SIZES = {"source": 150, "target": 410}


def repeated_rows():
    x, y, target, _ = blobs(**SIZES)
    return np.vstack([x, x[:40]]), np.concatenate([y, y[:40]]), np.vstack([target, target[:40]])


DATA = {
    "many features": lambda: blobs(features=200, noise=4, **SIZES)[:3],
    "a singular kernel": lambda: blobs(features=2, noise=0.7, **SIZES)[:3],
    "a graph in pieces": lambda: blobs(classes=8, noise=0.1, **SIZES)[:3],
    "repeated rows": repeated_rows,
}


@pytest.mark.parametrize("data", DATA)
def test_it_is_accurate_at_the_corners_of_the_space(data, monkeypatch):
    rows, context = DATA[data](), Context(reuse=OFTEN)
    for m, a, i in itertools.product([0.01, 30], [0.002, 10], [0, 0.01, 10]):
        given = {"gamma_m": m, "gamma_a": a, "gamma_i": i, "rounds": 1, "key": data}
        quick = fit("mtuda-rls", *rows, context=context, **given)
        assert quick.weights()["coefficients"].dtype == np.float32
        with monkeypatch.context() as patch:
            patch.setattr(adaptation_cost, "SINGLE_PRECISION", 0)
            expected = fit("mtuda-rls", *rows, **given).predict_target()
        for found in (quick.predict_target(), quick.predict(rows[2])):
            assert np.abs(found - expected).max() < 5e-3 * np.abs(expected).max(), given


def test_interpolation_stands_in_for_the_product_only_where_it_has_room(monkeypatch):
    products, real = [], spectral.SpectralSystem._explained
    monkeypatch.setattr(
        spectral.SpectralSystem, "_explained", lambda *a: products.append(len(a[2])) or real(*a)
    )
    rows, scores = DATA["many features"](), []
    for room, eigenvalues in ((2**28, 4), (2 * 2**20, 150)):
        context = Context(reuse=Reuse(100, room))
        fit("mtuda-rls", *rows, context=context, key="rows")
        products.clear()
        trainer = fit("mtuda-rls", *rows, context=context, key="rows", gamma_a=0.3)
        assert products == [eigenvalues]
        scores.append(trainer.predict_target())
    np.testing.assert_allclose(*scores, atol=1e-4)


@pytest.mark.parametrize("reuse", [Reuse(5, 2**28), Reuse(100, 2**20)], ids=["rare", "cramped"])
def test_nothing_is_decomposed_that_will_not_be_used_again(reuse, monkeypatch):
    monkeypatch.delattr(spectral, "SpectralSystem")
    x, y, target, truth = blobs(**SIZES)
    trainer = fit("mtuda-rls", x, y, target, context=Context(reuse=reuse))
    assert (trainer.predict_target().argmax(axis=1) == truth).mean() > 0.9
