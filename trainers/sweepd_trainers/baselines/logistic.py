"""Logistic regression with scikit-learn's objective, which a worker need not import for it."""

from typing import Any

import numpy as np
from scipy import optimize, sparse

from sweepd_spaces.baselines import LogisticParams
from sweepd_trainers.baselines.base import Baseline, mostly_zeros
from sweepd_trainers.contract import Array, State

ITERATIONS, FEWEST_ITERATIONS = 300, 60
WORK = 10**10
"""Multiplications, beyond which a large problem gets fewer iterations."""
BLOCK = 2**22
"""Values that are scored at once."""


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
        rows: Any = self._unit(x)
        if mostly_zeros(rows):
            # The bias has no penalty, so centring would change nothing but the cost.
            rows = sparse.csr_array(rows)
            wide, mean = rows.astype(np.float64), np.zeros(x.shape[1])
            spread = np.sqrt(np.maximum((wide**2).mean(axis=0) - wide.mean(axis=0) ** 2, 0))
            varies = (rows.max(axis=0) - rows.min(axis=0)).toarray() > 0
        else:
            mean, spread = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0)
            varies = np.ptp(rows, axis=0) > 0
        if self.params.scaling != "standardize" and varies.any():
            spread = np.full_like(spread, np.sqrt(np.mean(np.square(spread[varies], dtype=float))))
        self._weights = {
            "mean": mean.astype(np.float32),
            "scale": np.where(varies & (spread > 0), spread, np.inf).astype(np.float32),
        }
        design = self._design(rows, task)
        coefficients, bias = solve(design, y, self.shape.classes, weight, self.params.c)
        return self._weights | {"coefficients": coefficients, "bias": bias}

    def scores(self, x: Array, task: Array) -> Array:
        logits, size = np.empty((len(x), self.shape.classes)), BLOCK // x.shape[1] + 1
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            design = self._design(self._unit(x[rows]), task[rows])
            logits[rows] = design @ self._weights["coefficients"] + self._weights["bias"]
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    def _unit(self, x: Array) -> Array:
        if self.params.scaling != "sqrt-l2":
            return x
        x = np.sign(x) * np.sqrt(np.abs(x))
        return x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-12)

    def _design(self, x: Any, task: Array) -> Any:
        """The shared columns, one for each task, and with `per_task` each task's own copy."""
        tasks, scale = self.shape.tasks, self._weights["scale"]
        own = tasks > 1 and self.params.per_task
        if sparse.issparse(x):
            x = x @ sparse.diags_array(1 / scale)
        else:
            x = (x - self._weights["mean"]) / scale
            if not own:
                return self.told(x, task)
        x = sparse.coo_array(x)
        blocks = [x, sparse.coo_array(self.told(np.empty((len(task), 0), np.float32), task))]
        if own:
            places = x.row, task[x.row] * len(scale) + x.col
            shape = len(task), tasks * len(scale)
            blocks.append(sparse.coo_array((self.params.per_task * x.data, places), shape=shape))
        return sparse.hstack(blocks, format="csr")
