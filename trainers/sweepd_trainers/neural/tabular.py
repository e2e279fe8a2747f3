"""What the network does with flat rows: scaling, numeric embeddings and a cheap ensemble.

Robust scaling with smooth clipping follows RealMLP (Holzmüller et al., 2024), the piecewise-linear
embeddings Gorishniy et al. (2022), and the ensemble TabM (Gorishniy et al., 2025).
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sweepd_spaces.multitask_networks import NetworkParams
from sweepd_trainers.contract import Array

SAMPLE = 20_000
"""The most rows from which quantiles are taken."""
CLIP = 3.0
BIN_SCALE = 0.4


def flat(rows: Tensor) -> Tensor:
    return rows.flatten(1) / 255 if rows.dtype == torch.uint8 else rows


class Scaling(nn.Module):
    """Brings rows to centre 0 and scale 1, by statistics of the training rows."""

    mean: Tensor
    factor: Tensor

    def __init__(self, columns: int, params: NetworkParams, tasks: int = 0) -> None:
        """A row may end in `tasks` more columns, which pass through as they are."""
        super().__init__()
        self.columns, self.kind, self.tasks = columns, params.scaling, tasks
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("factor", torch.ones(columns))
        slots = params.embedding_width(columns)
        self.bins = Bins(slots, params.bins) if slots else None
        self.width = columns + slots + tasks

    def fit(self, rows: Tensor) -> None:
        sample = rows[:: 1 + len(rows) // SAMPLE]
        if self.bins:
            self.bins.fit(self._transform(sample).numpy())
        if self.kind == "robust":
            self._fit_quartiles(self._transform(sample).double().numpy())
        elif self.kind != "none":
            self._fit_moments(rows)

    def forward(self, x: Tensor) -> Tensor:
        tasks = [x[:, self.columns :]] if self.tasks else []
        x = self._transform(x[:, : self.columns] if self.tasks else x)
        scaled = (x - self.mean) * self.factor
        if self.kind == "robust":
            scaled = scaled.clamp(-1e6, 1e6)
            scaled = scaled * (1 + (scaled / CLIP).square()).rsqrt()
        more = [self.bins(x), *tasks] if self.bins else tasks
        return torch.cat([scaled, *more], 1) if more else scaled

    def _fit_moments(self, rows: Tensor) -> None:
        mean, variance = torch.zeros(2, self.columns, dtype=torch.float64)
        chunks = rows.split(max(1, 2**22 // self.columns))
        for chunk in chunks:
            mean += self._transform(chunk).sum(0, dtype=torch.float64)
        mean /= len(rows)
        for chunk in chunks:
            variance += (self._transform(chunk) - mean).square().sum(0) / len(rows)
        spread = variance if self.kind == "standardize" else variance.mean()
        self.mean.copy_(mean)
        self.factor.copy_(torch.where(variance > 0, spread.rsqrt(), 0))

    def _fit_quartiles(self, x: Array) -> None:
        least, low, median, high, most = torch.from_numpy(np.quantile(x, np.arange(5) / 4, axis=0))
        spread = torch.where(high > low, high - low, most - least)
        self.mean.copy_(median)
        self.factor.copy_(torch.where(spread > 1e-37, 1 / spread, 0))

    def _transform(self, x: Tensor) -> Tensor:
        x = flat(x)
        if self.kind == "sqrt-l2":
            x = x.sign() * x.abs().sqrt()
        return functional.normalize(x) if self.kind in ("l2", "sqrt-l2") else x


class Bins(nn.Module):
    """Each output rises across one bin of one column, and is flat on either side of it."""

    column: Tensor
    start: Tensor
    slope: Tensor
    mean: Tensor

    def __init__(self, slots: int, most: int) -> None:
        super().__init__()
        self.most = most
        self.register_buffer("column", torch.zeros(slots, dtype=torch.long))
        for name in ("start", "slope", "mean"):
            self.register_buffer(name, torch.zeros(slots))

    def fit(self, x: Array) -> None:
        """Columns of more than two values share the slots."""
        numeric = np.flatnonzero(((x > x.min(0)) & (x < x.max(0))).any(0))
        bins, used = min(self.most, len(self.column) // max(1, len(numeric))), 0
        for column in numeric if bins > 1 else ():
            values, counts = np.unique(x[:, column], return_counts=True)
            # By the root of the counts, or one common value, such as 0, would take every bin.
            mass = np.sqrt(counts).cumsum()
            places = mass.searchsorted(np.linspace(0, mass[-1], bins + 1))
            edges = torch.from_numpy(values[np.unique(places)])
            slots = slice(used, used := used + len(edges) - 1)
            self.column[slots], self.start[slots] = int(column), edges[:-1]
            self.slope[slots] = 1 / edges.diff().clamp(min=1e-37)
        self.mean += self(torch.from_numpy(x)).mean(0) / BIN_SCALE

    def forward(self, x: Tensor) -> Tensor:
        across = (x.index_select(1, self.column) - self.start).mul_(self.slope)
        return across.clamp_(0, 1).sub_(self.mean).mul_(BIN_SCALE)


class MemberFactors(nn.Module):
    """All that an ensemble's members do not share. Row i goes through member i mod `members`."""

    def __init__(self, members: int, width: int) -> None:
        super().__init__()
        self.members = members
        self.factors = nn.Parameter(torch.randn(members * width).sign())  # flat: not for Muon

    def forward(self, x: Tensor) -> Tensor:
        factors = self.factors.view(self.members, -1)
        if len(x) % self.members:
            return x * factors.repeat(1 + len(x) // self.members, 1)[: len(x)]
        return (x.unflatten(0, (-1, self.members)) * factors).flatten(0, 1)
