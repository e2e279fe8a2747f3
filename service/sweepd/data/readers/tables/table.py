"""A table as named columns, and where it starts among a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd.data.blocks import Reading, listed
from sweepd.data.parts import Upload
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key
from sweepd_trainers.contract import Array

HEAD_ROWS = 100
LABEL_NAMES = ("label", "labels", "class", "target", "class label", "class_label")
DOMAIN_NAMES = ("domain", "task")
_NUMERIC = re.compile(r"[+−-]?[.,]?\d[\d.,\s]*([eE][+-]?\d+)?")
_UNNAMED = re.compile(r"(unnamed: \d+|__index_level_\d+__)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)


@dataclass
class Table:
    upload: Upload
    file: str
    """For messages; with the sheet, where a workbook has several."""
    names: list[str]
    cells: list[pa.Array]
    """Numbers, or trimmed text in which an empty cell is ""."""
    lines: Array
    """Each row's number as an editor or a spreadsheet shows it."""
    unit: str = "line"
    headed: bool = True
    semicolons: bool = False
    sheet: str | None = None
    """Set where each sheet of a workbook is a domain or a split."""

    @property
    def stem(self) -> str:
        return PurePath(self.upload.filename).stem

    def place(self, row: int, name: str) -> str:
        return f"{self.file}, {self.unit} {self.lines[row]}, column {name[:60]!r}"

    def tidied(self, reading: Reading) -> "Table":
        """Without empty rows, and without the columns that have no name."""
        filled = [is_filled(cells) for cells in self.cells]
        rows = np.zeros(len(self.lines), bool)
        names: list[str] = []
        columns = []
        for i, (name, cells) in enumerate(zip(self.names, self.cells, strict=True)):
            rows |= filled[i]
            if not _UNNAMED.fullmatch(name.lower()):
                names.append(name)
                columns.append(cells)
            elif filled[i].any() and names and not name:
                raise Invalid(f"{self.file}: column {i + 1} has values but no name; give it one")
            elif filled[i].any():
                reading.set_aside[name or f"column {i + 1}"] = "an index with no name"
        if not rows.any():
            raise Invalid(f"{self.file} has no rows below its column names")
        self._refuse_totals(np.flatnonzero(rows))
        if twice := [key for key, n in Counter(map(column_key, names)).items() if n > 1]:
            raise Invalid(f"{self.file} has two columns named {listed(twice)}; rename one")
        self.names, self.lines = names, self.lines[rows]
        self.cells = columns if rows.all() else [cells.filter(rows) for cells in columns]
        return self

    def _refuse_totals(self, rows: Array) -> None:
        for cells in filter(is_text, self.cells):
            last = cells[rows[-1]].as_py()
            if _TOTAL.fullmatch(last) and pc.sum(pc.equal(cells, last)).as_py() == 1:
                raise Invalid(
                    f"{self.file}, {self.unit} {self.lines[rows[-1]]} is a row of totals "
                    f"({last!r}), not a sample; remove it"
                )


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_large_string(cells.type)


def is_filled(cells: pa.Array) -> Array:
    filled = (
        pc.not_equal(cells, "") if is_text(cells) else pc.invert(cells.is_null(nan_is_null=True))
    )
    return filled.to_numpy(zero_copy_only=False)


def trimmed(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null("")


def numeric_cells(row: Sequence[str]) -> int:
    return sum(bool(_NUMERIC.fullmatch(cell)) for cell in row)


def find_header(file: str, head: Sequence[Sequence[str]], reading: Reading) -> tuple[int, bool]:
    """The table's first row, below any titles, and whether that row is the columns' names."""
    filled = [sum(map(bool, row)) for row in head]
    numeric = [numeric_cells(row) for row in head]
    if not any(filled):
        raise Invalid(f"{file} has no rows")
    body = [i for i, count in enumerate(numeric) if count] or [int(np.argmax(filled))]
    width, numbers = (np.percentile([n[i] for i in body], 75) for n in (filled, numeric))
    wide = [i for i, count in enumerate(filled) if count > width / 2]
    data = next((i for i in wide if numeric[i] > numbers / 2), len(head))
    above = [i for i in wide if i < data]
    headed = reading.options.header
    if above and headed is not False:
        # NumPy writes its header as a comment, so a comment serves where there is nothing else.
        above = [i for i in above if not "".join(head[i][:1]).startswith("# ")] or above[-1:]
        # The fullest, but for its first cell, which is empty over an index.
        start = max(
            above, key=lambda i: (sum(map(bool, head[i][1:])), _has_label(head[i], reading))
        )
        headed = True
    else:
        start = wide[0]
    if headed is None:
        headed = _numbers_are_names(file, head[start], reading)
    if any(filled[:start]):
        reading.notes.append(f"The table in {file} starts at row {start + 1}, below a title.")
    return start, headed


def column_names(row: Sequence[str], width: int, headed: bool) -> list[str]:
    if not headed:
        return [str(i + 1) for i in range(width)]
    row = ["".join(row[:1]).removeprefix("# "), *row[1:]]
    return [" ".join(cell.split()) for cell in row] + [""] * (width - len(row))


def _has_label(row: Sequence[str], reading: Reading) -> bool:
    given = column_key(reading.options.label or "")
    named = {*LABEL_NAMES, "y"} | ({given} if given and not given.isdigit() else set())
    return bool(named & set(map(column_key, row)))


def _numbers_are_names(file: str, row: Sequence[str], reading: Reading) -> bool:
    counted = [cell for cell in row if cell.isdigit()]
    if reading.known and (columns := reading.known.columns):
        return set(columns) <= set(row)
    if _has_label(row, reading) or (
        len(counted) > 2 and counted == [*map(str, range(len(counted)))]
    ):
        return True
    if reading.known:
        return False
    raise Invalid(
        f"{file} starts with numbers ({listed(row, 3)}); give --no-header if that row is a sample, "
        "or --header if it names the columns"
    )
