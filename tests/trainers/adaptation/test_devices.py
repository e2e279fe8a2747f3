"""The torch backend gives NumPy's answers: on the CPU always, and on a GPU where there is one."""

import pytest
from numpy.testing import assert_allclose

from sweepd_spaces import adaptation_cost
from sweepd_trainers.contract import Context, Reuse
from tests.trainers.adaptation.helpers import KERNEL_METHODS, OFTEN, blobs, fit

# Any device but plain "cpu" goes through torch.
DEVICES = ["cpu:0", pytest.param("cuda", marks=pytest.mark.gpu)]
PATHS = {
    "spectrum": {},
    "cholesky": {},
    "primal": {"kernel": "linear"},
    "low-rank": {},
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", KERNEL_METHODS)
@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("target_rows", [50, 410], ids=["float64", "float32"])
def test_torch_agrees_with_numpy(device, name, path, target_rows, monkeypatch):
    if path == "low-rank":
        monkeypatch.setattr(adaptation_cost, "EXACT_ROWS", 0)
        monkeypatch.setattr(adaptation_cost, "RANK", 60)
    x, y, target, _ = blobs(target=target_rows, features=20, noise=1)
    expected = fit(name, x, y, target, **PATHS[path]).predict_target()
    context = Context(device=device, reuse=OFTEN if path == "spectrum" else Reuse())
    trainer = fit(name, x, y, target, context=context, **PATHS[path])
    tolerance = 2e-2 if "svm" in name else 1e-3
    assert_allclose(trainer.predict_target(), expected, atol=tolerance)
    assert_allclose(trainer.predict(target), expected, atol=tolerance)
