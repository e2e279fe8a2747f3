"""A Gaussian process in NumPy. Optuna's needs torch, and a tenth of a second a suggestion."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from sweepd.search.samplers.encoding import Array

LENGTH, NOISE = 0.25, 0.1
"""Where the priors centre: a length scale, times the root of the number of axes, and the noise's
variance. Targets have variance 1."""
SPREAD = 0.5
"""Of the prior on a length scale's logarithm. With more, a few trials rule an axis out for good."""
FIT_STEPS = 15


class GaussianProcess:
    """A Matérn 5/2 kernel with a length scale for each axis. `owners` names each column's axis."""

    def __init__(self, owners: NDArray[np.intp]) -> None:
        self._owners = owners
        axes = int(owners.max()) + 1
        self._prior = np.log([*[LENGTH * axes**0.5] * axes, 1.0, NOISE])
        self._spread = np.array([*[SPREAD] * axes, 1.0, 2.0])
        self._logs = self._prior.copy()
        """Of the length scales, the signal's variance and the noise's."""

    def tune(self, x: Array, y: Array) -> None:
        """Climb the posterior of the kernel's parameters by Rprop, from where they last were."""
        sizes, last = np.full_like(self._logs, 0.2), np.zeros_like(self._logs)
        for _ in range(FIT_STEPS):
            direction = np.sign(self._gradient(x, y))
            sizes = np.minimum(sizes * np.where(direction * last < 0, 0.5, 1.2), 0.7)
            self._logs, last = self._logs + sizes * direction, direction
            self._logs[-1] = max(self._logs[-1], np.log(1e-4))

    def condition(self, x: Array, y: Array, pending: Array) -> Array:
        """Returns the mean at `x`, then at `pending`. Those count as scoring what is expected of
        them, which leaves the mean as it is and takes the doubt away from around them."""
        self._x = self._scaled(np.vstack([x, pending]))
        kernel, _ = self._kernel(self._x, self._x)
        noise = np.full(len(kernel), 1e-4)
        noise[: len(x)] = np.exp(self._logs[-1])
        self._whitening = _inverse_factor(kernel + np.diag(noise))
        known = self._whitening[: len(x), : len(x)]
        self._weights = known.T @ (known @ y)
        return kernel[:, : len(x)] @ self._weights

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation, less noise."""
        kernel, _ = self._kernel(self._scaled(x), self._x)
        explained = np.square(kernel @ self._whitening.T).sum(axis=1)
        variance = np.maximum(np.exp(self._logs[-2]) - explained, 1e-10)
        return kernel[:, : len(self._weights)] @ self._weights, np.sqrt(variance)

    def _scaled(self, x: Array) -> Array:
        return x * np.exp(-self._logs[self._owners])

    def _kernel(self, a: Array, b: Array) -> tuple[Array, Array]:
        """With its derivative by minus half the squared distance."""
        squares = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T
        r = np.sqrt(5 * np.maximum(squares, 0))
        decay = np.exp(self._logs[-2] - r)
        first = (1 + r) * decay
        return first + r * r / 3 * decay, 5 / 3 * first

    def _gradient(self, x: Array, y: Array) -> Array:
        x, noise = self._scaled(x), np.exp(self._logs[-1])
        kernel, slope = self._kernel(x, x)
        whitening = _inverse_factor(kernel + noise * np.eye(len(x)))
        inverse = whitening.T @ whitening
        weights = inverse @ y
        outer = np.outer(weights, weights) - inverse
        pull = outer * slope
        by_column = pull.sum(axis=1) @ np.square(x) - ((pull @ x) * x).sum(axis=0)
        variances = [(outer * kernel).sum() / 2, noise * np.trace(outer) / 2]
        likelihood = np.append(np.bincount(self._owners, by_column), variances)
        return likelihood - (self._logs - self._prior) / self._spread**2


def _inverse_factor(matrix: Array) -> Array:
    return lapack.dtrtri(np.linalg.cholesky(matrix), lower=1)[0]
