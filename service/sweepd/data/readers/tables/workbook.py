"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa

from sweepd.data import limits
from sweepd.data.blocks import Reading, listed, parsing
from sweepd.data.parts import Upload
from sweepd.data.readers.archives import open_zip
from sweepd.data.readers.tables.header import HEAD_ROWS, decimal_mark, find_start, numeric_cells
from sweepd.data.readers.tables.table import Table
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key
from sweepd_spaces.strict import unknown

# About styles and extensions, which are not read.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def read(upload: Upload, reading: Reading) -> Iterator[Table]:
    file = upload.filename
    reading.heed("sheet")
    with parsing(upload.path, file, "a workbook"), upload.path.open("rb") as stream:
        size = sum(member.file_size for member in open_zip(stream, file).filelist)
        limits.check(file, size, limits.MAX_WORKBOOK_BYTES, "bytes unpacked")
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheets = _sheets(file, book, reading.options.sheet)
            several = Invalid(
                f"{file} has tables in the sheets {listed(sheet.title for sheet in sheets)}; "
                "name one with `sheet`"
            )
            if len(sheets) > 1 and (upload.domain or reading.known):
                raise several
            if others := [s.title for s in book.worksheets if s not in sheets]:
                reading.notes.append(f"Sheets not read in {file}: {listed(others)}.")
            tables = [_table(upload, sheet, len(sheets) > 1, reading) for sheet in sheets]
    # Sheets with the same columns, but for the labels, are domains.
    columns = [set(map(column_key, table.names)) - {""} for table in tables]
    if len(set.union(*columns) - set.intersection(*columns)) > 1:
        raise several
    if len(tables) > 1:
        reading.notes.append(f"Each sheet of {file} is a domain or split; `sheet` reads only one.")
    yield from tables


def _sheets(file: str, book: Any, wanted: str | None) -> list[Any]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # many programs state them wrongly
    if wanted is not None:
        if wanted not in sheets:
            raise Invalid(f"`sheet`: {file} has an {unknown('sheet', wanted, sheets)}")
        return [sheets[wanted]]
    visible = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
    return [sheet for sheet in visible if _has_table(sheet)] or visible[:1]


def _has_table(sheet: Any) -> bool:
    rows = ([*map(_text, row)] for row in sheet.iter_rows(max_row=HEAD_ROWS, values_only=True))
    filled = [(numeric_cells(row), sum(map(bool, row))) for row in rows]
    with_numbers = sum(numbers > 0 and cells > 1 for numbers, cells in filled)
    return with_numbers > 1 or sum(cells > 3 for _, cells in filled) > 10


def _table(upload: Upload, sheet: Any, one_of_many: bool, reading: Reading) -> Table:
    file = f"{upload.filename} (sheet {sheet.title!r})" if one_of_many else upload.filename
    rows, width = [], 1
    for row in sheet.iter_rows(values_only=True):
        rows.append(row)
        width = max(width, len(row))
        limits.check(file, len(rows) * width, limits.MAX_WORKBOOK_CELLS, "cells or more")
    reading.allowance.spend(file, (len(rows), width))
    head = [[*map(_text, row)] for row in rows[:HEAD_ROWS]]
    start = find_start(file, head, reading)
    body = rows[start.body :]
    cells = [_column([row[i] if i < len(row) else None for row in body]) for i in range(width)]
    lines, mark = start.body + 1 + np.arange(len(body)), decimal_mark(cells, reading)
    title = sheet.title if one_of_many else None
    names = start.names(head, width)
    return Table(upload, file, names, cells, lines, "row", start.headed, mark, title, start.units)


def _column(values: list[Any]) -> pa.Array:
    if all(value is None or type(value) in (int, float) for value in values):
        return pa.array(np.array(values, np.float64))
    return pa.array(map(_text, values), pa.large_string())


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
