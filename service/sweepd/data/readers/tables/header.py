"""Where a table starts among a file's first rows, and how it writes its numbers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sweepd.data.blocks import Reading, listed
from sweepd.data.readers.tables.table import LABEL_NAMES
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key
from sweepd_trainers.cells import BLANKS, MISSING, Mark, is_text, matches, number_pattern

HEAD_ROWS = 100
_NUMERIC = re.compile(r"[+−-]?[.,]?\d[\d.,\s]*([eE][+-]?\d+)?")
_BRACKETED = re.compile(r"[\[(].*[\])]")

Rows = Sequence[Sequence[str]]


class Start(NamedTuple):
    first: int
    """The table's first row, below any titles."""
    headed: bool
    units: bool = False

    @property
    def body(self) -> int:
        return self.first + self.headed + self.units

    def names(self, head: Rows, width: int) -> list[str]:
        if not self.headed:
            return [str(i + 1) for i in range(width)]
        row = head[self.first][:width]
        row = ["".join(row[:1]).removeprefix("# "), *row[1:]]
        return [" ".join(cell.split()) for cell in row] + [""] * (width - len(row))


def numeric_cells(row: Sequence[str]) -> int:
    return sum(bool(_NUMERIC.fullmatch(cell)) for cell in row)


def find_start(file: str, head: Rows, reading: Reading) -> Start:
    reading.heed("header decimal")
    filled = [sum(map(bool, row)) for row in head]
    numeric = [numeric_cells(row) for row in head]
    if not any(filled):
        raise Invalid(f"{file} has no rows")
    body = [i for i, count in enumerate(numeric) if count] or [int(np.argmax(filled))]
    width, numbers = (np.percentile([n[i] for i in body], 75) for n in (filled, numeric))
    wide = [i for i, count in enumerate(filled) if count > width / 2]
    data = next((i for i in wide if numeric[i] + _gaps(head[i]) > numbers / 2), len(head))
    above = [i for i in wide if i < data]
    headed = reading.options.header
    if above and headed is not False:
        # NumPy writes its header as a comment, so a comment serves where there is nothing else.
        above = [i for i in above if not "".join(head[i][:1]).startswith("# ")] or above[-1:]
        # The fullest, but for its first cell, which is empty over an index.
        first = max(
            above, key=lambda i: (sum(map(bool, head[i][1:])), _has_label(head[i], reading))
        )
        headed = headed or _has_label(head[first], reading) or not _recurs(head[first:]) or None
    else:
        first = wide[0]
    if headed is None:
        headed = _are_names(file, head[first], reading)
    while not headed and first and numeric[first - 1] and len(head[first - 1]) >= width:
        first -= 1  # a sample with many blanks
    if any(filled[:first]):
        reading.notes.append(f"The table in {file} starts at row {first + 1}, below a title.")
    if units := headed and _are_units(head[first + 1 :]):
        reading.notes.append(f"The row below the column names in {file} holds units.")
    return Start(first, headed, units)


def decimal_mark(columns: Sequence[pa.Array], reading: Reading, semicolons: bool = False) -> Mark:
    """The mark under which more of the cells are numbers; None if that settles nothing."""
    rows = max(20, 100_000 // max(1, len(columns)))
    text = [cells[:rows] for cells in columns if is_text(cells)]
    if reading.options.decimal or not text:
        return reading.options.decimal
    sample = pa.concat_arrays(text)
    points, commas = (matches(sample, number_pattern(mark)) for mark in (".", ","))
    if points != commas:
        return "." if points > commas else ","
    return "," if semicolons and matches(sample, r"^[^\pL]*\d,\d") else None


def _gaps(row: Sequence[str]) -> int:
    return sum(cell.lower() in BLANKS for cell in row if cell)


def _has_label(row: Sequence[str], reading: Reading) -> bool:
    given = column_key(reading.options.label or "")
    named = {*LABEL_NAMES} | ({given} if given and not given.isdigit() else set())
    keys = set(map(column_key, row))
    return bool(named & keys) or ("y" in keys and len(keys) == len(row))


def _recurs(rows: Rows) -> bool:
    """Whether most of the first row's words come again below, as categories do and names do not."""
    below = {(i, cell) for row in rows[1:] if row != rows[0] for i, cell in enumerate(row) if cell}
    return sum((i, cell) in below for i, cell in enumerate(rows[0])) > len(rows[0]) / 2


def _are_units(rows: Rows) -> bool:
    """Whether the first row has words, and no number, over the columns that have numbers below."""
    if len(rows) < 2 or numeric_cells(rows[0]) > rows[0].count("1"):
        return False
    over = [
        cell
        for i, cell in enumerate(rows[0])
        if (below := [c for row in rows[1:] for c in row[i : i + 1] if c.lower() not in MISSING])
        and numeric_cells(below) == len(below)
    ]
    words = [cell for cell in over if cell.lower() not in MISSING and not re.match(r"#|.?\d", cell)]
    if 0 < len(words) == sum(cell.lower() not in MISSING for cell in rows[0]):
        return True  # it has nothing else, so it is no sample with a slip
    return any(map(_BRACKETED.fullmatch, words)) or len(words) >= max(2, len(over) / 3)


def _are_names(file: str, row: Sequence[str], reading: Reading) -> bool:
    """Of a first row that looks like those below it."""
    counted = [cell for cell in row if cell.isdigit()]
    if reading.known and (columns := reading.known.columns):
        return set(columns) <= set(row)
    if _has_label(row, reading) or (
        len(counted) > 2 and counted == [*map(str, range(len(counted)))]
    ):
        return True
    label = reading.options.label or ""
    if reading.known or (label.isdigit() and not (label in row and _ascends(row))):
        reading.notes.append(f"{file} has no column names, so its columns go by number, from 1.")
        return False
    raise Invalid(
        f"{file} starts with what looks like a sample ({listed(row, 3)}); give `header=false` if "
        "it is one, and the columns go by number from 1, or `header=true` if it names the columns"
    )


def _ascends(row: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in row if cell.isdecimal()]
    return len(numbers) == len(row) and numbers == sorted(set(numbers))
