"""Turns stored columns into finite numbers, knowing only the rows that a trainer may see."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import BaseModel

from sweepd_spaces.schema import Column, features
from sweepd_trainers.contract import Array
from sweepd_trainers.matrices import CodedRows, thinning

EPOCH = np.datetime64("2020-01-01")
"""Dates are stored as days since then. It is recent, so that float32 keeps their minutes."""
CYCLES = (365.2425, 7.0, 1.0)
FEW_CATEGORIES = 12
"""Past so many, a category needs `ENOUGH_ROWS` labelled rows to get a column."""
ENOUGH_ROWS = 3
MOST_CATEGORIES = 256
MOST_INDICATORS = 2**28
"""Rows times the categories' columns."""
LACKING = 0.2
"""A side lacks a column if it fills it less than this often, for each time that the other does."""
ALIKE = 0.2
"""How far the domains' shares of blanks may differ, for a blank to say more than the domain."""

_WHOLE = re.compile(r"(-?\d+)[.,]0+")


def category_key(name: str) -> str:
    """Categories match whatever their spacing, last period and, but for single letters, case."""
    name = " ".join(unicodedata.normalize("NFKC", name).replace("\0", "").split())
    if whole := _WHOLE.fullmatch(name):
        return whole[1]
    return name.casefold().removesuffix(".") if len(name) > 1 else name


class OneHot(BaseModel):
    """A column for each category, or one for two. A blank is their mean, and any other is none."""

    position: int
    keys: list[str]
    shares: list[float]

    @classmethod
    def fit(cls, position: int, column: Column, codes: Array, most: int) -> Self:
        counts = np.bincount(codes[~np.isnan(codes)].astype(int))
        seen = sorted((-int(n), category_key(column.categories[i])) for i, n in _nonzero(counts))
        if len(seen) > FEW_CATEGORIES:
            seen = [(n, key) for n, key in seen if -n >= ENOUGH_ROWS][:most]
        keys, shares = [key for _, key in seen], [-n / counts.sum() for n, _ in seen]
        return cls(position=position, keys=keys, shares=shares)

    @property
    def width(self) -> int:
        return 1 if len(self.keys) == 2 else len(self.keys)

    def apply(self, codes: Array, column: Column) -> Array:
        count, known = len(self.keys), {key: i for i, key in enumerate(self.keys)}
        other = self.shares if count == 2 else np.zeros(count)
        table = np.vstack([np.eye(count), other, self.shares]).astype(np.float32)
        used, rows = np.unique(np.nan_to_num(codes, nan=-1).astype(int), return_inverse=True)
        places = [
            count + 1 if code < 0 else known.get(category_key(column.categories[code]), count)
            for code in used.tolist()
        ]
        return table[np.array(places, int)[rows], : self.width]


class Calendar(BaseModel):
    """A date's place in the labelled rows' span, and in the year, week and day where those vary."""

    position: int
    first: float
    last: float
    cycles: list[float]
    means: list[float] = []

    @classmethod
    def fit(cls, position: int, days: Array) -> Self:
        days = days[~np.isnan(days)].astype(np.float64)
        span = np.ptp(days)
        cycles = [c for c in CYCLES if span > c and len(np.unique((days % c).round(2))) > 1]
        self = cls(position=position, first=days.min(), last=days.max(), cycles=cycles)
        self.means = self._waves(days).mean(axis=0).tolist()
        return self

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.cycles)

    def apply(self, days: Array, _: Column) -> Array:
        return np.where(np.isnan(days)[:, None], self.means, self._waves(days.astype(np.float64)))

    def _waves(self, days: Array) -> Array:
        # Clipped: nothing says that a trend goes on past the dates that had labels.
        trend = (days.clip(self.first, self.last) - self.first) / (self.last - self.first or 1)
        angles = 2 * np.pi * days[:, None] / np.array(self.cycles)
        return np.column_stack([2 * trend - 1, np.sin(angles), np.cos(angles)])


class Encoder(BaseModel):
    """The identity on complete numbers. Positions are among the features."""

    table: list[Column] = []
    """The columns that new rows come in, without anything that was counted from the rows."""
    fill: list[float]
    """Each feature's mean, which stands in for a blank."""
    numbers: list[int] | None = None
    """The features that stay one number each; None if all do."""
    deviations: list[float] | None = None
    """Of `numbers`, which are standardised beside categories or dates so as to weigh as much."""
    categories: list[OneHot] = []
    dates: list[Calendar] = []
    flagged: list[int] = []
    """The features whose blanks get an indicator."""

    @classmethod
    def fit(
        cls,
        inputs: Array,
        table: Sequence[Column],
        train: Array,
        domain: Array | None = None,
        target: Array | None = None,
    ) -> Self:
        """Reads `inputs` at `train`, whose rows are of the domains `domain`, and at `target`."""
        chosen = thinning(len(train), inputs.shape[1:])
        x, columns = inputs[train[chosen]], features(table)
        unlabelled = x[:0]
        if target is not None:
            unlabelled = inputs[target[thinning(len(target), inputs.shape[1:])]]
        bare = [Column(name=c.name, kind=c.kind, role=c.role, dates=c.dates) for c in table]
        for column, given in zip(bare, table, strict=True):
            column.lacking = given.lacking
        kinds = np.array([column.kind for column in columns] or ["number"] * x.shape[1])
        is_number = (kinds == "number") | (kinds == "boolean")
        sums = x.sum(axis=0, dtype=np.float64) + unlabelled.sum(axis=0, dtype=np.float64)
        if is_number.all() and not np.isnan(sums).any():
            return cls(table=bare, fill=(sums / (len(x) + len(unlabelled))).tolist())

        domain = np.zeros(len(x), int) if domain is None else domain[chosen]
        usable, flagged = _blanks(x, domain, unlabelled)
        visible = np.concatenate([x, unlabelled])
        counts = np.maximum((~np.isnan(visible)).sum(axis=0), 1)
        means = np.nansum(visible, axis=0, dtype=np.float64) / counts * is_number
        numbers = np.flatnonzero(usable & is_number)
        self = cls(table=bare, fill=means.tolist(), numbers=numbers.tolist(), flagged=flagged)
        named = np.flatnonzero(usable & (kinds == "category")).tolist()
        rows = len(train) + (0 if target is None else len(target))
        most = np.clip(
            MOST_INDICATORS // rows // (len(named) or 1), FEW_CATEGORIES, MOST_CATEGORIES
        )
        self.categories = [OneHot.fit(i, columns[i], x[:, i], int(most)) for i in named]
        dated = np.flatnonzero(usable & (kinds == "date")).tolist()
        self.dates = [Calendar.fit(i, x[:, i]) for i in dated]
        if named or dated:
            deviations = np.nanstd(visible[:, numbers].astype(np.float64), axis=0)
            self.deviations = np.where(deviations > 0, deviations, 1).tolist()
        return self

    @property
    def width(self) -> int:
        numbers = len(self.fill if self.numbers is None else self.numbers)
        return max(1, numbers + len(self.flagged) + sum(step.width for step in self._steps))

    def transform(self, x: Array, table: Sequence[Column] = ()) -> Array:
        """Stored rows, whose categories are those of `table`, as finite float32."""
        x = np.asarray(x)
        if self.numbers is None and not np.isnan(x.min(initial=0)):
            return x
        kept = slice(None) if self.numbers is None else self.numbers
        fill = np.array(self.fill, np.float32)[kept]
        numbers = np.where(np.isnan(x[:, kept]), fill, x[:, kept])
        if self.deviations is not None:
            numbers = ((numbers - fill.astype(np.float64)) / self.deviations).clip(-1e30, 1e30)
        columns = features(table)
        pieces = [numbers, np.isnan(x[:, self.flagged])]
        pieces += [step.apply(x[:, step.position], columns[step.position]) for step in self._steps]
        encoded = np.concatenate(pieces, axis=1, dtype=np.float32)
        return encoded if encoded.shape[1] else np.zeros((len(x), 1), np.float32)

    def encode(self, rows: Any) -> Array:
        """Raw rows as finite float32: an array, a data frame, mappings, lists or `CodedRows`."""
        from sweepd_trainers.inputs import coded_rows

        if not isinstance(rows, CodedRows):
            rows = coded_rows(rows, len(self.fill), self.table)
        return self.transform(rows.x, rows.table)

    @property
    def _steps(self) -> list[OneHot | Calendar]:
        return [*self.categories, *self.dates]


def _nonzero(counts: Array) -> list[tuple[int, int]]:
    return [(i, counts[i]) for i in np.flatnonzero(counts).tolist()]


def _blanks(x: Array, domain: Array, target: Array) -> tuple[Array, list[int]]:
    """Which features can be learned from, and those of them whose blanks tell something.

    One that the sources or the target lack is left out, and blanks that mark a domain get no
    indicator: either would be a shift of our own making.
    """
    filled = ~np.isnan(x)
    share = filled.mean(axis=0)
    shares = [filled[domain == d].mean(axis=0) for d in np.unique(domain)]
    usable = share > 0
    if len(target):
        shares.append(other := (~np.isnan(target)).mean(axis=0))
        usable &= np.minimum(share, other) > LACKING * np.maximum(share, other)
    alike = (np.ptp(shares, axis=0) < ALIKE) & (np.min(shares, axis=0) > 0)
    common = (1 - share) * len(x) >= max(ENOUGH_ROWS, len(x) / 100) - 0.5
    return usable, np.flatnonzero(usable & alike & common).tolist()
