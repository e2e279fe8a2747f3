"""Gaussian and linear kernels that follow the data's scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sweepd_trainers.adaptation.backend import Backend, Matrix
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.adaptation.neighbors import blocks
from sweepd_trainers.contract import Array

LEAST_EXPONENT = -40.0
"""Smaller values would give subnormal products, on which processors crawl."""


@dataclass(frozen=True)
class Kernel:
    """exp(−‖x − x′‖² / 2 scale²), or x·x′ / scale² + offset."""

    gaussian: bool
    scale: float
    offset: float = 0.0

    @classmethod
    def of(cls, domains: Domains, name: str, width: float) -> Self:
        radius = variance(domains) ** 0.5 or 1.0
        if name == "linear":
            return cls(False, 1.0) if domains.unit else cls(False, radius, offset=1.0)
        # Unit rows have scale 1, unless they all point almost the same way.
        return cls(True, width * (min(1.0, 2 * radius) if domains.unit else radius / 2**0.5))

    def __call__(self, backend: Backend, a: Array, b: Array) -> Matrix:
        return self.finish(backend, self.inner(backend, a, b), overwrite=True)

    def inner(self, backend: Backend, a: Array, b: Array) -> Matrix:
        """What no width changes: −‖a − b‖²/2 for the Gaussian kernel, a·b for the linear."""
        left, right = backend.put(a), backend.put(b)
        if self.gaussian:
            centre = right.mean(0)
            right = right - centre
            left = right if a is b else left - centre
        inner = left @ right.T
        if self.gaussian:
            inner -= (left * left).sum(1)[:, None] / 2
            inner -= (right * right).sum(1) / 2
        return inner

    def finish(self, backend: Backend, inner: Matrix, overwrite: bool = False) -> Matrix:
        xp = backend.xp
        values = xp.multiply(inner, self.scale**-2, out=inner if overwrite else None)
        if self.gaussian:
            return xp.exp(xp.clip(values, LEAST_EXPONENT, 0, out=values), out=values)
        values += self.offset
        return values

    def expand(self, backend: Backend, x: Array, anchors: Array, coefficients: Array) -> Array:
        """k(x, anchors) · coefficients, without holding the whole kernel matrix."""
        weights = backend.put(coefficients)
        parts = blocks(len(x), len(anchors))
        return np.concatenate([backend.get(self(backend, x[i], anchors) @ weights) for i in parts])


def variance(domains: Domains) -> float:
    """The mean squared distance of all rows from their centre."""

    def measure() -> float:
        centred = domains.x - domains.x.mean(axis=0, dtype=np.float64).astype(np.float32)
        return float(np.einsum("ij,ij->", centred, centred, dtype=np.float64)) / len(centred)

    return domains.cached("variance", measure)
