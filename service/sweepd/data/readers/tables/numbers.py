"""Cells as numbers, with decimal commas and thousands marks where the table shows which it has."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd.data.labels import MISSING
from sweepd.data.readers.tables.table import Table, is_filled, is_text
from sweepd.errors import Invalid
from sweepd_trainers.contract import Array

Mark = Literal[".", ","] | None
Kind = Literal["empty", "numbers", "text"]

_SAMPLE = 200
_SPACES = r" '’\x{a0}\x{202f}\x{2009}"
_UNIT = r"(\.|[^\d.]\D{0,3})?"  # but not the suffix of a file's name
# Meant as a number, if not always a readable one: 12, 1.234,5, $5, (3), 40 kg, true.
_MEANT = rf"^[^\pL\d]{{0,3}}\d([\d.,{_SPACES}]*\d)?([eE][+-]?\d+)?{_UNIT}$|^(?i:true|false)$"
_MISSING = pa.array(sorted(MISSING), pa.large_string())


def _pattern(mark: Mark) -> str:
    thousands = _SPACES + {".": ",", ",": ".", None: ""}[mark]
    whole, point = rf"(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)", f"[{mark or '.'}]"
    return rf"^[+−-]?({whole}({point}\d*)?|{point}\d+)([eE][+-]?\d+)?$"


def _count(cells: pa.Array, pattern: str) -> int:
    return pc.match_substring_regex(cells, pattern).true_count


def decimal_mark(table: Table, names: set[str]) -> Mark:
    """The mark under which more of the cells are numbers; None if that settles nothing."""
    columns = zip(table.names, table.cells, strict=True)
    rows = max(20, 100_000 // len(table.cells))
    text = [cells[:rows] for name, cells in columns if name in names and is_text(cells)]
    if not text:
        return None
    sample = pa.concat_arrays(text)
    points, commas = _count(sample, _pattern(".")), _count(sample, _pattern(","))
    if points != commas:
        return "." if points > commas else ","
    return "," if table.semicolons and _count(sample, ",") else None


def kind(cells: pa.Array) -> Kind:
    if not (filled := np.flatnonzero(is_filled(cells))).size:
        return "empty"
    if not is_text(cells) or _plain(cells[:20]) is not None:
        return "numbers"
    sample = cells.take(filled[:: max(1, len(filled) // _SAMPLE)])
    present = len(sample) - pc.is_in(pc.utf8_lower(sample), _MISSING).true_count
    # Mostly missing values still make a column of numbers, to be refused for its gaps.
    meant = _count(sample, _MEANT)
    return "numbers" if meant and meant >= present / 2 else "text"


def parse(cells: pa.Array, mark: Mark) -> Array:
    """The cells' values; NaN where one is no number."""
    if not is_text(cells):
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if mark != ",":
        values = _plain(cells)
    elif pc.match_substring(cells, ".").true_count:
        values = None
    else:
        values = _plain(pc.replace_substring(cells, ",", "."))
    if values is not None:
        return values
    cells = pc.replace_substring_regex(pc.utf8_lower(cells), "^true$", "1")
    cells = pc.replace_substring_regex(cells, "^false$", "0")
    cells = pc.if_else(pc.match_substring_regex(cells, _pattern(mark)), cells, None)
    cells = pc.replace_substring_regex(cells, f"[+{_SPACES}{'.' if mark == ',' else ','}]", "")
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def feature(table: Table, name: str, cells: pa.Array, mark: Mark) -> Array:
    """A column's values, or a message that names the first cell that is not a finite number."""
    values = parse(cells, mark)
    if (good := np.abs(values) <= np.finfo(np.float32).max).all():
        return values
    row = int(good.argmin())
    cell = cells[row].as_py()
    fix = "correct it, remove the row, or leave the column out with --ignore"
    if cell is None or cell == "" or cell != cell:
        fault = "is empty"
    elif np.isnan(values[row]):
        fault = f"is {str(cell)[:60]!r}, which is not a number"
        if any(_count(cells[row : row + 1], _pattern(other)) for other in (".", ",")):
            fault = f"is {cell!r}, but the table's decimal mark is {mark or 'unclear'!r}"
            fix = "give --decimal . or --decimal , and use that mark throughout"
    else:
        fault = f"is {cell}, which is not a finite number of at most 3e38"
    count = int((~good).sum())
    others = f" (one of {count:,} such cells in the column)" if count > 1 else ""
    raise Invalid(f"{table.place(row, name)} {fault}{others}; {fix}")


def _plain(cells: pa.Array) -> Array | None:
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.float64()).to_numpy()
    return None
