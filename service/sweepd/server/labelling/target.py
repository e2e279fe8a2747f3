"""An experiment's target rows and classes, as users name them."""

from collections.abc import Iterable

import numpy as np

from sweepd.data.blocks import listed
from sweepd.data.labels import tidy
from sweepd.data.splits.splits import Splits
from sweepd.errors import Conflict
from sweepd.records import ExperimentRecord, LabelRecord
from sweepd.spec import parsing
from sweepd.views.labels import NewLabel
from sweepd_spaces.strict import FieldError, unknown
from sweepd_trainers.contract import Array
from sweepd_trainers.problem import Label, sorted_order


def refusal(experiment: ExperimentRecord) -> str | None:
    """Why it can never take labels, if so."""
    if experiment.resolved.family != "adaptation":
        fix = "; to label rows of one domain, run an experiment with that domain as `data.target`"
        return f"it adapts to no target{fix * bool(experiment.dataset)}"
    if experiment.resolved.selection == "oracle":
        return "an oracle chose by the target's stored labels; run it with label-free selection"
    return None


def check_takes_labels(experiment: ExperimentRecord) -> None:
    if why := refusal(experiment):
        raise Conflict(f"experiment {experiment.id} takes no labels: {why}")


class Target:
    """The rows that can be labelled are those that the experiment predicts."""

    def __init__(self, splits: Splits) -> None:
        self.splits, self.dataset = splits, splits.dataset
        self._classes = classes = splits.dataset.manifest.classes
        self.classes = [classes[i] for i in sorted_order(classes)]
        folded = [str(tidy(label)).casefold() for label in classes]
        self._spelled = {name: i for i, name in enumerate(folded) if folded.count(name) == 1}
        self._spelled |= {str(tidy(label)): i for i, label in enumerate(classes)}

    def task(self, name: str | int | None) -> int:
        """Raises `FieldError`."""
        tasks = self.splits.tasks
        if name is None and tasks[1:]:
            raise FieldError(
                "task", None, f"this experiment has several; give one of {listed(tasks)}"
            )
        if name is None:
            return 0
        # A spreadsheet makes 7 of a domain called 007.
        for spell in (str, lambda text: str(tidy(text)).casefold().lstrip("0")):
            found = [i for i, task in enumerate(tasks) if spell(task) == spell(name)]
            if len(found) == 1:
                return found[0]
        raise FieldError("task", None, unknown("task", name, tasks))

    def position(self, task: int, row: int) -> int:
        """In the data set. Raises `FieldError`."""
        index = self.splits.problem.parts[task].test.index
        rows = self.dataset.file_rows[index]
        if len(found := index[rows == row]) == 1:
            return int(found[0])
        name = self.splits.tasks[task]
        if len(found):
            raise FieldError("row", row, f"several files of {name!r} have a row of this number")
        extent = f"{len(rows):,} rows, numbered from {rows.min()} to {rows.max()}"
        raise FieldError("row", row, f"it is not among the rows of {name!r} to predict ({extent})")

    def nameable(self, task: int) -> Array:
        """Of each row that the task predicts, whether no other has its number."""
        rows = self.dataset.file_rows[self.splits.problem.parts[task].test.index]
        return np.bincount(rows)[rows] == 1

    def label(self, given: Label) -> int:
        """Its position among the data set's classes. Raises `FieldError`."""
        name = str(tidy(given))
        # Downloads put an apostrophe before text that a spreadsheet would run as a formula.
        for spelling in (name, name.casefold(), name.removeprefix("'")):
            if spelling in self._spelled:
                return self._spelled[spelling]
        raise FieldError("label", given, f"there is no such class; use {listed(self.classes, 30)}")

    def label_of(self, record: LabelRecord) -> Label:
        return self._classes[record.label]

    def records(self, given: Iterable[tuple[str, NewLabel]]) -> list[LabelRecord]:
        """Each label comes with the text that a fault's field starts with. Raises `Invalid`."""
        found: dict[int, LabelRecord] = {}
        faults = []
        for place, new in given:
            try:
                task = self.task(new.task)
                record = LabelRecord(self.position(task, new.row), task, self.label(new.label))
                if (first := found.setdefault(record.position, record)).label != record.label:
                    other = f"row {new.row} is also given as {self.label_of(first)!r}; keep one"
                    raise FieldError("label", new.label, other)
            except FieldError as error:
                faults.append(FieldError(place + error.field, error.value, str(error)))
            if len(faults) == 10:
                break
        if faults:
            raise parsing.from_fields(faults)
        return list(found.values())
