"""mtUDA as a competent user would write it: the peer in the speed benchmarks.

float64 NumPy, SciPy and scikit-learn. The kernel and the graph are made once, by `prepare`; each
round then forms and solves one N×N system, as the ARRLS authors' code does, and the rounds stop
when the pseudo-labels do not change. It covers the preprocessings that give unit rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.preprocessing import normalize, scale
from sklearn.svm import SVC


@dataclass
class Prepared:
    kernel: np.ndarray
    laplacian: np.ndarray
    labels: np.ndarray
    """Of the source rows, from 0."""
    nearest: np.ndarray
    """The target's first pseudo-labels."""


def features(x, preprocess):
    x = np.asarray(x, dtype=np.float64)
    if preprocess == "standardize-l2":
        x = scale(x)
    elif preprocess == "histogram":
        x = scale(normalize(x, "l1"))
    elif preprocess in ("sqrt-histogram", "sqrt-centered"):
        x = scale(np.sqrt(normalize(x, "l1")), with_std=preprocess == "sqrt-histogram")
    elif preprocess != "l2":
        raise ValueError(f"the plain form has no {preprocess!r} preprocessing")
    return normalize(x)


def prepare(source, labels, target, preprocess, kernel="gaussian", kernel_width=1.0, neighbors=5):
    """All that the four gammas leave alone. A sweep calls it once for each distinct setting."""
    source, target = features(source, preprocess), features(target, preprocess)
    x, n = np.vstack([source, target]), len(source)
    gram = rbf_kernel(x, gamma=0.5 / kernel_width**2) if kernel == "gaussian" else x @ x.T

    cosines = target @ target.T
    kept = np.argsort(-cosines, axis=1)[:, : neighbors + 1]
    graph = np.zeros_like(cosines)
    np.put_along_axis(graph, kept, np.take_along_axis(cosines, kept, 1).clip(min=0), 1)
    graph = np.maximum(graph, graph.T)
    root = np.sqrt(graph.sum(axis=1))
    laplacian = np.zeros_like(gram)
    laplacian[n:, n:] = np.eye(len(target)) - graph / np.outer(root, root)

    labels = np.asarray(labels)
    return Prepared(gram, laplacian, labels, labels[euclidean_distances(target, source).argmin(1)])


def mmd_matrix(labels, pseudo):
    def contrast(in_source, in_target):
        halves = in_source / max(in_source.sum(), 1), in_target / -max(in_target.sum(), 1)
        return np.concatenate(halves)

    classes = np.unique(labels)
    marginal = contrast(np.ones(len(labels)), np.ones(len(pseudo))) * np.sqrt(len(classes))
    vectors = np.column_stack([marginal, *(contrast(labels == c, pseudo == c) for c in classes)])
    matrix = vectors @ vectors.T
    return matrix / np.linalg.norm(matrix)


def _coupled(data, gamma_m, gamma_a):
    n, kernel = len(data.labels), data.kernel.copy()
    kernel[:n, n:] *= gamma_m / (gamma_a + gamma_m)
    kernel[n:, :n] *= gamma_m / (gamma_a + gamma_m)
    ridge = gamma_a * (gamma_a + 2 * gamma_m) / (gamma_a + gamma_m)
    return kernel, ridge * np.eye(len(kernel))


def _settle(data, rounds, scores_for):
    pseudo = data.nearest
    for _ in range(rounds):
        pseudo, before = scores_for(pseudo).argmax(axis=1), pseudo
        if (pseudo == before).all():
            break
    return pseudo


def rls(data, gamma_m=1.0, gamma_a=0.1, gamma_i=1.0, gamma_d=1.0, rounds=10):
    """The predicted class of each target row."""
    n = len(data.labels)
    kernel, ridge = _coupled(data, gamma_m, gamma_a)
    fixed = np.diag(np.arange(len(kernel)) < n) + gamma_i * data.laplacian
    y = np.zeros((len(kernel), data.labels.max() + 1))
    y[np.arange(n), data.labels] = 1

    def scores_for(pseudo):
        weights = fixed + gamma_d * mmd_matrix(data.labels, pseudo)
        return kernel[n:] @ solve(weights @ kernel + ridge, y, check_finite=False)

    return _settle(data, rounds, scores_for)


def svm(data, gamma_m=1.0, gamma_a=0.1, gamma_i=1.0, gamma_d=1.0, box=5.0, rounds=10):
    """The predicted class of each target row."""
    n = len(data.labels)
    kernel, ridge = _coupled(data, gamma_m, gamma_a)
    smoothness = gamma_i * data.laplacian

    def scores_for(pseudo):
        weights = smoothness + gamma_d * mmd_matrix(data.labels, pseudo)
        warped = solve(kernel @ weights + ridge, kernel[:, :n], check_finite=False)
        train, test = np.ascontiguousarray(warped[:n]), np.ascontiguousarray(warped[n:])
        return np.column_stack(
            [
                SVC(C=box, kernel="precomputed")
                .fit(train, data.labels == c)
                .decision_function(test)
                for c in range(data.labels.max() + 1)
            ]
        )

    return _settle(data, rounds, scores_for)
