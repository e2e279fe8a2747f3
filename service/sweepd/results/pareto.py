"""The Pareto front of an experiment with several objectives."""

from dataclasses import dataclass, field
from functools import lru_cache

from sweepd.records import UNFINISHED, ExperimentRecord
from sweepd.search.stopping import dominates
from sweepd.store import trials
from sweepd.store.database import Connection

Front = dict[int, list[float]]


@dataclass
class _Known:
    """A finished trial never changes, so each request reads only the trials since the last."""

    front: tuple[int, Front] = field(default_factory=lambda: (0, {}))
    """A trial number, and the front of the trials before it, which have all finished."""


@lru_cache(maxsize=64)
def _known(experiment: str) -> _Known:
    return _Known()


def pareto(connection: Connection, experiment: ExperimentRecord) -> list[int]:
    """The completed trials of the search that no other dominates."""
    known, objectives = _known(experiment.id), experiment.resolved.objectives
    start, front = known.front
    later = trials.page(connection, experiment.id, offset=start)
    settled = next((t.number for t in later if t.state in UNFINISHED), start + len(later))
    points = {
        trial.number: [objective.signed(trial.metrics) for objective in objectives]
        for trial in later
        if trial.state == "completed" and trial.confirms is None
    }
    front = _undominated(front | {n: values for n, values in points.items() if n < settled})
    known.front = settled, front
    return list(_undominated(front | {n: values for n, values in points.items() if n >= settled}))


def _undominated(points: Front) -> Front:
    front: Front = {}
    # In descending order no point dominates an earlier one.
    for number, values in sorted(points.items(), key=lambda point: point[1], reverse=True):
        if not any(dominates(kept, values) for kept in reversed(front.values())):
            front[number] = values
    return front
