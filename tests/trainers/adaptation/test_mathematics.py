"""Each method against its definition, solved the long way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, eigh
from sklearn.decomposition import PCA
from sklearn.svm import SVC

from benchmarks import plain_mtuda
from benchmarks.plain_mtuda import mmd_matrix
from sweepd_trainers.adaptation import eigen, svm, system
from sweepd_trainers.adaptation.preprocess import RECIPES
from sweepd_trainers.contract import Context, Reuse
from tests.trainers.adaptation.helpers import (
    OFTEN,
    blobs,
    class_distances,
    fit,
    gram,
    iterate,
    laplacian,
    unit,
)

GAMMAS = {"gamma_m": 0.7, "gamma_a": 0.2, "gamma_i": 2.0, "gamma_d": 3.0}


class Pair:
    def __init__(self, **sizes):
        x, self.y, target, _ = blobs(noise=2.5, **sizes)
        self.raw = x, self.y, target
        self.source, self.target = unit(x), unit(target)
        self.x, self.n = np.vstack([self.source, self.target]), len(x)
        self.nearest = class_distances(self.source, self.y, self.target).argmax(axis=1)
        self.one_hot = np.pad(np.eye(3)[self.y], [(0, len(target)), (0, 0)])
        self.mask = np.diag(self.one_hot.sum(axis=1))

    def scores(self, name, **params):
        return fit(name, *self.raw, preprocess="l2", **params).predict_target()

    def two_classifiers(self, kernel, gamma_m, gamma_a):
        """Both classifiers' coefficients stacked: the map to the scores, and the RKHS penalty."""
        n = self.n
        ties = [[gamma_a + gamma_m, -gamma_m], [-gamma_m, gamma_a + gamma_m]]
        return block_diag(kernel[:n], kernel[n:]), np.kron(ties, kernel)

    def target_graph(self):
        return block_diag(np.zeros((self.n, self.n)), laplacian(self.target, 5))

    def svm_scores(self, warped, box):
        machine, n = SVC(C=box, kernel="precomputed", tol=1e-8), self.n
        return np.column_stack(
            [
                machine.fit(warped[:n, :n], self.y == c).decision_function(warped[n:, :n])
                for c in range(3)
            ]
        )


@pytest.mark.parametrize(
    ("kernel", "width", "features"),
    [("gaussian", 0.7, 40), ("linear", 1.0, 40), ("linear", 1.0, 8)],
    ids=["gaussian", "linear dual", "linear primal"],
)
@pytest.mark.parametrize("reuse", [Reuse(), OFTEN], ids=["by cholesky", "by spectrum"])
def test_mtuda_rls_solves_the_two_classifier_problem(kernel, width, features, reuse):
    pair = Pair(features=features)
    apply, penalty = pair.two_classifiers(gram(pair.x, kernel, width), 0.7, 0.2)

    def scores_for(pseudo):
        weights = pair.mask + 2.0 * pair.target_graph() + 3.0 * mmd_matrix(pair.y, pseudo)
        normal = apply.T @ weights @ apply + penalty
        return (apply @ np.linalg.lstsq(normal, apply.T @ pair.one_hot)[0])[pair.n :]

    context = Context(reuse=reuse)
    found = pair.scores("mtuda-rls", context=context, kernel=kernel, kernel_width=width, **GAMMAS)
    assert_allclose(found, iterate(scores_for, pair.nearest), atol=1e-5)


@pytest.mark.parametrize(("kernel", "features"), [("gaussian", 40), ("linear", 8)])
@pytest.mark.parametrize(
    ("reuse", "explicit_rows"),
    [(OFTEN, 0), (Reuse(), 1000), (Reuse(), 0)],
    ids=["by spectrum", "explicit", "by solving"],
)
def test_mtuda_svm_is_an_svm_over_both_classifiers(
    kernel, features, reuse, explicit_rows, monkeypatch
):
    monkeypatch.setattr(svm, "TOLERANCE", 1e-6)
    monkeypatch.setattr(system, "EXPLICIT_ROWS", explicit_rows)
    pair = Pair(features=features)
    apply, penalty = pair.two_classifiers(gram(pair.x, kernel), 0.7, 0.2)

    def scores_for(pseudo):
        weights = 2.0 * pair.target_graph() + 3.0 * mmd_matrix(pair.y, pseudo)
        norm = apply.T @ weights @ apply + penalty
        return pair.svm_scores(apply @ np.linalg.pinv(norm, 1e-12, hermitian=True) @ apply.T, 0.5)

    context = Context(reuse=reuse)
    found = pair.scores("mtuda-svm", context=context, kernel=kernel, box=0.5, rounds=3, **GAMMAS)
    assert_allclose(found, iterate(scores_for, pair.nearest, 3), atol=1e-3)


@pytest.mark.parametrize(("kernel", "features"), [("gaussian", 40), ("linear", 8)])
def test_arrls_has_one_classifier_and_a_graph_over_both_domains(kernel, features):
    pair = Pair(features=features)
    k, graph = gram(pair.x, kernel), laplacian(pair.x, 10)

    def scores_for(pseudo):
        weights = pair.mask + graph + mmd_matrix(pair.y, pseudo)
        return k[pair.n :] @ np.linalg.solve(weights @ k + 0.1 * np.eye(len(k)), pair.one_hot)

    found = pair.scores("arrls", kernel=kernel)
    assert_allclose(found, iterate(scores_for, pair.nearest), atol=1e-5)


def test_arsvm_is_an_svm_on_the_warped_kernel():
    pair = Pair()
    k, graph = gram(pair.x), laplacian(pair.x, 10)

    def scores_for(pseudo):
        weights = graph + mmd_matrix(pair.y, pseudo)
        return pair.svm_scores(k @ np.linalg.inv(weights @ k + 0.1 * np.eye(len(k))), box=5)

    assert_allclose(pair.scores("arsvm"), iterate(scores_for, pair.nearest), atol=3e-2)


def test_nearest_neighbor_scores_by_distance():
    pair = Pair()
    expected = class_distances(pair.source, pair.y, pair.target)
    assert_allclose(pair.scores("nearest-neighbor"), expected, atol=1e-5)


@pytest.mark.parametrize("features", [40, 200])
def test_sa_turns_the_source_axes_onto_the_target_axes(features):
    pair = Pair(features=features)
    ps, pt = (PCA(6, svd_solver="full").fit(x).components_.T for x in (pair.source, pair.target))
    expected = class_distances(pair.source @ ps @ ps.T @ pt, pair.y, pair.target @ pt)
    assert_allclose(pair.scores("sa", dimensions=6), expected, atol=1e-5)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("features", [40, 200])
@pytest.mark.parametrize("lanczos_size", [0, 300])
def test_jda_solves_its_generalised_eigenproblem(form, features, lanczos_size, monkeypatch):
    monkeypatch.setattr(eigen, "LANCZOS_SIZE", lanczos_size)
    pair = Pair(features=features)
    x = pair.x if form == "primal" else gram(pair.x, "linear")
    centred = x - x.mean(axis=0)
    e0 = np.concatenate([np.full(pair.n, 1 / pair.n), np.full(50, -1 / 50)])

    def scores_for(pseudo):
        m = np.outer(e0, e0) / (e0 @ e0) if pseudo is None else mmd_matrix(pair.y, pseudo)
        found = eigh(centred.T @ centred, x.T @ m @ x + 0.5 * np.eye(x.shape[1]))[1][:, -6:]
        z = unit(x @ unit(found.T).T)
        return class_distances(z[: pair.n], pair.y, z[pair.n :])

    found = pair.scores("jda", form=form, ridge=0.5, dimensions=6)
    assert_allclose(found, iterate(scores_for, None), atol=1e-4)


@pytest.mark.parametrize("features", [40, 120])
def test_jgsa_solves_its_generalised_eigenproblem(features):
    pair, alpha, beta, mu = Pair(features=features), 0.8, 0.3, 1.5
    eye, both = np.eye(features), block_diag(pair.source, pair.target)

    def scatter(x):
        return np.cov(x.T, ddof=0) * len(x)

    within = sum(scatter(pair.source[pair.y == c]) for c in range(3))
    gain = block_diag(beta * (scatter(pair.source) - within), mu * scatter(pair.target))
    cost = np.block(
        [[alpha * eye + beta * within, -alpha * eye], [-alpha * eye, (alpha + mu) * eye]]
    )

    def contrast(in_source, in_target):
        return np.concatenate([in_source / in_source.sum(), -1.0 * in_target / in_target.sum()])

    def scores_for(pseudo):
        e0 = contrast(np.ones(pair.n), np.ones(len(pseudo))) * 3**0.5
        e = np.array([e0, *(contrast(pair.y == c, pseudo == c) for c in range(3))])
        z = both @ eigh(gain, cost + both.T @ e.T @ e @ both / (e0 @ e0))[1][:, -6:]
        return class_distances(z[: pair.n], pair.y, z[pair.n :])

    found = pair.scores("jgsa", alpha=alpha, beta=beta, mu=mu, dimensions=6)
    assert_allclose(found, iterate(scores_for, pair.nearest), atol=1e-4)


@pytest.mark.parametrize("loss", ["rls", "svm"])
@pytest.mark.parametrize("preprocess", [name for name, how in RECIPES.items() if how.unit])
def test_the_benchmarks_plain_form_predicts_the_same(loss, preprocess):
    x, y, target, _ = blobs(noise=2.5)
    x, target = np.square(x).round(), np.square(target).round()
    plain = getattr(plain_mtuda, loss)(plain_mtuda.prepare(x, y, target, preprocess), **GAMMAS)
    ours = fit(f"mtuda-{loss}", x, y, target, preprocess=preprocess, **GAMMAS)
    assert (ours.predict_target().argmax(axis=1) == plain).all()
