"""Files that state their columns' names and types: Parquet, JSON records and ARFF."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd.data import limits
from sweepd.data.blocks import Reading, parsing
from sweepd.data.parts import Upload
from sweepd.data.readers.tables.table import Table
from sweepd.errors import Invalid
from sweepd_trainers.cells import of_values, plain

_ARFF_DATE = re.compile(r"""(?im)^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*$""")


def read_parquet(upload: Upload, reading: Reading) -> Iterator[Table]:
    import pyarrow.parquet as pq

    file = upload.filename
    with parsing(upload.path, file, "Parquet"), pa.OSFile(str(upload.path)) as source:
        metadata = pq.read_metadata(source)
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
        table = _empty(upload, metadata.num_rows, metadata.num_columns, "row", reading)
        limits.check(
            file, sum(g.total_byte_size for g in groups), limits.MAX_PARQUET_BYTES, "bytes unpacked"
        )
        schema = metadata.schema.to_arrow_schema()
        if any(field.type.num_fields for field in schema):
            values = sum(g.column(i).num_values for g in groups for i in range(g.num_columns))
            limits.check(file, values, limits.MAX_VALUES, "values")
        paths = [metadata.schema.column(i).path for i in range(metadata.num_columns)]
        whole = pq.ParquetFile(source, read_dictionary=paths).read().flatten()
        size = sum(map(_text_bytes, whole.columns))
        limits.check(file, size, limits.MAX_TEXT_BYTES, "text bytes")
        for name, column in zip(whole.column_names, whole.columns, strict=True):
            _add(table, " ".join(name.split()), column.combine_chunks(), reading)
        pandas = schema.pandas_metadata or {}
        table.indexes = {name for name in pandas.get("index_columns", []) if isinstance(name, str)}
        described = pandas.get("columns", [])
        table.categorical = {c["name"] for c in described if c["pandas_type"] == "categorical"}
    yield table


def read_json(upload: Upload, reading: Reading) -> Iterator[Table]:
    """An object on each line, or one list of objects."""
    text, file = _text(upload, reading), upload.filename
    is_list = text.lstrip().startswith("[") and text.lstrip("[ \t\n").startswith("{")
    records: dict[int, Any] = {}
    with parsing(upload.path, file, "JSON"):
        for number, line in enumerate([text] if is_list else text.split("\n"), 1):
            try:
                records.update({number: json.loads(line)} if line.strip() else {})
            except json.JSONDecodeError as error:
                raise Invalid(
                    f"{file}, line {number + error.lineno - 1} is not JSON ({error.msg}); give "
                    "each sample as an object, on a line of its own or all in one list"
                ) from error
        records = dict(enumerate(records[1], 1)) if is_list else records
        unit = "record" if is_list else "line"
        if odd := [number for number, record in records.items() if not isinstance(record, dict)]:
            raise Invalid(f"{file}, {unit} {odd[0]} is not an object of column names and values")
        names = dict.fromkeys(name for record in records.values() for name in record)
        table = _empty(upload, len(records), len(names), unit, reading)
        table.lines = np.array(list(records), np.int32)
        for name in names:
            values = [record.get(name) for record in records.values()]
            cells = None
            with suppress(pa.ArrowException, OverflowError):
                cells = pa.array(values)
            _add(table, name, of_values(values) if cells is None else cells, reading)
    yield table


def read_arff(upload: Upload, reading: Reading) -> Iterator[Table]:
    import arff

    text = _ARFF_DATE.sub(r"\1string", _text(upload, reading))  # the parser knows no dates
    with parsing(upload.path, upload.filename, "ARFF"):
        content = arff.loads(text, return_type=arff.DENSE_GEN)
        attributes = content["attributes"]
        table = _empty(upload, text.count("\n"), len(attributes), "sample", reading)
        rows = list(content["data"])
        table.lines = table.lines[: len(rows)]
        for i, (name, _) in enumerate(attributes):
            _add(table, name, of_values([row[i] for row in rows]), reading)
    table.categorical = {name for name, kind in attributes if isinstance(kind, list)}
    table.declared_label = next((n for n in table.names[-1:] if n in table.categorical), None)
    yield table


def _text(upload: Upload, reading: Reading) -> str:
    reading.heed("encoding")
    file, encoding = upload.filename, reading.options.encoding
    limits.check(file, upload.path.stat().st_size, limits.MAX_RECORD_BYTES, "bytes")
    try:
        return upload.path.read_text(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise Invalid(f"{file} is not {encoding} text; give its `encoding`") from error


def _empty(upload: Upload, rows: int, columns: int, unit: str, reading: Reading) -> Table:
    limits.check(upload.filename, columns, limits.MAX_TABLE_COLUMNS, "columns")
    reading.allowance.spend(upload.filename, (rows, columns))
    reading.heed("decimal")
    lines, mark = np.arange(1, rows + 1, dtype=np.int32), reading.options.decimal
    return Table(upload, upload.filename, [], [], lines, unit, mark=mark or ".")


def _add(table: Table, name: str, cells: pa.Array, reading: Reading) -> None:
    """A struct gives a column for each field, and lists of one length one for each place."""
    kind, before = cells.type, len(table.names)
    if pa.types.is_struct(kind):
        for field, inner in zip(kind, cells.flatten(), strict=True):
            _add(table, f"{name}.{field.name}", inner, reading)
    elif kind.num_fields and not pa.types.is_map(kind) and _is_vectors(cells):
        values = cells.flatten()
        width = len(values) // len(cells)
        limits.check(table.file, before + width, limits.MAX_TABLE_COLUMNS, "columns")
        reading.allowance.spend(table.file, (len(cells), width))
        for i in range(width):
            _add(table, f"{name}.{i}", values.take(np.arange(i, len(values), width)), reading)
    elif kind.num_fields or "binary" in str(kind):
        table.unread[name] = "holds bytes or uneven lists, and a feature is one value a cell"
    else:
        table.names.append(name)
        table.cells.append(plain(cells))


def _is_vectors(cells: pa.Array) -> bool:
    inner = cells.type.value_type
    numeric = pa.types.is_integer(inner) or pa.types.is_floating(inner)
    return numeric and not cells.null_count and len(cells.value_lengths().unique()) == 1


def _text_bytes(column: pa.ChunkedArray) -> int:
    """The size of a text column once every repeat is written out."""
    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for chunk in column.chunks
        if pa.types.is_dictionary(chunk.type) and "string" in str(chunk.type.value_type)
    )
