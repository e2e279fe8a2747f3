"""Logistic regression with scikit-learn's objective, which a worker need not import for it."""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from sweepd_spaces.baselines import LogisticParams
from sweepd_trainers.baselines.base import Baseline
from sweepd_trainers.contract import Array, State

ITERATIONS, FEWEST_ITERATIONS = 300, 60
WORK = 10**10
"""Multiplications, beyond which a large problem gets fewer iterations."""


def solve(
    x: Any, y: Array, classes: int, sample_weight: Array | None = None, c: float = 1.0
) -> tuple[Array, Array]:
    """Coefficients (features, classes) and biases, minimising c × the summed loss + ‖w‖² / 2.

    `x` may be sparse. Of two classes only the second has coefficients, as in scikit-learn. A class
    with no row is never the answer.
    """
    present, y = np.unique(y, return_inverse=True)
    rows, features = x.shape
    weight = np.ones(rows) if sample_weight is None else sample_weight
    share, ridge = weight / weight.sum(), 1 / (c * weight.sum())
    fixed = int(len(present) <= 2)
    free, every = len(present) - fixed, np.arange(rows)

    def loss(flat: Array) -> tuple[float, Array]:
        w = flat.reshape(features + 1, free)
        logits = np.zeros((len(present), rows))
        logits[fixed:] = (x @ w[:-1].astype(x.dtype) + w[-1]).T
        logits -= logits.max(axis=0)
        error = np.exp(logits)
        total = error.sum(axis=0)
        value = share @ (np.log(total) - logits[y, every]) + ridge * np.vdot(w[:-1], w[:-1]) / 2
        error *= share / total
        error[y, every] -= share
        slope = error[fixed:].astype(x.dtype) @ x + ridge * w[:-1].T
        return value, np.vstack([slope.T, error[fixed:].sum(axis=1)]).ravel()

    w = np.zeros((features + 1, classes))
    if free:
        most = int(np.clip(WORK // (x.size * max(free, 8) + 1), FEWEST_ITERATIONS, ITERATIONS))
        options = {"maxiter": most, "gtol": 1e-4, "ftol": 1e-8}
        start = np.zeros((features + 1) * free)
        found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        w[:, present[fixed:]] = found.x.reshape(features + 1, free)
    # Under the mean of the other classes' logits, whatever the row.
    absent = np.setdiff1d(np.arange(classes), present)
    w[:, absent] = w[:, present].mean(axis=1, keepdims=True)
    w[-1, absent] -= np.log(rows + 1.0)
    return w[:-1], w[-1]


class Logistic(Baseline[LogisticParams]):
    """Each task has a bias, and with `per_task` coefficients, of its own beside the shared ones."""

    def fit(self, x: Array, y: Array, task: Array, weight: Array | None) -> State:
        x = self._unit(x)
        mean, spread = x.mean(axis=0, dtype=np.float64), x.std(axis=0)
        varies = np.ptp(x, axis=0) > 0
        if self.params.scaling != "standardize" and varies.any():
            spread = np.full_like(spread, np.sqrt(np.mean(np.square(spread[varies], dtype=float))))
        self._weights = {
            "mean": mean.astype(np.float32),
            "scale": np.where(varies & (spread > 0), spread, np.inf).astype(np.float32),
        }
        design = self._design(x, task)
        coefficients, bias = solve(design, y, self.shape.classes, weight, self.params.c)
        return self._weights | {"coefficients": coefficients, "bias": bias}

    def scores(self, x: Array, task: Array) -> Array:
        design = self._design(self._unit(x), task)
        logits = design @ self._weights["coefficients"] + self._weights["bias"]
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    def _unit(self, x: Array) -> Array:
        if self.params.scaling != "sqrt-l2":
            return x
        x = np.sign(x) * np.sqrt(np.abs(x))
        return x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)

    def _design(self, x: Array, task: Array) -> Any:
        x = (x - self._weights["mean"]) / self._weights["scale"]
        if self.shape.tasks == 1 or not self.params.per_task:
            return self.told(x, task)
        rows, width = x.shape
        columns = (task[:, None] * width + np.arange(width)).ravel()
        own = (self.params.per_task * x).ravel(), columns, np.arange(rows + 1) * width
        each = sparse.csr_array(own, shape=(rows, width * self.shape.tasks))
        return sparse.hstack([sparse.csr_array(self.told(x, task)), each], format="csr")
