"""CSV and its relatives."""

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sweepd.data import limits
from sweepd.data.blocks import Reading, parsing
from sweepd.data.parts import Upload
from sweepd.data.readers.tables.compact import CompactColumn, runs
from sweepd.data.readers.tables.header import HEAD_ROWS, decimal_mark, find_start, numeric_cells
from sweepd.data.readers.tables.roles import spelling_matters
from sweepd.data.readers.tables.table import Table
from sweepd.errors import Invalid
from sweepd_trainers.cells import is_text, plain
from sweepd_trainers.contract import Array

_DELIMITERS = "\t;|, "
_HEAD_CHARACTERS = 2**22
_SAMPLE_CHARACTERS = 2**17
_EMPTY_LINE = re.compile(r"(?<=\n)\n")
_WORD = re.compile(r'"[^"]*"|\S+')


@dataclass
class _Text:
    path: Path
    encoding: str
    head: list[str]
    """The first lines."""
    filled: Array
    """The number of every line that is not empty."""


def read(upload: Upload, reading: Reading) -> Iterator[Table]:
    file = upload.filename
    reading.heed("delimiter encoding")
    limits.check(file, upload.path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes")
    with parsing(upload.path, file, "a table"):
        text = _scan(upload.path, file, reading.options.encoding)
        delimiter = reading.options.delimiter or max(_DELIMITERS, key=partial(_fit, text.head))
        if _is_aligned(text.head, delimiter):
            text, delimiter = _scan(_with_tabs(text, reading.scratch), file, "utf-8"), "\t"
        head, ends = _head(text.head, delimiter)
        limits.check(file, max(map(len, head), default=0), limits.MAX_TABLE_COLUMNS, "columns")
        start = find_start(file, head, reading)
        widths = Counter(len(row) for row in head[start.body :] if any(row))
        if not widths:
            raise Invalid(f"{file} has no rows below its column names")
        width, names = widths.most_common(1)[0][0], head[start.first]
        if len(names) == width - 1 and any(row[-1] for row in head if len(row) == width):
            head[start.first] = _with_row_names(file, names, head[start.body :])
        if any(head[start.first][width:]):
            raise _ragged(file, ends[start.first + 1], width, len(names))
        reading.allowance.spend(file, (len(text.filled), width))
        table = Table(upload, file, start.names(head, width), [], text.filled, headed=start.headed)
        table.first_row = int(start.units)
        _read_body(table, text, delimiter, [0, *ends][start.body], reading)
    yield table


def _scan(path: Path, file: str, encoding: str) -> _Text:
    empty, count, last = [], 0, "\n"
    try:
        with path.open(encoding=encoding) as stream:
            first = chunk = stream.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
            while chunk:
                chunk, counted = last + chunk, 1
                for match in _EMPTY_LINE.finditer(chunk) if "\n\n" in chunk else ():
                    count += chunk.count("\n", counted, match.end())
                    counted = match.end()
                    empty.append(count - 1)
                count += chunk.count("\n", counted)
                limits.check(file, count, 2 * limits.MAX_ROWS, "lines or more")
                last, chunk = chunk[-1], stream.read(2**22)
    except (UnicodeError, LookupError) as error:
        raise Invalid(
            f"{file} is not {encoding} text; save it as CSV UTF-8, or give `encoding` (cp1252 for "
            "a plain CSV from Excel, utf-16 for its Unicode text)"
        ) from error
    lines = [f"{line}\n" for line in first.split("\n", HEAD_ROWS)]
    cut_short = len(lines) > HEAD_ROWS or len(first) >= _HEAD_CHARACTERS - 1
    filled = np.delete(np.arange(1, count + 1 + (last != "\n"), dtype=np.int32), empty)
    return _Text(path, encoding, lines[:-1] if cut_short else lines, filled)


def _head(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows = [([cell.strip() for cell in row], reader.line_num) for row in islice(reader, HEAD_ROWS)]
    return [row for row, _ in rows], [end for _, end in rows]


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    rows = _head([line[: _SAMPLE_CHARACTERS - 1] for line in lines[:30]], delimiter)[0]
    return [row for row in rows if any(row)]


def _fit(lines: list[str], delimiter: str) -> tuple[bool, bool, int]:
    """How well a delimiter divides the lines. Among equals the first wins, so not the comma."""
    rows = _sample(lines, delimiter)
    divided = [row for row in rows if len(row) > 1]
    widths = Counter(map(len, divided))
    regular = delimiter != " " and list(widths.values()) == [len(rows)]
    works = regular or (len(divided) > len(rows) / 2 and any(map(numeric_cells, divided)))
    return (
        works,
        works and delimiter not in ", ",
        max(widths.values(), default=0) * (delimiter != " "),
    )


def _is_aligned(lines: list[str], delimiter: str) -> bool:
    """Whether runs of white space, rather than each one, part the cells."""
    if delimiter not in " \t":
        return False
    single = Counter(map(len, _sample(lines, delimiter)))
    by_runs = Counter(len(_WORD.findall(line)) for line in lines[:30] if line.strip())
    if not single or by_runs == single:
        return False
    (width, count), most = by_runs.most_common(1)[0], max(single.values())
    return width <= max(single) and (count > most or (count == most and delimiter == " "))


def _with_tabs(text: _Text, scratch: Path) -> Path:
    with (
        text.path.open(encoding=text.encoding) as source,
        tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=scratch, delete=False) as copy,
    ):
        for line in source:
            words = "\t".join(_WORD.findall(line.removeprefix("\ufeff")))
            copy.write(re.sub("^#\t", "# ", words) + "\n")
    return Path(copy.name)


def _with_row_names(file: str, names: list[str], rows: list[list[str]]) -> list[str]:
    """R writes no header cell over its row names, which are all different."""
    first = [row[0] for row in rows if any(row)]
    if len(set(first)) < len(first) or any("." in cell for cell in first):
        raise Invalid(f"{file} has {len(names)} column names but {len(names) + 1} cells a row")
    return ["", *names]


def _read_body(table: Table, text: _Text, delimiter: str, skipped: int, reading: Reading) -> None:
    lines, width = text.filled[text.filled > skipped], len(table.names)
    blank: list[int] = []
    ragged: list[Invalid] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        at = min(row.number - skipped, len(lines)) - 1
        if row.text.replace(delimiter, "").strip(' \t"\x1a'):
            ragged.append(_ragged(table.file, lines[at], row.actual_columns, width))
            return "error"
        blank.append(at)
        return "skip"

    names = [str(i) for i in range(width)]
    options = (
        pyarrow.csv.ReadOptions(
            use_threads=False,  # rows are numbered only then
            block_size=max(2**21, 64 * width),
            skip_rows=skipped,
            column_names=names,
            encoding=text.encoding,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
        ),
        # Every cell as text, so that Arrow guesses nothing.
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    as_text = spelling_matters(table.names, reading)
    # Arrow keeps the quotes that follow a space.
    late_quotes = any(f'{delimiter} "' in line for line in text.head)
    columns: list[CompactColumn] = []
    try:
        with pa.OSFile(str(text.path)) as source, pyarrow.csv.open_csv(source, *options) as batches:
            for run in runs(batches):
                if late_quotes:
                    run = [pc.replace_substring_regex(cells, '^"(.*)"$', r"\1") for cells in run]
                if not columns:
                    sample = [cells for cells, named in zip(run, as_text, strict=True) if not named]
                    table.mark = decimal_mark(sample, reading, semicolons=delimiter == ";")
                    columns = [CompactColumn(table.mark, named) for named in as_text]
                for column in reversed(columns):
                    column.add(run.pop())
    except pa.ArrowInvalid as error:
        if ragged:
            raise ragged[0] from error
        raise
    if not columns:
        raise Invalid(f"{table.file} has no rows below its column names")
    for column in columns:
        table.cells.append(column.finish())
        if len(lines) > 100_000:
            pa.default_memory_pool().release_unused()
    table.lines = np.delete(lines, blank)[: len(table.cells[0])]
    if len(table.lines) + len(blank) < len(lines):
        _refuse_open_quotes(table, delimiter)


def _refuse_open_quotes(table: Table, delimiter: str) -> None:
    """A stray quote makes one cell of the rows below it."""
    for column in filter(is_text, map(plain, table.cells)):
        broken = pc.match_substring(column, "\n")
        for row in pc.indices_nonzero(broken).tolist() if broken.true_count else ():
            below = column[row].as_py().split("\n")[1].split(delimiter)
            if len(below) == len(table.cells) and (numeric_cells(below) or len(below) > 3):
                line = table.lines[row]
                raise Invalid(f"{table.file}, line {line} opens a quote that it does not close")


def _ragged(file: str, line: int, found: int, width: int) -> Invalid:
    return Invalid(
        f"{file}, line {line} has {found:,} cells where the table has {width:,} columns; mend or "
        "remove the line, or give `delimiter`"
    )
