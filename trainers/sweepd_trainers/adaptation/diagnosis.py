"""What kind of shift lies between a source and a target, and so whether to adapt."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from sweepd_spaces.adaptation_params import TABLE_COLUMNS, mixed_units
from sweepd_trainers.adaptation import columns, sources, table_shift, wide_shift
from sweepd_trainers.adaptation.preprocess import FEW_ROWS
from sweepd_trainers.adaptation.sample import sample
from sweepd_trainers.adaptation.wide_shift import Kind
from sweepd_trainers.cache import Cache
from sweepd_trainers.contract import Array, Context, TrainingData
from sweepd_trainers.profiler import statistics

T = TypeVar("T")

MOST_COLUMNS = 500
"""Of a table, that are looked at."""
WIDE_ROWS = 1000
"""Of a domain of wide rows, that are looked at."""
LISTED = 12

_kept: WeakKeyDictionary[Cache, Cache] = WeakKeyDictionary()


@dataclass(frozen=True)
class Diagnosis:
    kind: Kind
    evidence: str
    wide: bool

    @property
    def calls_for_adapting(self) -> bool:
        """Wide rows gain from the target's graph even where nothing has moved."""
        return self.kind == "measurement" or (self.wide and self.kind == "none")

    def sentence(self) -> str:
        return {
            "none": f"No shift was seen: {self.evidence}.",
            "sampling": f"The domains seem to differ in who was sampled: {self.evidence}. "
            "Aligning them would do harm.",
            "measurement": f"The domains seem to be measured differently: {self.evidence}. "
            "Aligning them should help.",
        }[self.kind]


def kept(context: Context, key: Hashable, build: Callable[[], T]) -> T:
    """For what is small and costly: in the worker's cache, kernels would push it out."""
    return _kept.setdefault(context.cache, Cache()).get(key, build)


def examine(data: TrainingData, context: Context) -> Diagnosis:
    return kept(context, (data.key, "diagnosis"), lambda: _examine(data))


def shift_notes(data: TrainingData, context: Context, scores: Array) -> dict[str, str]:
    """The diagnosis, and the shares of the classes among a trainer's answers for the target."""
    sides = (np.bincount(y, minlength=scores.shape[1]) / len(y) for y in (scores.argmax(1), data.y))
    target, source = (", ".join(f"{share:.0%}" for share in side[:LISTED]) for side in sides)
    which = "class" if scores.shape[1] <= LISTED else f"class, for the first {LISTED}"
    shares = f"Estimated shares by {which}: {target}; the source has {source}."
    return {"shift": f"{examine(data, context).sentence()} {shares}"}


def measured_columns(source: Array, target: Array) -> Array:
    """The positions of a table's graded columns; of very many, some from all parts."""
    found = np.flatnonzero(columns.graded(source, target))
    return found[:: len(found) // MOST_COLUMNS + 1]


def _examine(data: TrainingData) -> Diagnosis:
    few = sample(data, WIDE_ROWS)[0]
    assert few.target is not None
    images = few.x.ndim > 2
    if images or _is_wide(few.x):
        if len(few.target) < FEW_ROWS:
            return Diagnosis("sampling", "the target is too small to stand for its domain", True)
        return Diagnosis(*wide_shift.examine(few.x, few.y, few.target, images), True)
    data = sample(data)[0]
    assert data.target is not None
    source, target = data.x.astype(np.float64), data.target.astype(np.float64)
    if min(len(source), len(target)) < FEW_ROWS:
        return Diagnosis("none", "a domain has too few rows to tell", False)
    at = measured_columns(source, target)
    if len(at) and (
        found := table_shift.measured_differently(source[:, at], data.y, target[:, at])
    ):
        return Diagnosis("measurement", found, False)
    if len(at) and sources.measured_differently(source, data.y, data.source, at):
        return Diagnosis("measurement", "the sources predict each other better if aligned", False)
    if not table_shift.moved(source, target).any():
        return Diagnosis("none", "no column's mean moved by more than chance", False)
    evidence = "the columns moved much as other class shares or ranges would move them"
    return Diagnosis("sampling", evidence, False)


def _is_wide(x: Array) -> bool:
    if x.shape[1] <= TABLE_COLUMNS or columns.graded(x).sum() <= TABLE_COLUMNS:
        return False
    found = statistics(x)
    return not mixed_units(found["counts"], found["scale_spread"])
