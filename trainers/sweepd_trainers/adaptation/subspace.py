"""The methods that project both domains, and then take the label of the nearest source row."""

from typing import TypeVar

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from sweepd_spaces.adaptation_params import JdaParams, JgsaParams, ShallowParams, SubspaceParams
from sweepd_trainers.adaptation import eigen
from sweepd_trainers.adaptation.base import ShallowTrainer
from sweepd_trainers.adaptation.domains import Domains
from sweepd_trainers.adaptation.neighbors import blocks
from sweepd_trainers.adaptation.preprocess import RECIPES, unit_rows
from sweepd_trainers.contract import Array

P = TypeVar("P", bound=ShallowParams)


class Projecting(ShallowTrainer[P]):
    """A class's score is minus the squared distance to its nearest projected source row."""

    def adopt(self, domains: Domains, source: Array, **projection: Array) -> Array:
        """Take the projected source rows and the target's projection; give the target's scores."""
        order = np.argsort(domains.labels, kind="stable")
        self._weights = {
            "anchors": source[order].astype(np.float32, copy=False),
            "labels": domains.labels[order],
            **{name: value.astype(np.float32) for name, value in projection.items()},
        }
        return self.scores(domains.target)

    def project(self, features: Array) -> Array:
        return features @ self._weights["projection"]

    def scores(self, features: Array) -> Array:
        centre = self._weights["anchors"].mean(axis=0)
        x, anchors = self.project(features) - centre, self._weights["anchors"] - centre
        classes, starts = np.unique(self._weights["labels"], return_index=True)
        offsets = np.square(anchors).sum(axis=1) / 2
        scores = np.zeros((len(x), self.shape.classes), np.float32)
        for block in blocks(len(x), len(anchors)):
            closeness = x[block] @ anchors.T
            closeness -= offsets
            scores[block, classes] = 2 * np.maximum.reduceat(closeness, starts, axis=1)
        return scores - np.square(x).sum(axis=1, keepdims=True)

    def embed(self, x: Array, task: Array | None = None) -> Array:
        return self.project(self.features(x)) if self.adapted else self.predict(x)


class NearestNeighbor(Projecting[ShallowParams]):
    def fit(self, domains: Domains) -> Array:
        return self.adopt(domains, domains.source)

    def project(self, features: Array) -> Array:
        return features


class SubspaceAlignment(Projecting[SubspaceParams]):
    """With principal axes P_s and P_t, the source is X_s P_s P_sᵀ P_t and the target X_t P_t."""

    def fit(self, domains: Domains) -> Array:
        source = eigen.axes(domains, "source", centred=True)[1][:, : self.params.dimensions]
        target = eigen.axes(domains, "target", centred=True)[1][:, : self.params.dimensions]
        return self.adopt(
            domains, domains.source @ (source @ (source.T @ target)), projection=target
        )


class Jda(Projecting[JdaParams]):
    """The directions a with the most variance aᵀXHXᵀa for their cost aᵀ(XMXᵀ + λI)a."""

    def fit(self, domains: Domains) -> Array:
        params = self.params
        sizes, basis = eigen.axes(domains, "x", centred=False)
        if params.form == "dual":
            # Projecting the kernel's columns is projecting the features with each axis stretched.
            basis = basis * sizes
        spread = domains.cached(
            ("spread", params.form), lambda: basis.T @ eigen.root_scatter(domains, "x")
        )
        directions = eigen.Directions(spread, lambda rhs: rhs / params.ridge, params.dimensions)

        def solve(pseudo_labels: Array | None) -> Array:
            if pseudo_labels is None:
                unknown = np.zeros(len(domains.target), int)
                gaps = eigen.mean_gaps(domains, unknown, "marginal", "marginal")
            else:
                gaps = eigen.mean_gaps(domains, pseudo_labels, "all", "all")
            found = directions(basis.T @ np.add(*gaps))
            projection = basis @ (found / np.linalg.norm(found, axis=0))
            source = self._lengths(domains.source @ projection.astype(np.float32))
            return self.adopt(domains, source, projection=projection)

        return self.settle(domains, params.rounds, None, solve)

    def _lengths(self, projected: Array) -> Array:
        return unit_rows(projected) if RECIPES[self.params.preprocess].unit else projected

    def project(self, features: Array) -> Array:
        return self._lengths(super().project(features))


class Jgsa(Projecting[JgsaParams]):
    """A projection for each domain, stacked as w, with the most wᵀPw for wᵀQw = 1.

    P holds the source's between-class scatter and the target's scatter. Q holds the MMD, the
    source's within-class scatter, the distance between the projections, and the target's norm.
    """

    def fit(self, domains: Domains) -> Array:
        alpha, beta, mu = self.params.alpha, self.params.beta, self.params.mu
        basis = eigen.axes(domains, "x", centred=False)[1]
        between, within = domains.cached(
            "class scatter", lambda: eigen.class_scatter(domains, basis)
        )
        variance = basis.T @ eigen.root_scatter(domains, "target")
        gain = block_diag(beta**0.5 * between, mu**0.5 * variance)
        # Eliminating the target's half of Q, which is a multiple of I, leaves one small system.
        tie = alpha / (alpha + mu)
        reduced = cho_factor(beta * within + tie * mu * np.eye(len(within)))

        def divide(rhs: Array) -> Array:
            top, bottom = np.split(rhs, 2)
            top = cho_solve(reduced, top + tie * bottom, check_finite=False)
            return np.vstack([top, bottom / (alpha + mu) + tie * top])

        directions = eigen.Directions(gain, divide, self.params.dimensions)

        def solve(pseudo_labels: Array) -> Array:
            # The authors' code divides M by the norm of its marginal term alone.
            halves = eigen.mean_gaps(domains, pseudo_labels, "all", norm_of="marginal")
            gaps = np.vstack([basis.T @ half for half in halves])
            source, target = (basis @ half for half in np.split(directions(gaps), 2))
            return self.adopt(
                domains, domains.source @ source.astype(np.float32), projection=target
            )

        return self.settle(domains, self.params.rounds, domains.nearest_labels(), solve)
