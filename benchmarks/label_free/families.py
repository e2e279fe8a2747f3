"""The adaptation problems on which label-free selection is judged, by family."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import permutations, product
from pathlib import Path

import numpy as np

from benchmarks.label_free import tabular
from sweepd.data.store import Dataset, DatasetStore, Upload
from sweepd.spec.data import DataSpec
from sweepd_spaces.backbones import DEFAULT_BACKBONE, PAPER_BACKBONE

Pairs = Iterator[tuple[str, Dataset, DataSpec]]


@dataclass(frozen=True)
class Stored:
    """Pairs of a stored data set's domains."""

    dataset: str
    fixed: dict = field(default_factory=dict)
    ring: bool = False
    """Each domain to the next alone, in place of every ordered pair."""

    def pairs(self, library: DatasetStore, scratch: Path) -> Pairs:
        dataset = library.open(self.dataset)
        names = sorted(dataset.domains)
        ring = zip(names, names[1:] + names[:1], strict=True)
        for source, target in ring if self.ring else permutations(names, 2):
            spec = DataSpec(dataset=self.dataset, source=source, target=target)
            yield f"{source} to {target}", dataset, spec


@dataclass(frozen=True)
class Tables:
    """Each table under each shift, stored as a user would store it."""

    tables: dict
    fixed: dict = field(default_factory=dict)

    def pairs(self, library: DatasetStore, scratch: Path) -> Pairs:
        for table, shift in product(self.tables, tabular.SHIFTS):
            xs, ys, xt, yt = tabular.shifted(table, shift)
            uploads = []
            for domain, x, y in ("source", xs, ys), ("target", xt, yt):
                np.savez(path := scratch / f"{domain}.npz", X=x, y=y)
                uploads.append(Upload(path, path.name, domain))
            own, name = DatasetStore(scratch / "datasets"), f"{table}-{shift.replace('+', '-')}"
            own.add(name, uploads)
            spec = DataSpec(dataset=name, source="source", target="target")
            yield f"{table}, {shift}", own.open(name), spec


FAMILIES = {
    # The rule was designed on these.
    "surf": Stored("surf"),
    "mnist-usps": Stored("mnist-usps"),
    "office-caltech": Stored("office-caltech", {"backbone": PAPER_BACKBONE}),
    "two-gaussians": Stored("two-gaussians"),
    "tables-a": Tables(tabular.DESIGN),
    # These were held out.
    "amazon-reviews": Stored("amazon-reviews", ring=True),
    "office31": Stored("office31", {"backbone": PAPER_BACKBONE}),
    "office31-dinov2": Stored("office31", {"backbone": DEFAULT_BACKBONE}, ring=True),
    "mini-digits": Stored("mini-digits"),
    "tables-b": Tables(tabular.HELD_OUT),
}
