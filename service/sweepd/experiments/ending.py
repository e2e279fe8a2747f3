"""Storing that an experiment has ended, with its result if it has one."""

from typing import Any

from sweepd.errors import NotFound
from sweepd.records import Ending, Result, now
from sweepd.store import events, experiments, results, trials
from sweepd.store.database import Connection


def conclude(
    connection: Connection, key: str, seen: int, ending: Ending, result: Result | None = None
) -> None:
    """Does nothing if a user has changed the experiment since the revision `seen`."""
    try:
        record = experiments.get(connection, key, lock=True)
    except NotFound:
        return
    if record.revision != seen:
        return
    if record.state == "cancelled" and record.ending:
        ending = record.ending
    changes: dict[str, Any] = {"state": ending.state, "reason": ending.reason, "ending": ending}
    # It is there already if only the answer to an earlier commit was lost.
    if result and result.number > record.results:
        results.insert(connection, key, result)
        changes |= {"results": result.number, "score": result.score}
    counts = trials.settle(connection, key, "cancelled", ending.reason)
    experiments.update(connection, key, counts=counts, finished=record.finished or now(), **changes)
    if ending.state != record.state:
        events.append(connection, key, [events.state_change(ending.state, ending.reason)])
