"""Questions as a table with an empty `label` column, and reading one that was filled in."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sweepd import limits
from sweepd.data.blocks import Reading
from sweepd.data.labels import tidy
from sweepd.data.parts import ReadOptions, Upload
from sweepd.errors import Invalid, TooLarge
from sweepd.views.labels import NewLabel, Question, RowDetails
from sweepd_spaces.schema import column_key, unique_names

COLUMNS = ("task", "row", "label")
OPTIONS = ("sheet", "delimiter", "encoding", "header")


def table(items: Sequence[Question]) -> tuple[list[str], list[list[object]]]:
    """Of questions or of labelled rows."""
    details = [item.details or RowDetails() for item in items]
    about = [n for n in ("id", "file") if any(getattr(d, n) is not None for d in details)]
    names = list(dict.fromkeys(name for each in details for name in each.values))
    return unique_names([*COLUMNS, *about, *names]), [
        [
            *(getattr(item, name, None) for name in COLUMNS),
            *(getattr(each, name) for name in about),
            *map(each.values.get, names),
        ]
        for item, each in zip(items, details, strict=True)
    ]


def read(
    uploads: Sequence[Upload], options: ReadOptions, scratch: Path
) -> list[tuple[str, NewLabel]]:
    """Each label with its place in its file. Rows whose label is blank are passed over."""
    if unused := sorted(options.model_fields_set - set(OPTIONS)):
        raise Invalid(f"`{unused[0]}` does not apply to a file of labels; leave it out")
    found = [label for upload in uploads for label in _labels(upload, Reading(options, scratch))]
    if not found:
        raise Invalid(f"the column 'label' of {uploads[0].filename} is empty; fill it in and save")
    return found


def _labels(upload: Upload, reading: Reading) -> Iterator[tuple[str, NewLabel]]:
    from sweepd.data.readers.tables import read_tables

    for read in read_tables(upload, reading):
        sheet = read.tidied(reading)
        if len(sheet.lines) > limits.LABEL_FILE_ROWS:
            raise TooLarge(f"{sheet.file} has over {limits.LABEL_FILE_ROWS:,} rows")
        keys = list(map(column_key, sheet.names))
        if missing := [name for name in COLUMNS[1:] if name not in keys]:
            raise Invalid(
                f"{sheet.file} has no column {missing[0]!r}; it needs task, row and label"
            )
        tasks, rows, labels = (
            sheet.cells[keys.index(name)].tolist() if name in keys else [None] * len(sheet.lines)
            for name in COLUMNS
        )
        for line, task, row, label in zip(sheet.lines, tasks, rows, labels, strict=True):
            if label != label or (label := tidy(label)) is None:
                continue
            place = f"{sheet.file}, {sheet.unit} {line}, "
            if not isinstance(number := tidy(row), int) or not 0 <= number < 2**63:
                raise Invalid(f"{place}row: give the row's number, not {str(row)[:60]!r}")
            named = None if task != task or tidy(task) is None else str(task).removesuffix(".0")
            yield place, NewLabel(task=named, row=number, label=label)
