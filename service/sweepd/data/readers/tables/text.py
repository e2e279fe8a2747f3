"""CSV and its relatives."""

import csv
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sweepd.data import limits
from sweepd.data.blocks import Reading, parsing
from sweepd.data.parts import Upload
from sweepd.data.readers.tables.table import (
    HEAD_ROWS,
    Table,
    column_names,
    find_header,
    numeric_cells,
    trimmed,
)
from sweepd.errors import Invalid
from sweepd_trainers.contract import Array

_DELIMITERS = "\t;|, "
_HEAD_CHARACTERS = 2**22
_SAMPLE_CHARACTERS = 2**17


def read(upload: Upload, reading: Reading) -> Iterator[Table]:
    file, encoding = upload.filename, reading.options.encoding
    limits.check(file, upload.path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes")
    with parsing(upload.path, file, "a table"):
        lines, line_count = _scan(upload, encoding)
        delimiter = reading.options.delimiter or max(_DELIMITERS, key=partial(_fit, lines))
        head, ends = _head(lines, delimiter)
        limits.check(file, max(map(len, head), default=0), limits.MAX_TABLE_COLUMNS, "columns")
        start, headed = find_header(file, head, reading)
        skipped = ends[start] if headed else [0, *ends][start]
        widths = Counter(len(row) for row in head[start + headed :] if any(row))
        if not widths:
            raise Invalid(f"{file} has no rows below its column names")
        width, names = widths.most_common(1)[0][0], head[start]
        if len(names) == width - 1 and any(row[-1] for row in head if len(row) == width):
            names = _with_row_names(file, names, head[start + 1 :])
        if any(names[width:]):
            raise _ragged(file, ends[start + 1], width, len(names))
        reading.allowance.spend(file, (line_count, width))
        cells, numbers = _body(upload, encoding, delimiter, skipped, width)
    if any(f'{delimiter} "' in line for line in lines):  # Arrow keeps quotes that follow a space
        cells = [pc.replace_substring_regex(column, '^"(.*)"$', r"\1") for column in cells]
    if skipped + len(numbers) < line_count:
        _refuse_open_quotes(file, cells, numbers, delimiter)
    names = column_names(names[:width], width, headed)
    yield Table(upload, file, names, cells, numbers, headed=headed, semicolons=delimiter == ";")


def _scan(upload: Upload, encoding: str) -> tuple[list[str], int]:
    """The first lines, and how many there are in all."""
    try:
        with upload.path.open(encoding=encoding) as stream:
            text = stream.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
            count, last = text.count("\n"), text
            for last in iter(partial(stream.read, 2**22), ""):
                count += last.count("\n")
    except UnicodeError as error:
        raise Invalid(
            f"{upload.filename} is not {encoding} text; save it as CSV UTF-8, or give --encoding "
            "(cp1252 for a plain CSV from Excel, utf-16 for its Unicode text)"
        ) from error
    lines = [f"{line}\n" for line in text.split("\n", HEAD_ROWS)]
    cut_short = len(lines) > HEAD_ROWS or len(text) >= _HEAD_CHARACTERS - 1
    return lines[:-1] if cut_short else lines, count + (not last.endswith("\n"))


def _head(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows = [([cell.strip() for cell in row], reader.line_num) for row in islice(reader, HEAD_ROWS)]
    return [row for row, _ in rows], [end for _, end in rows]


def _fit(lines: list[str], delimiter: str) -> tuple[bool, bool, int]:
    """How well a delimiter divides the lines. Among equals the first wins, so not the comma."""
    rows = _head([line[: _SAMPLE_CHARACTERS - 1] for line in lines[:30]], delimiter)[0]
    rows = [row for row in rows if any(row)]
    divided = [row for row in rows if len(row) > 1]
    widths = Counter(map(len, divided))
    works = len(divided) > len(rows) / 2 and any(map(numeric_cells, divided))
    return (
        works,
        works and delimiter not in ", ",
        max(widths.values(), default=0) * (delimiter != " "),
    )


def _with_row_names(file: str, names: list[str], rows: list[list[str]]) -> list[str]:
    """R writes no header cell over its row names, which are all different."""
    first = [row[0] for row in rows if any(row)]
    if len(set(first)) < len(first) or any("." in cell for cell in first):
        raise Invalid(f"{file} has {len(names)} column names but {len(names) + 1} cells a row")
    return ["", *names]


def _body(
    upload: Upload, encoding: str, delimiter: str, skipped: int, width: int
) -> tuple[list[pa.Array], Array]:
    """Every cell as text, so that nothing is guessed yet, and the line of each row."""
    blank, ragged = [], []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.replace(delimiter, "").strip(' \t"\x1a'):
            ragged.append(_ragged(upload.filename, row.number, row.actual_columns, width))
            return "error"
        blank.append(row.number)
        return "skip"

    names = [str(i) for i in range(width)]
    try:
        with pa.OSFile(str(upload.path)) as source:
            table = pyarrow.csv.read_csv(
                source,
                pyarrow.csv.ReadOptions(
                    use_threads=False,  # rows are numbered only then
                    block_size=2**25,
                    skip_rows=skipped,
                    column_names=names,
                    encoding=encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
    except pa.ArrowInvalid as error:
        if ragged:
            raise ragged[0] from error
        raise
    lines = skipped + 1 + np.arange(len(table) + len(blank))
    columns = table.columns[::-1]
    del table
    # One at a time, so that the file is not held in memory twice.
    cells = [trimmed(columns.pop().combine_chunks()) for _ in range(width)]
    return cells, lines[~np.isin(lines, blank)]


def _refuse_open_quotes(file: str, cells: list[pa.Array], lines: Array, delimiter: str) -> None:
    """A stray quote makes one cell of the rows below it."""
    for column in cells:
        broken = pc.match_substring(column, "\n")
        for row in pc.indices_nonzero(broken).tolist() if broken.true_count else ():
            below = column[row].as_py().split("\n")[1].split(delimiter)
            if len(below) == len(cells) and numeric_cells(below):
                raise Invalid(f"{file}, line {lines[row]} opens a quote that it does not close")


def _ragged(file: str, line: int, found: int, width: int) -> Invalid:
    return Invalid(
        f"{file}, line {line} has {found:,} cells where the table has {width:,} columns; mend or "
        "remove the line, or give --delimiter"
    )
