"""Ending an experiment: make the choice, only then open the test labels, and drop spare files."""

import logging
import shutil
from typing import Any

import numpy as np

from sweepd.config.home import Home
from sweepd.data.splits.splits import Splits
from sweepd.data.store import DatasetStore
from sweepd.errors import NotFound
from sweepd.experiments.resolve import divide
from sweepd.records import ExperimentRecord, ExperimentState, Tests, TestScore, now
from sweepd.results.ranking import Candidate, Choice, choose, estimate
from sweepd.store import events, experiments, trials
from sweepd.store.database import Connection

log = logging.getLogger(__name__)


class Closing:
    def __init__(self, home: Home, library: DatasetStore) -> None:
        self._home, self._library = home, library

    def conclude(
        self, connection: Connection, key: str, seen: int, state: ExperimentState, reason: str
    ) -> None:
        """Does nothing if a user has changed the experiment since the revision `seen`."""
        try:
            record = experiments.get(connection, key, lock=True)
        except NotFound:
            shutil.rmtree(self._home.experiments / key, ignore_errors=True)
            return
        if record.revision != seen:
            return
        counts = trials.settle(connection, key, "cancelled", reason)
        choice, tests = choose(connection, record), Tests()
        if state == "completed":
            try:
                tests = self._tests(record, choice)
            except (OSError, NotFound, ValueError) as error:
                log.exception("experiment %s could not be tested", key)
                reason += f"; its predictions could not be tested ({type(error).__name__})"
        score = choice.ranking[0].score if choice.ranking else None
        ended: dict[str, Any] = {"state": state, "reason": reason, "finished": now()}
        experiments.update(connection, key, counts=counts, score=score, tests=tests, **ended)
        if state != record.state:
            events.append(connection, key, [events.state_change(state, reason)])
        self._prune(record, choice)

    def tidy(self, connection: Connection, key: str) -> None:
        """Settle the trials of an experiment that was paused or cancelled in our absence."""
        try:
            record = experiments.get(connection, key, lock=True)
        except NotFound:
            return
        if record.state == "cancelled":
            self.conclude(connection, key, record.revision, "cancelled", record.reason or "")
        else:
            experiments.update(connection, key, counts=trials.settle(connection, key, "queued"))

    def _tests(self, record: ExperimentRecord, choice: Choice) -> Tests:
        if record.dataset is None:
            return Tests()
        plan = divide(self._library, record.spec)
        best, defaults = (self._test(record, plan, c) for c in (choice.ranking[0], choice.defaults))
        return Tests(best=best, defaults=defaults)

    def _test(
        self, record: ExperimentRecord, plan: Splits, candidate: Candidate | None
    ) -> TestScore | None:
        if candidate is None or candidate.score is None:
            return None
        scores = {
            run.number: plan.score(np.load(self._home.predictions(record.id, run.number)))
            for run in {candidate.model_trial, *candidate.runs}
            if run.state == "completed"
        }
        if (own := scores[candidate.model_trial.number]) is None:
            return None
        seeds = [
            (scores.get(run.number) or {"accuracy": 0.0})["accuracy"] for run in candidate.runs
        ]
        return TestScore(**own, over_seeds=estimate(seeds, fraction=True) if seeds else None)

    def _prune(self, record: ExperimentRecord, choice: Choice) -> None:
        """Predictions are small, and an extension needs them to test again, so they stay."""
        folder = self._home.experiments / record.id
        models = [self._home.model(record.id, c.model_trial.number) for c in choice.ranking]
        kept = [path for path in models if path.exists()][: record.spec.keep_models]
        for path in folder.glob("*"):
            if path not in kept and not path.name.endswith(".predictions.npy"):
                path.unlink()
