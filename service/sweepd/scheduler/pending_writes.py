"""One experiment's changes that are not stored yet. They wait here while storing fails."""

from pathlib import Path

from sweepd import limits
from sweepd.config.home import write_whole
from sweepd.records import TrialRecord
from sweepd.store import events, trials
from sweepd.store.database import Connection
from sweepd.store.events import EventRecord

_IN_EVENTS = ("number", "trainer", "state", "params", "metrics", "reason")


class PendingWrites:
    def __init__(self, experiment: str) -> None:
        self._experiment = experiment
        self._trials: dict[int, TrialRecord] = {}
        self._logs: dict[int, str] = {}
        self._files: dict[Path, bytes] = {}
        self._obsolete: set[Path] = set()
        self._events: list[EventRecord] = []

    def __bool__(self) -> bool:
        return bool(self._trials or self._logs or self._files or self._events)

    @property
    def has_files(self) -> bool:
        return bool(self._files)

    def record(self, trial: TrialRecord, log: str = "") -> None:
        self._trials[trial.number] = trial
        if log:
            self._logs[trial.number] = (self._logs.get(trial.number, "") + log)[
                -limits.LOG_CHARACTERS :
            ]

    def step(self, trial: TrialRecord, metrics: dict[str, float]) -> None:
        step = {"trial": trial.number, "metrics": metrics}
        self._events.append(EventRecord("step", step, trial.number))

    def finished(self, trial: TrialRecord) -> None:
        self.record(trial)
        shown = {name: getattr(trial, name) for name in _IN_EVENTS}
        self._events.append(EventRecord("trial", shown, trial.number))

    def put(self, path: Path, content: bytes | None) -> None:
        if content is not None:
            self._files[path] = content
            self._obsolete.discard(path)

    def read(self, path: Path) -> bytes | None:
        return self._files.get(path) or (path.read_bytes() if path.exists() else None)

    def discard(self, *paths: Path) -> None:
        for path in paths:
            self._files.pop(path, None)
            self._obsolete.add(path)

    def write_files(self) -> None:
        """Before the rows, so that no stored trial lacks its model."""
        for path in list(self._files):
            write_whole(path, self._files[path])
            del self._files[path]

    def write_rows(self, connection: Connection) -> None:
        trials.save(connection, self._experiment, self._trials.values(), self._logs)
        events.append(connection, self._experiment, self._events)

    def committed(self) -> None:
        for path in self._obsolete:
            path.unlink(missing_ok=True)
        for pending in (self._trials, self._logs, self._obsolete, self._events):
            pending.clear()
