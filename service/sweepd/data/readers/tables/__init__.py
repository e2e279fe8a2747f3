"""Tables: CSV and its relatives, Excel workbooks and Parquet."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import numpy as np
import pyarrow as pa

from sweepd.data import limits
from sweepd.data.blocks import Block, Labels, Reading, listed
from sweepd.data.labels import refuse_near_twins, tidy
from sweepd.data.parts import SPLIT_WORDS, SPLITS, Split, Upload
from sweepd.data.readers.tables import numbers
from sweepd.data.readers.tables.roles import Roles
from sweepd.data.readers.tables.table import LABEL_NAMES, Table, is_text
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key
from sweepd_trainers.contract import Array


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    tables = [table.tidied(reading) for upload in uploads for table in _tables(upload, reading)]
    if reading.known:
        return [_rows_to_predict(table, reading) for table in tables]
    _align_unheaded(tables, reading.options.label)
    roles = Roles(tables, reading)
    return [block for table in tables for block in _blocks(table, roles, reading)]


def _tables(upload: Upload, reading: Reading) -> Iterator[Table]:
    match PurePath(upload.filename).suffix.lower():
        case ".xlsx" | ".xlsm":
            from sweepd.data.readers.tables.workbook import read
        case ".parquet" | ".pq":
            from sweepd.data.readers.tables.parquet import read
        case _:
            from sweepd.data.readers.tables.text import read
    return read(upload, reading)


def _align_unheaded(tables: Sequence[Table], label: str | None) -> None:
    """Columns that go by number keep their numbers in a table that lacks the labels."""
    widest = max((table.names for table in tables), key=len)
    for table in tables:
        if not table.headed and label in widest and len(table.names) == len(widest) - 1:
            table.names = [name for name in widest if name != label]


def _by_key(table: Table) -> dict[str, tuple[str, pa.Array]]:
    return {column_key(n): (n, cells) for n, cells in zip(table.names, table.cells, strict=True)}


def _matrix(table: Table, names: Sequence[str], reading: Reading) -> Array:
    columns = _by_key(table)
    if missing := [name for name in names if column_key(name) not in columns]:
        other = "the model takes" if reading.known else "other files have"
        fix = "add it" if reading.known else "add it, or leave it out of all with --ignore"
        raise Invalid(f"{table.file} lacks the column {listed(missing)}, which {other}; {fix}")
    used = [columns[column_key(name)] for name in names]
    mark = reading.options.decimal or numbers.decimal_mark(table, {name for name, _ in used})
    x = np.empty((len(names), len(table.lines)), np.float32)
    for i, (name, cells) in enumerate(used):
        x[i] = numbers.feature(table, name, cells, mark)
    return x.T


def _rows_to_predict(table: Table, reading: Reading) -> Block:
    assert reading.known
    names = reading.known.columns
    if not names:  # the model learned from arrays, so the columns go by position
        others = {*map(column_key, reading.options.ignore), *LABEL_NAMES}
        names = [name for name in table.names if column_key(name) not in others]
    elif not table.headed and len(table.names) == len(names):
        table.names = names
    return Block(table.file, table.stem, None, _matrix(table, names, reading))


def _distinct(cells: pa.Array) -> Labels:
    if not is_text(cells):
        return Labels.of_array(cells.to_numpy(zero_copy_only=False))
    encoded = cells.dictionary_encode()
    return Labels(encoded.dictionary.tolist(), encoded.indices.to_numpy())


def _blocks(table: Table, roles: Roles, reading: Reading) -> Iterator[Block]:
    x, columns = _matrix(table, roles.features, reading), _by_key(table)
    labels = _distinct(columns[roles.label][1]) if roles.label in columns else None
    domain, split = table.upload.domain or table.sheet or table.stem, table.upload.split
    if table.sheet and table.sheet.lower() in SPLIT_WORDS:
        domain, split = table.stem, SPLIT_WORDS[table.sheet.lower()]
    everywhere = np.zeros(len(x), int)
    domains, domain_codes = [domain], everywhere
    if roles.domain in columns:
        domains, domain_codes = _domains(table, *columns[roles.domain])
    splits: list[Split | None] = [split]
    split_codes = everywhere
    if roles.split in columns and not split:
        words = _distinct(columns[roles.split][1])
        splits = list(SPLITS.values())
        codes = [splits.index(SPLIT_WORDS[str(word).lower()]) for word in words.values]
        split_codes = np.array(codes)[words.codes]
    group = domain_codes * len(splits) + split_codes
    for code in np.unique(group).tolist():
        rows = np.flatnonzero(group == code)
        yield Block(
            table.upload.filename,
            domains[code // len(splits)],
            splits[code % len(splits)],
            x if len(rows) == len(x) else x[rows],
            labels and labels.take(rows),
            file_rows=rows,
        )


def _domains(table: Table, name: str, cells: pa.Array) -> tuple[list[str], Array]:
    """The domains that a column names, in order, and each row's position among them."""
    found = _distinct(cells)
    place = f"column {name!r} of {table.file}"
    limits.check(place, len(found.values), limits.MAX_DOMAINS, "domains")
    names = [None if (value := tidy(text)) is None else str(value) for text in found.values]
    if None in names:
        row = int((found.codes == names.index(None)).argmax())
        raise Invalid(f"{table.place(row, name)} is empty; every row needs a domain")
    domains = sorted({str(name) for name in names})
    refuse_near_twins(domains, f"{place}: the domains")
    codes = np.array([domains.index(str(name)) for name in names])[found.codes]
    if table.upload.domain and len(domains) > 1:
        raise Invalid(f"{place} names several domains; give the file as a bare PATH")
    return [table.upload.domain] if table.upload.domain else domains, codes
