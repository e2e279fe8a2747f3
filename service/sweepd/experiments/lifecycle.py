"""What users do to experiments: submit, pause, resume, extend, cancel, fork and delete."""

import secrets
import shutil
import threading
from collections.abc import Callable
from itertools import islice
from typing import Any

from sweepd import limits
from sweepd.config.home import Home
from sweepd.data.store import DatasetStore
from sweepd.errors import Busy, Conflict, Invalid, NotFound
from sweepd.experiments.resolve import resolve, samples
from sweepd.records import (
    ACTIVE,
    ENDED,
    ExperimentRecord,
    ExperimentState,
    Observation,
    Resolved,
    Tests,
    now,
)
from sweepd.server.supervisor import Supervisor
from sweepd.spec import Extension, Spec, parsing
from sweepd.store import events, experiments, trials
from sweepd.store.database import Connection, Database
from sweepd.views import DryRun
from sweepd_spaces.strict import FieldError

OPEN: tuple[ExperimentState, ...] = (*ACTIVE, "paused")


class Lifecycle:
    def __init__(
        self, home: Home, database: Database, library: DatasetStore, supervisor: Supervisor
    ) -> None:
        self._home, self._database = home, database
        self._library, self._supervisor = library, supervisor
        self._datasets = threading.Lock()
        """Keeps a data set from being deleted while an experiment on it is stored."""

    def dry_run(self, spec: Spec) -> DryRun:
        record = self._draft(spec, "")
        drawn = samples(record.resolved.build_space(spec), record.resolved.first)
        return DryRun(**DryRun.fields_of(record), samples=list(islice(drawn, 10)))

    def submit(
        self, spec: Spec, user: str, key: str | None = None
    ) -> tuple[ExperimentRecord, bool]:
        """The experiment, and whether it is new: a `key` seen before gives the earlier one."""
        record = self._draft(spec, user).model_copy(update={"idempotency_key": key})
        with self._datasets, self._database.write() as connection:
            if key and (
                same := experiments.find(connection, submitted_by=user, idempotency_key=key)
            ):
                if same[0].spec != spec:
                    raise Conflict(f"this idempotency key made {same[0].id}, from another spec")
                return same[0], False
            _check_room(connection)
            if record.dataset:
                self._library.get(record.dataset)
            experiments.insert(connection, record)
            events.append(connection, record.id, [events.state_change("queued", None)])
        self._supervisor.nudge()
        return record, True

    def fork(self, key: str, changes: Any, user: str) -> ExperimentRecord:
        """Each key of `changes` replaces that of the parent's spec; null removes it."""
        with self._database.read() as connection:
            parent = experiments.get(connection, key)
        if not isinstance(changes, dict):
            raise Invalid("expected a mapping with the keys of the spec to change")
        merged = {**parent.spec.written(), "name": f"{parent.name[:190]}-fork", **changes}
        document = {name: value for name, value in merged.items() if value is not None}
        if isinstance(search := document.get("search", {}), dict):
            document["search"] = {**search, "warm_start": key}
        return self.submit(parsing.validate(Spec, document), user)[0]

    def pause(self, key: str, user: str) -> ExperimentRecord:
        return self._move(key, "paused", ACTIVE, f"paused by {user}")

    def resume(self, key: str) -> ExperimentRecord:
        return self._change(key, "resumed", OPEN, lambda e: {} if e.state in ACTIVE else _REOPENED)

    def cancel(self, key: str, user: str) -> ExperimentRecord:
        return self._move(key, "cancelled", OPEN, f"cancelled by {user}", finished=now())

    def extend(self, key: str, more: Extension) -> ExperimentRecord:
        return self._change(key, "extended", (*OPEN, "completed"), lambda e: _extended(e, more))

    def delete(self, key: str) -> None:
        with self._database.write() as connection:
            if (state := experiments.get(connection, key, lock=True).state) not in ENDED:
                raise Conflict(f"experiment {key} is {state}; cancel it first")
            experiments.delete(connection, key)
        shutil.rmtree(self._home.experiments / key, ignore_errors=True)
        self._supervisor.nudge()

    def delete_dataset(self, name: str) -> None:
        with self._datasets, self._database.read() as connection:
            if users := experiments.find(connection, limit=5, dataset=self._library.get(name).name):
                named = ", ".join(experiment.id for experiment in users)
                raise Conflict(f"{name!r} is used by experiments ({named}); delete them first")
            self._library.delete(name)

    def _draft(self, spec: Spec, user: str) -> ExperimentRecord:
        with parsing.field_errors():
            resolved, budget = resolve(spec, self._library, self._supervisor.wait_for_cluster())
            if spec.search.warm_start:
                with self._database.read() as connection:
                    _warm_start(connection, spec, resolved)
        dataset = spec.data.dataset if spec.data else None
        return ExperimentRecord(
            id=secrets.choice("abcdef") + secrets.token_hex(5)[1:],
            name=spec.name or "-".join(filter(None, (spec.trainer, dataset))),
            trainer=spec.trainer,
            dataset=dataset,
            spec=spec,
            resolved=resolved,
            budget=budget,
            submitted_by=user,
            created=now(),
        )

    def _move(
        self,
        key: str,
        state: ExperimentState,
        origins: tuple[ExperimentState, ...],
        reason: str,
        **more: Any,
    ) -> ExperimentRecord:
        changes = {"state": state, "reason": reason, **more}
        return self._change(
            key, state, (*origins, state), lambda e: {} if e.state == state else changes
        )

    def _change(
        self,
        key: str,
        verb: str,
        origins: tuple[ExperimentState, ...],
        changes: Callable[[ExperimentRecord], dict[str, Any]],
    ) -> ExperimentRecord:
        with self._database.write() as connection:
            before = experiments.get(connection, key, lock=True)
            if before.state not in origins:
                raise Conflict(f"experiment {key} is {before.state}, so it cannot be {verb}")
            if values := changes(before):
                if before.state in ENDED:
                    _check_room(connection)
                experiments.update(connection, key, revision=before.revision + 1, **values)
            after = experiments.get(connection, key)
            if after.state != before.state:
                events.append(connection, key, [events.state_change(after.state, after.reason)])
        self._supervisor.nudge()
        return after


_REOPENED = {"state": "queued", "reason": None, "finished": None, "tests": Tests()}


def _check_room(connection: Connection) -> None:
    if experiments.count(connection, OPEN) >= limits.ACTIVE_EXPERIMENTS:
        raise Busy(f"{limits.ACTIVE_EXPERIMENTS} experiments are unfinished, which is the limit")


def _extended(experiment: ExperimentRecord, more: Extension) -> dict[str, Any]:
    budget, ended = experiment.budget, experiment.state == "completed"
    assert budget.trials is not None
    if not (more.trials or more.seconds):
        raise Invalid("say how much to add: {trials: N}, {seconds: N} or both")
    if more.seconds and budget.seconds is None:
        raise Invalid("this experiment has no time budget to extend; give trials alone")
    run = sum(experiment.counts.values())
    if budget.seconds and experiment.seconds_used >= budget.seconds and not more.seconds:
        raise Invalid("this experiment's time is spent; add seconds too")
    if run >= budget.trials and ended and not more.trials:
        raise Invalid("this experiment's trials are spent; add trials too")
    total = (run if ended and more.trials else budget.trials) + more.trials
    if total > limits.TRIALS:
        raise Invalid(f"{total} trials are past the limit of {limits.TRIALS} an experiment")
    changes: dict[str, Any] = {"trials": total}
    if budget.seconds:
        changes["seconds"] = min(1e9, max(budget.seconds, experiment.seconds_used) + more.seconds)
    if ended and budget.target is not None and "reached the target" in (experiment.reason or ""):
        changes["target"] = None
    return {"budget": budget.model_copy(update=changes), **(_REOPENED if ended else {})}


def _warm_start(connection: Connection, spec: Spec, resolved: Resolved) -> None:
    """Inherit the parent's trials that lie in the new space, and run its best again."""
    key = spec.search.warm_start or ""
    try:
        parent = experiments.get(connection, key)
    except NotFound as error:
        raise FieldError("search.warm_start", key, str(error)) from None
    space, objectives = resolved.build_space(spec), resolved.objectives
    theirs = parent.trainer, parent.resolved.comparison, parent.resolved.objectives
    if theirs != (spec.trainer, resolved.comparison, objectives):
        return
    seen = [
        Observation(params=trial.params, values=[o.signed(trial.metrics) for o in objectives])
        for trial in trials.leaders(connection, key, 10 * limits.WARM_START_TRIALS)
    ]
    inherited = [*seen, *parent.resolved.history]
    applying = [seen for seen in inherited if space.locate(seen.params) is not None]
    resolved.history = sorted(applying, key=lambda o: -o.values[0])[: limits.WARM_START_TRIALS]
    if resolved.history and resolved.history[0].params not in resolved.first:
        resolved.first.append(resolved.history[0].params)
