"""scikit-learn's forests, kept as arrays and walked without it."""

import numpy as np
from scipy import sparse

from sweepd_spaces.baselines import TREE_ROWS, ForestParams
from sweepd_trainers.baselines.base import Baseline, log_probabilities
from sweepd_trainers.contract import Array, State

PATHS = 2**16
"""Rows times trees that are walked at once."""


class Forest(Baseline[ForestParams]):
    def fit(self, x: Array, y: Array, task: Array, weight: Array | None) -> State:
        from sklearn import config_context
        from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

        params, x = self.params, self.told(x, task)
        large = len(x) > TREE_ROWS
        forest = (ExtraTreesClassifier if params.splits == "random" else RandomForestClassifier)(
            params.trees,
            min_samples_leaf=params.min_leaf,
            max_features=int(np.clip(params.features * np.sqrt(x.shape[1]), 1, x.shape[1])),
            bootstrap=large or params.splits == "best",
            max_samples=TREE_ROWS if large else None,
            random_state=0,
        )
        mostly_zeros = x.shape[1] > 1000 and np.count_nonzero(x) < 0.02 * x.size
        with config_context(skip_parameter_validation=True):
            forest.fit(sparse.csc_matrix(x) if mostly_zeros else x, y, weight)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [
            np.stack([tree.children_left, tree.children_right], axis=1) + root
            for tree, root in zip(trees, roots, strict=True)
        ]
        leaves = [tree.value[:, 0] * (tree.feature < 0)[:, None] for tree in trees]
        shares = sparse.vstack([sparse.csr_array(leaf) for leaf in leaves], format="csr")
        return {
            "roots": roots,
            "children": np.concatenate(children, dtype=np.int32),
            "feature": np.concatenate([tree.feature for tree in trees], dtype=np.int32),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "shares": shares.data.astype(np.float32),
            "classes": forest.classes_[shares.indices].astype(np.int32),
            "starts": shares.indptr.astype(np.int32),
        }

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
