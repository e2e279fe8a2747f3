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
def _known(experiment: str, stop: int | None) -> _Known:
    return _Known()


def pareto(connection: Connection, experiment: ExperimentRecord, stop: int | None) -> list[int]:
    """The completed trials of the search that no other dominates, among those before `stop`."""
    known, resolved = _known(experiment.id, stop), experiment.resolved
    start, front = known.front
    later = trials.page(connection, experiment.id, stop and stop - start, start)
    settled = next((t.number for t in later if t.state in UNFINISHED), start + len(later))
    points = {
        trial.number: resolved.values(trial.metrics)
        for trial in later
        if trial.state == "completed" and trial.confirms is None
        if trial.number >= resolved.ranked_from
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
