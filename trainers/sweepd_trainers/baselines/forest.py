"""scikit-learn's forests, kept as arrays and walked without it."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from sweepd_spaces.baselines import TREE_ROWS, ForestParams
from sweepd_trainers.baselines.base import Baseline, log_probabilities, mostly_zeros
from sweepd_trainers.contract import Array, State

PATHS = 2**16
"""Rows times trees that are walked at once."""
SHARES = 2**23
"""Rows times classes times trees that are grown at once."""


class Forest(Baseline[ForestParams]):
    def fit(self, x: Array, y: Array, task: Array, weight: Array | None) -> State:
        roots, children, feature, threshold, leaves = [0], [], [], [], []
        for tree in self._trees(self.told(x, task), y, weight):
            children.append(np.stack([tree.children_left, tree.children_right], 1) + roots[-1])
            feature.append(tree.feature.astype(np.int32))
            threshold.append(tree.threshold.copy())
            leaves.append(sparse.csr_array(tree.value[:, 0] * (tree.feature < 0)[:, None]))
            roots.append(roots[-1] + tree.node_count)
        shares = sparse.vstack(leaves, format="csr")
        return {
            "roots": np.array(roots[:-1]),
            "children": np.concatenate(children, dtype=np.int32),
            "feature": np.concatenate(feature),
            "threshold": np.concatenate(threshold),
            "shares": shares.data.astype(np.float32),
            "classes": np.unique(y)[shares.indices].astype(np.int32),
            "starts": shares.indptr.astype(np.int32),
        }

    def _trees(self, x: Array, y: Array, weight: Array | None) -> Iterator[Any]:
        """A few at a time, since scikit-learn keeps a number for each class at each node."""
        from sklearn import config_context
        from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

        params, large = self.params, len(x) > TREE_ROWS
        forest = (ExtraTreesClassifier if params.splits == "random" else RandomForestClassifier)(
            min_samples_leaf=params.min_leaf,
            max_features=int(np.clip(params.features * np.sqrt(x.shape[1]), 1, x.shape[1])),
            bootstrap=large or params.splits == "best",
            max_samples=TREE_ROWS if large else None,
            random_state=np.random.RandomState(0),
        )
        rows = sparse.csc_matrix(x) if mostly_zeros(x) else x
        batch = SHARES // (min(len(x), TREE_ROWS) * self.shape.classes) + 1
        for start in range(0, params.trees, batch):
            forest.n_estimators = min(batch, params.trees - start)
            with config_context(skip_parameter_validation=True), warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # that many classes are a regression
                forest.fit(rows, y, weight)
            yield from (estimator.tree_ for estimator in forest.estimators_)

    def scores(self, x: Array, task: Array) -> Array:
        weights, trees = self._weights, len(self._weights["roots"])
        shares = sparse.csr_array(
            (weights["shares"], weights["classes"], weights["starts"]),
            shape=(len(weights["feature"]), self.shape.classes),
        )
        votes, size = np.empty((len(x), self.shape.classes)), max(1, PATHS // trees)
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            leaves = self._leaves(self.told(x[rows], task[rows]))
            reached = np.ones(len(leaves), np.float32), leaves, np.arange(0, len(leaves) + 1, trees)
            paths = sparse.csr_array(reached, shape=(len(leaves) // trees, shares.shape[0]))
            votes[rows] = (paths @ shares).toarray()
        return log_probabilities(votes / trees, 1 / trees)

    def _leaves(self, x: Array) -> Array:
        """The leaf of each row in each tree, row by row."""
        feature, threshold = self._weights["feature"], self._weights["threshold"]
        roots, children = self._weights["roots"], self._weights["children"].ravel()
        node, values = np.tile(roots, len(x)), x.ravel()
        walking = np.flatnonzero(feature[node] >= 0)
        while len(walking):
            at = node[walking]
            value = values[walking // len(roots) * x.shape[1] + feature[at]]
            node[walking] = at = children[2 * at + (value > threshold[at])]
            walking = walking[feature[at] >= 0]
        return node
