"""CMA-ES, started from the best of what is known."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from cmaes import CMA, get_warm_start_mgd

from sweepd.search.samplers.base import LearningSampler, Pending
from sweepd.search.samplers.encoding import Array, Encoding

DRAWS = 200
FAILURE = 1e300
"""The cost of a trial with no score."""


class CmaEs(LearningSampler):
    memory = 2000

    def __init__(self, encoding: Encoding, objectives: int, seed: int) -> None:
        super().__init__(encoding, objectives, seed)
        self._optimizer: CMA | None = None
        self._results: list[tuple[Array, float]] = []
        """Those that it has not yet learned from."""
        self._asked: set[bytes] = set()

    def tell(self, point: Array, values: Sequence[float] | None) -> None:
        # Once it runs, a point from elsewhere would wreck its step size.
        if self._optimizer is None or point.tobytes() in self._asked:
            self._asked.discard(point.tobytes())
            self._results.append((point, -values[0] if values else FAILURE))
        if self._optimizer and len(self._results) == self._optimizer.population_size:
            self._optimizer.tell(self._results)
            self._results = []

    def propose(self, pending: Sequence[Pending]) -> Iterator[Array]:
        optimizer = self._optimizer = self._optimizer or self._start()
        for draw in range(DRAWS):
            point = optimizer.ask()
            if draw >= DRAWS // 4:  # it has closed in on what was tried, so look further off
                point = np.clip(point + self._rng.normal(0, draw / DRAWS / 2, len(point)), 0, 1)
            self._asked.add(point.tobytes())
            yield point
            self._asked.discard(point.tobytes())

    def _start(self) -> CMA:
        """Nomura et al., Warm Starting CMA-ES for Hyperparameter Optimization, AAAI 2021."""
        known, self._results = self._results, []
        best = max(2, math.ceil(len(known) / 10))
        mean, sigma, covariance = get_warm_start_mgd(known, (best + 0.5) / len(known), alpha=0.15)
        bounds = np.tile([0.0, 1.0], (len(mean), 1))
        return CMA(mean, sigma, bounds, seed=self._seed, cov=covariance)
