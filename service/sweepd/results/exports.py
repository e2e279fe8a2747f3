"""Tables as CSV or xlsx files in which no text can run as a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Literal

from sweepd.records import ExperimentRecord, TrialRecord

Format = Literal["csv", "xlsx"]
MEDIA = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
SHEET_ROWS = 2**20 - 1
"""The most that a sheet holds below its header."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_COLUMNS = ("number", "state", "confirms", "seed", "steps", "seconds", "reason")
_ORIGIN = ("trainer", "role", "guided", "code_version")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], format: Format) -> bytes:
    return to_xlsx(header, rows) if format == "xlsx" else to_csv(header, rows).encode()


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


def to_xlsx(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Cells have types, so text stays as it is. Rows past a sheet's limit go on in the next."""
    from xlsxwriter import Workbook

    file, rest = io.BytesIO(), iter(rows)
    with Workbook(file, {"constant_memory": True, "use_zip64": True}) as book:
        # Without it, editing the cell would turn its text into a formula.
        quoted = book.add_format({"quote_prefix": True})
        while (first := list(islice(rest, 1))) or not book.worksheets():
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            for line, row in enumerate(chain([header], first, islice(rest, SHEET_ROWS - 1))):
                for column, cell in enumerate(row):
                    if _is_exact(cell):
                        sheet.write(line, column, cell)
                    elif cell is not None:
                        style = quoted if _FORMULA.match(text := str(cell)) else None
                        sheet.write_string(line, column, text, style)
    return file.getvalue()


def _is_exact(cell: object) -> bool:
    """Whether it is a number that a spreadsheet holds: it would round an id of over 15 digits."""
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int) and abs(cell) < 10**15


def trials_table(
    experiment: ExperimentRecord, trials: Sequence[TrialRecord], best: int | None
) -> tuple[list[str], Iterable[Sequence[object]]]:
    params = list(dict.fromkeys(name for trial in trials for name in trial.params))
    metrics = list(dict.fromkeys(name for trial in trials for name in trial.metrics))
    return (
        [
            *_COLUMNS,
            "best",
            *(f"params.{name}" for name in params),
            *(f"metrics.{name}" for name in metrics),
            "experiment",
            "selection",
            *_ORIGIN,
        ],
        (
            [
                *(getattr(trial, name) for name in _COLUMNS),
                trial.number == best,
                *map(trial.params.get, params),
                *map(trial.metrics.get, metrics),
                experiment.name,
                experiment.resolved.selection,
                *(getattr(trial, name) for name in _ORIGIN),
            ]
            for trial in trials
        ),
    )
