"""What users do to experiments: submit, pause, resume, extend, cancel, fork and delete."""

import math
import secrets
import threading
from collections.abc import Callable
from itertools import islice
from typing import Any, Protocol

from sweepd import limits
from sweepd.config.home import Home, write_whole
from sweepd.data.splits.splits import Splits
from sweepd.data.store import DatasetStore
from sweepd.errors import Busy, Conflict, DiskFull, Forbidden, Invalid, NotFound
from sweepd.experiments.candidates import samples
from sweepd.experiments.extension import extended
from sweepd.experiments.resolve import resolve
from sweepd.experiments.warm_start import warm_start
from sweepd.records import ACTIVE, ENDED, Cluster, Ending, ExperimentRecord, ExperimentState, now
from sweepd.spec import Extension, Spec, parsing
from sweepd.store import events, experiments
from sweepd.store.database import Connection, Database
from sweepd.store.files import ExperimentFiles
from sweepd.store.full_disk import delete_gradually, with_room
from sweepd.store.scripts import ScriptStore
from sweepd.views import DryRun

OPEN: tuple[ExperimentState, ...] = (*ACTIVE, "paused")
REOPENED = {"state": "queued", "reason": None, "finished": None}

Change = Callable[[ExperimentRecord], dict[str, Any]]


class SchedulerLink(Protocol):
    def nudge(self) -> None: ...
    def wait_for_cluster(self) -> Cluster: ...


class Lifecycle:
    def __init__(
        self,
        home: Home,
        database: Database,
        datasets: DatasetStore,
        scripts: ScriptStore,
        scheduler: SchedulerLink,
    ) -> None:
        self._home, self._database = home, database
        self._datasets, self._scripts, self._scheduler = datasets, scripts, scheduler
        self._keeping_datasets = threading.Lock()
        """Keeps a data set from being deleted while an experiment on it is stored."""

    def dry_run(self, spec: Spec) -> DryRun:
        record, _ = self._draft(spec, "")
        resolved, drawn = record.resolved, []
        if len(resolved.candidates) == 1:
            (candidate,) = resolved.candidates
            drawn = list(
                islice(samples(resolved.build_space(candidate, spec), candidate.first), 10)
            )
        return DryRun(**DryRun.fields_of(record), samples=drawn)

    def submit(
        self,
        spec: Spec,
        user: str,
        key: str | None = None,
        max_share: float | None = None,
        max_priority: float | None = None,
    ) -> tuple[ExperimentRecord, bool]:
        """The experiment, and whether it is new: a `key` seen before gives the earlier one."""
        if "priority" in spec.model_fields_set and spec.priority > (max_priority or math.inf):
            raise Forbidden(f"priority: {user} may ask for at most {max_priority:g}")
        record, splits = self._draft(spec, user)
        record.idempotency_key = key
        record.max_priority, record.max_share = max_priority, max_share
        files, earlier = ExperimentFiles(self._home, record.id), None
        try:
            if splits:
                write_whole(files.splits, splits.to_bytes())
            if script := record.resolved.candidates[0].script:
                write_whole(files.code, self._scripts.content(script))
            with self._keeping_datasets, self._database.write() as connection:
                if (earlier := _repeated(connection, record)) is None:
                    _check_room(connection)
                    self._check_unchanged(splits)
                    experiments.insert(connection, record)
                    events.append(connection, record.id, [events.state_change("queued", None)])
        except (Conflict, Busy, NotFound, DiskFull, OSError):
            files.remove()
            raise
        if earlier:
            files.remove()
            return earlier, False
        self._scheduler.nudge()
        return record, True

    def fork(self, key: str, changes: Any, user: str, **caps: float | None) -> ExperimentRecord:
        return self.submit(self.forked_spec(key, changes), user, None, **caps)[0]

    def forked_spec(self, key: str, changes: Any) -> Spec:
        """Each key of `changes` replaces that of the parent's spec; null removes it."""
        with self._database.read() as connection:
            parent = experiments.get(connection, key)
        if not isinstance(changes, dict):
            raise Invalid("expected a mapping with the keys of the spec to change")
        merged = {**parent.spec.written(), "name": f"{parent.name[:190]}-fork", **changes}
        document = {name: value for name, value in merged.items() if value is not None}
        if isinstance(search := document.get("search", {}), dict):
            document["search"] = {**search, "warm_start": key}
        return parsing.validate(Spec, document)

    def pause(self, key: str, user: str) -> ExperimentRecord:
        def change(experiment: ExperimentRecord) -> dict[str, Any]:
            _require(experiment, "paused", OPEN)
            paused = {"state": "paused", "reason": f"paused by {user}"}
            return paused if experiment.state in ACTIVE else {}

        return self.change(key, change)

    def resume(self, key: str) -> ExperimentRecord:
        def change(experiment: ExperimentRecord) -> dict[str, Any]:
            # What ended it was none of its trials, and may have been mended since.
            if experiment.ending and experiment.ending.code == "error":
                return REOPENED | {"ending": None}
            _require(experiment, "resumed", OPEN)
            return {} if experiment.state in ACTIVE else dict(REOPENED)

        return self.change(key, change)

    def cancel(self, key: str, user: str) -> ExperimentRecord:
        def change(experiment: ExperimentRecord) -> dict[str, Any]:
            _require(experiment, "cancelled", (*OPEN, "cancelled"))
            stands = "; its earlier result stands" * bool(experiment.results)
            ending = Ending(code="cancelled", reason=f"cancelled by {user}{stands}")
            ended = {"state": ending.state, "reason": ending.reason, "ending": ending}
            return ended | {"finished": now()} if experiment.state in OPEN else {}

        return with_room(self._home, self._database, lambda: self.change(key, change))

    def extend(self, key: str, more: Extension, request: str | None = None) -> ExperimentRecord:
        """One that has a result can always go on. `request` is an idempotency key."""

        def change(experiment: ExperimentRecord) -> dict[str, Any]:
            if request and request == experiment.extension_key:
                return {}
            _require(experiment, "extended", (*OPEN, *(ENDED if experiment.results else ())))
            with parsing.field_errors():
                budget = extended(experiment, more)
            reopened = REOPENED if experiment.state in ENDED else {}
            return {"budget": budget, "ending": None, "extension_key": request, **reopened}

        return self.change(key, change)

    def change(self, key: str, change: Change) -> ExperimentRecord:
        """Store the fields that `change` gives for the experiment, which is locked meanwhile."""
        return self.change_with(key, lambda _, experiment: change(experiment))

    def change_with(
        self, key: str, change: Callable[[Connection, ExperimentRecord], dict[str, Any]]
    ) -> ExperimentRecord:
        """`change` may write more in the same transaction."""
        with self._database.write() as connection:
            before = experiments.get(connection, key, lock=True)
            if values := change(connection, before):
                if before.state in ENDED:
                    _check_room(connection)
                experiments.update(connection, key, revision=before.revision + 1, **values)
            after = experiments.get(connection, key)
            if after.state != before.state:
                events.append(connection, key, [events.state_change(after.state, after.reason)])
        self._scheduler.nudge()
        return after

    def delete(self, key: str) -> None:
        files = ExperimentFiles(self._home, key)

        def at_once() -> None:
            with self._database.write() as connection:
                _check_ended(connection, key)
                experiments.delete(connection, key)
            files.remove()

        def gradually() -> None:
            with self._database.write() as connection:
                _check_ended(connection, key)
                files.remove()
            delete_gradually(self._database, key)
            at_once()

        with_room(self._home, self._database, at_once, gradually)
        self._scheduler.nudge()

    def delete_dataset(self, name: str) -> None:
        with self._keeping_datasets:
            with self._database.read() as connection:
                users = experiments.find(connection, limit=5, dataset=name)
            if users:
                named = ", ".join(experiment.id for experiment in users)
                raise Conflict(f"{name!r} is used by experiments ({named}); delete them first")
            with_room(self._home, self._database, lambda: self._datasets.delete(name))

    def _draft(self, spec: Spec, user: str) -> tuple[ExperimentRecord, Splits | None]:
        with parsing.field_errors():
            resolved, budget, splits = resolve(
                spec, self._datasets, self._scheduler.wait_for_cluster(), self._scripts
            )
            if spec.search.warm_start:
                with self._database.read() as connection:
                    warm_start(connection, spec, resolved)
        dataset = spec.data.dataset if spec.data else None
        trainer = spec.trainer.partition("@")[0] if resolved.candidates[0].script else spec.trainer
        record = ExperimentRecord(
            id=secrets.choice("abcdef") + secrets.token_hex(5)[1:],
            name=spec.name or "-".join(filter(None, (trainer, dataset))),
            trainer=trainer,
            dataset=dataset,
            spec=spec,
            resolved=resolved,
            budget=budget,
            submitted_by=user,
            created=now(),
        )
        return record, splits

    def _check_unchanged(self, splits: Splits | None) -> None:
        checked = splits and splits.dataset.manifest
        if checked and self._datasets.get(checked.name).fingerprint != checked.fingerprint:
            raise Conflict(
                f"the data set {checked.name!r} was replaced while the spec was being checked; "
                "submit it again"
            )


def _require(experiment: ExperimentRecord, verb: str, states: tuple[ExperimentState, ...]) -> None:
    if experiment.state not in states:
        raise Conflict(f"experiment {experiment.id} is {experiment.state}, so it cannot be {verb}")


def _check_ended(connection: Connection, key: str) -> None:
    if (state := experiments.get(connection, key, lock=True).state) not in ENDED:
        raise Conflict(f"experiment {key} is {state}; cancel it first")


def _repeated(connection: Connection, record: ExperimentRecord) -> ExperimentRecord | None:
    if not (key := record.idempotency_key):
        return None
    for same in experiments.find(connection, submitted_by=record.submitted_by, idempotency_key=key):
        if same.spec != record.spec:
            raise Conflict(f"this idempotency key made {same.id}, from another spec")
        return same
    return None


def _check_room(connection: Connection) -> None:
    if experiments.count(connection, OPEN) >= limits.ACTIVE_EXPERIMENTS:
        raise Busy(f"{limits.ACTIVE_EXPERIMENTS} experiments are unfinished, which is the limit")
