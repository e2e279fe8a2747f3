"""The tables' features as the numbers that a data set stores."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd.data.blocks import Reading
from sweepd.data.readers.tables.compact import narrowed
from sweepd.data.readers.tables.table import Table, decoded
from sweepd.errors import Invalid
from sweepd_spaces.schema import Column, column_key
from sweepd_trainers import cells as reader
from sweepd_trainers.contract import Array

_FIXES = {
    "kind": "correct it, give the column another `kind`, or leave it out with `ignore`",
    "decimal": "give `decimal=.` or `decimal=,` and use that mark throughout",
    "dates": "give `dates=day-first` or `dates=month-first`",
}


@dataclass(frozen=True)
class ColumnMatrix:
    """Columns in their narrowest types. A slice gives rows as float32; an index, a view."""

    columns: list[pa.Array]
    rows: Array | None = None
    ndim = 2

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0] if self.rows is None else self.rows), len(self.columns)

    def __getitem__(self, key: slice | Array) -> Any:
        if not isinstance(key, slice):
            return ColumnMatrix(self.columns, key if self.rows is None else self.rows[key])
        x = np.empty((len(self.columns), len(range(self.shape[0])[key])), np.float32)
        rows = None if self.rows is None else pa.array(self.rows[key])
        for i, column in enumerate(self.columns):
            x[i] = (column[key] if rows is None else column.take(rows)).to_numpy(False)
        return x.T


def matrices(
    tables: Sequence[Table], columns: Sequence[Column], reading: Reading
) -> list[ColumnMatrix]:
    """Fills in each column's categories and order of dates. One that a table lacks is blank."""
    found = []
    for column in columns:
        key = column_key(column.name)
        if column.kind == "category":
            found.append(_categories(tables, key, column))
        else:
            found.append([_values(table, key, column, reading) for table in tables])
    return [ColumnMatrix(list(values)) for values in zip(*found, strict=True)]


def _blank(table: Table) -> pa.Array:
    return pa.nulls(len(table.lines), pa.int8())


def _categories(tables: Sequence[Table], key: str, column: Column) -> list[pa.Array]:
    names: dict[str, tuple[int, str]] = {}
    found = [_codes(table, key, names) for table in tables]
    order = [names[key] for key in sorted(names)]
    column.categories = [spelling for _, spelling in order]
    rank = narrowed(np.argsort([position for position, _ in order]).astype(float))
    return [rank.take(codes) for codes in found]


def _codes(table: Table, key: str, names: dict[str, tuple[int, str]]) -> pa.Array:
    if key not in table.by_key:
        return _blank(table)
    cells = table.cells[table.by_key[key]]
    if not pa.types.is_dictionary(cells.type):
        return narrowed(reader.categories(cells, names))
    return narrowed(reader.categories(cells.dictionary, names)).take(cells.indices)


def _values(table: Table, key: str, column: Column, reading: Reading) -> pa.Array:
    if key not in table.by_key:
        return _blank(table)
    cells = table.cells[table.by_key[key]]
    encoded = pa.types.is_dictionary(cells.type)
    distinct = cells.dictionary if encoded else cells
    if column.kind == "number" and not reader.is_text(distinct):
        ends = pc.min_max(cells).as_py()
        if not any(abs(end or 0) > np.finfo(np.float32).max.item() for end in ends.values()):
            return cells
    own = _with_date_order(table, distinct, column, reading) if column.kind == "date" else column
    if encoded:
        with suppress(reader.BadCell):  # whose row is found below
            return narrowed(reader.values(distinct, own, table.mark)).take(cells.indices)
    try:
        return narrowed(reader.values(decoded(cells), own, table.mark))
    except reader.BadCell as bad:
        fix = "correct it" if reading.known and bad.option == "kind" else _FIXES[bad.option]
        raise Invalid(f"{table.place(bad.row, column.name)} {bad}; {fix}") from None


def _with_date_order(table: Table, cells: pa.Array, column: Column, reading: Reading) -> Column:
    """Each file by its own evidence, since one site may write 31/12 and another 12/31."""
    reading.heed("dates")
    orders, given = reader.date_orders(cells), reading.options.dates
    if orders is not None and (not orders or (given and given not in orders)):
        told = f"are not {given}, as `dates` says" if orders else "are of two orders; write one"
        raise Invalid(f"the dates of column {column.name!r} in {table.file} {told}")
    order = given or (next(iter(orders)) if orders and len(orders) == 1 else None)
    if reading.known:
        order = order or column.dates
    column.dates = column.dates or order
    return column.model_copy(update={"dates": order})
