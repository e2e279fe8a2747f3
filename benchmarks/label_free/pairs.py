"""A source and a target, and the ways to make them by selecting real rows. No value is altered."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

LEAST_ROWS = 25


@dataclass(frozen=True)
class Pair:
    name: str
    features: pd.DataFrame
    """Of the source's rows and the target's, with their blanks and categories."""
    labels: np.ndarray
    """Class indices. The target's only ever judge a result."""
    domain: np.ndarray
    """The name of each row's domain; the target's is `target`."""

    def arrays(self):
        """Source x, y and target x, y, as users prepare them: medians and one-hot columns."""
        known = self.domain != "target"
        x = pd.get_dummies(self.features).astype(np.float32)
        x = x.fillna(x[known].median()).fillna(0).to_numpy(np.float32)
        return x[known], self.labels[known], x[~known], self.labels[~known]


@dataclass(frozen=True)
class Table:
    name: str
    features: pd.DataFrame
    labels: pd.Series
    most: int = 1500
    """Rows of a domain."""

    def random(self, purpose):
        return np.random.default_rng(zlib.crc32(f"{self.name}/{purpose}".encode()))

    def pair(self, name, source, target, sources=None, without=()):
        """From two masks. `sources` names each row's domain, where the source has several."""
        random = self.random(name)
        kept = [random.permutation(np.flatnonzero(mask))[: self.most] for mask in (source, target)]
        rows = np.concatenate(kept)
        domain = np.full(len(rows), "target", object)
        domain[: len(kept[0])] = "source" if sources is None else np.asarray(sources)[kept[0]]
        features = self.features.drop(columns=list(without)).iloc[rows].reset_index(drop=True)
        labels = np.unique(np.asarray(self.labels)[rows], return_inverse=True)[1]
        return Pair(f"{self.name}: {name}", features, labels, domain)

    def between(self, groups, *routes):
        for source, target in routes:
            yield self.pair(f"{source} to {target}", groups == source, groups == target)

    def both_ways(self, groups, first, second):
        return self._usable(*self.between(groups, (first, second), (second, first)))

    def to_each(self, groups, targets):
        for target in targets:
            yield self.pair(f"the rest to {target}", groups != target, groups == target, groups)

    def by_class(self):
        """Random halves: as they are, with other class shares, and with classes missing."""
        y = np.unique(np.asarray(self.labels), return_inverse=True)[1]
        random, classes = self.random("class"), y.max() + 1
        half, chance = random.random(len(y)) < 0.5, random.random(len(y))
        rank = random.permutation(classes)[y]
        thinned = chance < np.geomspace(0.12, 1, classes)[rank]
        yield from self._usable(
            self.pair("no shift", half, ~half),
            self.pair("uneven target", half, ~half & thinned),
            self.pair("uneven source", half & thinned, ~half),
            self.pair("missing classes", half, ~half & (rank < (classes + 1) // 2)),
        )

    def by_range(self, *columns):
        """Each way along a column: overlapping, cut in two, or its outer thirds. Where it is
        hidden, as age may be in a table of sizes, the column is no feature."""
        for column in columns:
            place = self.features[column].rank(pct=True).to_numpy()
            above = self.random(column).random(len(place)) < 1 / (1 + np.exp(4 - 8 * place))
            for kind, low, high, without in (
                ("overlapping", ~above, above, ()),
                ("cut", place <= 0.5, place > 0.5, ()),
                ("cut and hidden", place <= 0.5, place > 0.5, (column,)),
                ("ends", place < 1 / 3, place > 2 / 3, ()),
            ):
                yield from self._usable(
                    self.pair(f"{column} {kind}, upwards", low, high, without=without),
                    self.pair(f"{column} {kind}, downwards", high, low, without=without),
                )

    @staticmethod
    def _usable(*pairs):
        """Those with enough rows, and a source that has two classes to tell apart."""
        for pair in pairs:
            source = pair.labels[pair.domain != "target"]
            enough = min(len(source), len(pair.labels) - len(source)) >= LEAST_ROWS
            if enough and (np.bincount(source) >= 3).sum() >= 2:
                yield pair
