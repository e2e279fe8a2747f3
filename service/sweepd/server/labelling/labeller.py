"""What users do with labels: ask which to give, give them, list them and take them back."""

from collections.abc import Callable, Iterable
from typing import Any

from sweepd import limits
from sweepd.config.home import Home
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict, NotFound, TooLarge
from sweepd.experiments.lifecycle import REOPENED, Lifecycle
from sweepd.records import ENDED, Ending, ExperimentRecord, LabelRecord
from sweepd.results.best import decided
from sweepd.server.labelling.details import details
from sweepd.server.labelling.target import Target, check_takes_labels
from sweepd.spec import parsing
from sweepd.store import experiments, labels
from sweepd.store.database import Connection, Database
from sweepd.store.files import ExperimentFiles
from sweepd.views.labels import GivenLabels, LabelledRow, NewLabel, Question
from sweepd_spaces import catalog, code_version
from sweepd_spaces.strict import FieldError

ByPosition = dict[int, LabelRecord]


class Labeller:
    def __init__(
        self, home: Home, database: Database, datasets: DatasetStore, lifecycle: Lifecycle
    ) -> None:
        self._home, self._database = home, database
        self._datasets, self._lifecycle = datasets, lifecycle

    def questions(self, key: str, count: int, detailed: bool = False) -> list[Question]:
        """The same until a label or a trial is added. Fewer if fewer rows are left."""
        from sweepd.server.labelling.questions import questions

        target = self._target(key)
        with self._database.read() as connection:
            ranking = decided(connection, experiments.get(connection, key))
            given = labels.find(connection, key)
        asked = questions(target, ranking, ExperimentFiles(self._home, key), given, count)
        return [Question(**_named(target, *each, detailed)) for each in asked]

    def given(self, key: str, detailed: bool = False) -> GivenLabels:
        target = self._target(key)
        with self._database.read() as connection:
            found = labels.find(connection, key)
        items = [
            LabelledRow(**_named(target, r.task, r.position, detailed), label=target.label_of(r))
            for r in found
        ]
        return GivenLabels(items=items, classes=target.classes)

    def add(self, key: str, new: Iterable[tuple[str, NewLabel]]) -> ExperimentRecord:
        """All or none. Each comes with its place, for errors, and replaces any of its row."""
        added = {record.position: record for record in self._target(key).records(new)}
        return self._change(key, lambda stored: stored | added)

    def remove(self, key: str, task: str | None, row: int) -> ExperimentRecord:
        target = self._target(key)
        with parsing.field_errors():
            position = target.position(target.task(task), row)

        def without(stored: ByPosition) -> ByPosition:
            if position not in stored:
                raise NotFound(f"row {row} has been given no label")
            return {at: record for at, record in stored.items() if at != position}

        return self._change(key, without)

    def clear(self, key: str) -> ExperimentRecord:
        self._target(key)
        return self._change(key, lambda _: {})

    def _change(self, key: str, edit: Callable[[ByPosition], ByPosition]) -> ExperimentRecord:
        def change(connection: Connection, experiment: ExperimentRecord) -> dict[str, Any]:
            before = {record.position: record for record in labels.find(connection, key)}
            if len(after := edit(before)) > limits.LABELS:
                raise TooLarge(
                    f"an experiment takes at most {limits.LABELS:,} labels; with more, put them "
                    "in the data set's file and upload it again"
                )
            if after == before and (experiment.state not in ("cancelled", "failed") or not after):
                return {}
            labels.replace(connection, key, after.values())
            return _choosing_again(connection, experiment)

        return self._lifecycle.change_with(key, change)

    def _target(self, key: str) -> Target:
        with self._database.read() as connection:
            check_takes_labels(experiment := experiments.get(connection, key))
        files = ExperimentFiles(self._home, key)
        return Target(files.read_splits(self._datasets, experiment.dataset or ""))


def _named(target: Target, task: int, position: int, detailed: bool) -> dict[str, Any]:
    return {
        "task": target.splits.tasks[task],
        "row": int(target.dataset.file_rows[position]),
        "details": details(target.dataset, position) if detailed else None,
    }


def _choosing_again(connection: Connection, experiment: ExperimentRecord) -> dict[str, Any]:
    """An experiment that is still open takes its labels up when it ends."""
    if experiment.state not in ENDED:
        return {"ending": experiment.ending}  # a new revision, so a result under way is made again
    decided(connection, experiment)
    try:
        for candidate in experiment.resolved.candidates:
            code_version.check(catalog.find(candidate.trainer), candidate.code_version)
    except FieldError as error:
        raise Conflict(f"experiment {experiment.id} cannot choose again: {error}") from None
    ending = experiment.ending
    if ending is None or ending.state != "completed":
        ending = Ending(code="trials", reason="labels chose among the trials that had completed")
    return REOPENED | {"ending": ending}
