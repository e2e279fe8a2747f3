"""Tables: CSV and its relatives, Excel workbooks, Parquet, JSON records and ARFF."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc

from sweepd.data.blocks import Block, Labels, Reading, listed
from sweepd.data.parts import Upload
from sweepd.data.readers import domains
from sweepd.data.readers.tables import grouping, lacking, typed
from sweepd.data.readers.tables.columns import Columns
from sweepd.data.readers.tables.features import ColumnMatrix, matrices
from sweepd.data.readers.tables.roles import Roles
from sweepd.data.readers.tables.table import LABEL_NAMES, Table, distinct
from sweepd.errors import Invalid
from sweepd_spaces.schema import Column, column_key, features
from sweepd_trainers.cells import is_blank, trimmed


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    try:
        return _read(uploads, reading)
    finally:
        pa.default_memory_pool().release_unused()


def _read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    reading.heed("label domain_column group id ignore")
    tables = [table.tidied(reading) for upload in uploads for table in read_tables(upload, reading)]
    if reading.known:
        return _rows_to_predict(tables, reading)
    reading.heed("keep kind")
    label = reading.options.label
    for table in tables:
        if beside := reading.label_files.get(table.upload.path):
            table.add_labels(beside, label or "label")
    widest = max((table.names for table in tables), key=len)
    for table in tables:
        _align_unheaded(table, [name for name in widest if name != label])
    columns = Columns(tables)
    roles = Roles(columns, reading)
    reading.table = roles.schema()
    reading.label_column, reading.domain_column, reading.group_column, reading.id_column = (
        columns.names.get(key or "") for key in (roles.label, roles.domain, roles.group, roles.id)
    )
    found = matrices(tables, features(reading.table), reading)
    lacking.count_blanks(found, roles.domains, reading)
    parts = zip(tables, found, roles.domains, strict=True)
    return [block for part in parts for block in _blocks(*part, roles)]


def read_tables(upload: Upload, reading: Reading) -> Iterator[Table]:
    match PurePath(upload.filename).suffix.lower():
        case ".parquet" | ".pq":
            return typed.read_parquet(upload, reading)
        case ".jsonl" | ".ndjson" | ".json":
            return typed.read_json(upload, reading)
        case ".arff":
            return typed.read_arff(upload, reading)
        case ".xlsx" | ".xlsm":
            from sweepd.data.readers.tables.workbook import read
        case _:
            from sweepd.data.readers.tables.text import read
    return read(upload, reading)


def _align_unheaded(table: Table, names: list[str]) -> None:
    """Columns that go by number keep their numbers in a table that lacks some, such as labels."""
    if not table.headed and len(table.names) == len(names):
        table.rename(names)


def _blocks(table: Table, x: ColumnMatrix, own: Labels, roles: Roles) -> Iterator[Block]:
    domain, split = table.own_place
    block = Block(table.upload.filename, domain, split, x, table.distinct(roles.label), table.rows)
    if (cells := table.column(roles.group)) is not None:
        cells = trimmed(cells)
        if roles.by_stem:
            cells = grouping.without_counter(cells)
        block.groups = distinct(pc.if_else(is_blank(cells), "", cells))
    block.ids = _ids(table, roles.id)
    words = None if split else table.distinct(roles.split)
    return domains.divide(block, own if roles.domain in table.by_key else None, words)


def _ids(table: Table, key: str | None) -> pa.Array | None:
    cells = table.column(key)
    return trimmed(cells) if cells is not None and pa.types.is_floating(cells.type) else cells


def _rows_to_predict(tables: Sequence[Table], reading: Reading) -> list[Block]:
    known, options = reading.known, reading.options
    assert known
    wanted = [column.model_copy() for column in features(known.table)]
    id_column = options.id or known.id_column
    given = [options.label, options.domain_column, options.group, options.id, *options.ignore]
    left_out = {column_key(name) for name in given if name}
    for table in tables:
        unlabelled = [column.name for column in known.table if column.role != "label"]
        _align_unheaded(table, unlabelled)
        _align_unheaded(table, [column.name for column in wanted])
        if options.id:
            Columns([table]).given(options.id, "id")
        if not known.table:  # the model learned from arrays, so the columns go by position
            others = {*left_out, *LABEL_NAMES, *map(column_key, [*table.indexes, id_column or ""])}
            names = [name for name in table.names if column_key(name) not in others]
            if len(names) != known.shape[0]:
                raise Invalid(
                    f"{table.file} has {len(names):,} columns, but the model takes "
                    f"{known.shape[0]:,} features; leave any others out with `ignore`"
                )
            wanted = wanted or [Column(name=name) for name in names]
            places = dict(zip(names, (column.name for column in wanted), strict=True))
            table.rename([places.get(name, name) for name in table.names])
        elif needed := [c.name for c in wanted if column_key(c.name) in left_out]:
            raise Invalid(f"the model takes the column {listed(needed)}; it cannot be left out")
        missing = [
            c.name for c in wanted if column_key(c.name) not in table.by_key and not c.lacking
        ]
        if missing:
            raise Invalid(
                f"{table.file} lacks the column {listed(missing)}, which the model takes; add it, "
                "with empty cells if there are no values"
            )
    reading.table = wanted
    key = column_key(id_column) if id_column else None
    domain = column_key(options.domain_column or known.domain_column or "")
    if domain in map(column_key, ["", *options.ignore]):
        domain = ""
    blocks = []
    for table, x in zip(tables, matrices(tables, wanted, reading), strict=True):
        block = Block(table.file, table.upload.own_domain, None, x, None, table.rows)
        block.ids, block.domains = _ids(table, key), table.distinct(domain or None)
        blocks.append(block)
    return blocks
