"""Which parameter's values go with the trials that failed or diverged."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sweepd.records import TrialRecord
from sweepd.results.importance import BROKEN
from sweepd_spaces import Value

CHANCE = 0.05


class Suspect(NamedTuple):
    name: str
    relation: str
    """`≥`, `≤` or `=`."""
    value: Value
    broken: int
    trials: int
    """Those that meet the condition, of which `broken` failed or diverged."""


def suspect(trials: Sequence[TrialRecord], names: Sequence[str]) -> Suspect | None:
    """The condition on one parameter that best sets the broken trials apart, by Fisher's exact
    test. None if one as good could be chance among so many conditions."""
    from scipy.stats import hypergeom

    broken = np.array([trial.state in BROKEN for trial in trials])
    found = [
        Suspect(name, relation, value, int(broken[met].sum()), int(met.sum()))
        for name in names
        for relation, value, met in _conditions(trials, name)
    ]
    if not found:
        return None
    hits, sizes = np.array([(each.broken, each.trials) for each in found]).T
    chances = hypergeom.sf(hits - 1, len(trials), broken.sum(), sizes)
    return found[int(chances.argmin())] if chances.min() * len(found) < CHANCE else None


def _conditions(
    trials: Sequence[TrialRecord], name: str
) -> Iterator[tuple[str, Value, np.ndarray]]:
    """The best condition starts at a value that broke a trial, so only those are tried."""
    used = np.array([name in trial.params for trial in trials])
    values = [trial.params.get(name) for trial in trials]
    numbers = np.array([v if type(v) in (int, float) else np.nan for v in values], dtype=float)
    for value in dict.fromkeys(
        trial.params[name] for trial in trials if trial.state in BROKEN and name in trial.params
    ):
        if values.count(value) > 1:
            yield "=", value, used & np.array([other == value for other in values])
        if isinstance(value, int | float) and not isinstance(value, bool):
            yield "≥", value, numbers >= value
            yield "≤", value, numbers <= value
