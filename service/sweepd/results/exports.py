"""Trials and predictions as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from sweepd.records import ExperimentRecord, TrialRecord

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_COLUMNS = ("number", "state", "confirms", "seed", "steps", "seconds", "reason")


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    file = io.StringIO()
    writer = csv.writer(file)
    writer.writerow(map(_inert, header))
    writer.writerows(map(_inert, row) for row in rows)
    return file.getvalue()


def _inert(cell: object) -> object:
    formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell


def trials_csv(
    experiment: ExperimentRecord, trials: Sequence[TrialRecord], best: int | None
) -> str:
    params = list(dict.fromkeys(name for trial in trials for name in trial.params))
    metrics = list(dict.fromkeys(name for trial in trials for name in trial.metrics))
    return to_csv(
        [
            *_COLUMNS,
            "best",
            *(f"params.{name}" for name in params),
            *(f"metrics.{name}" for name in metrics),
            "experiment",
            "selection",
        ],
        (
            [
                *(getattr(trial, name) for name in _COLUMNS),
                trial.number == best,
                *map(trial.params.get, params),
                *map(trial.metrics.get, metrics),
                experiment.name,
                experiment.resolved.selection,
            ]
            for trial in trials
        ),
    )
