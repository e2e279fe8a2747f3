"""Parquet files."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sweepd.data import limits
from sweepd.data.blocks import Reading, parsing
from sweepd.data.parts import Upload
from sweepd.data.readers.tables.table import (
    DOMAIN_NAMES,
    LABEL_NAMES,
    Table,
    column_names,
    trimmed,
)


def read(upload: Upload, reading: Reading) -> Iterator[Table]:
    file = upload.filename
    with parsing(upload.path, file, "Parquet"), pa.OSFile(str(upload.path)) as source:
        metadata = pq.read_metadata(source)
        limits.check(file, metadata.num_rows, limits.MAX_ROWS, "rows")
        limits.check(file, metadata.num_columns, limits.MAX_TABLE_COLUMNS, "columns")
        reading.allowance.spend(file, (metadata.num_rows, metadata.num_columns))
        size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
        limits.check(file, size, limits.MAX_PARQUET_BYTES, "bytes unpacked")
        names = _plain_columns(metadata.schema.to_arrow_schema(), reading)
        table = pq.ParquetFile(source, read_dictionary=names).read(names)
        limits.check(
            file, sum(map(_text_bytes, table.columns)), limits.MAX_TEXT_BYTES, "text bytes"
        )
        cells = [_cells(column) for column in table.columns]
    names = column_names(table.column_names, len(cells), headed=True)
    yield Table(upload, file, names, cells, np.arange(len(table)) + 1, "row")


def _plain_columns(schema: pa.Schema, reading: Reading) -> list[str]:
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    options = reading.options
    wanted = [options.label, options.domain_column, *options.keep, *LABEL_NAMES, *DOMAIN_NAMES]
    names = []
    for field in schema:
        if field.name in index and field.name not in wanted:
            reading.set_aside[field.name] = "the data frame's index"
        elif field.type.num_fields or "binary" in str(field.type):
            reading.set_aside[field.name] = f"holds {field.type}; a feature is one number a cell"
        else:
            names.append(field.name)
    return names


def _text_bytes(column: pa.ChunkedArray) -> int:
    """The size of a text column once every repeat is written out."""
    return sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        for chunk in column.chunks
        if pa.types.is_dictionary(chunk.type) and "string" in str(chunk.type.value_type)
    )


def _cells(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.combine_chunks()
    return trimmed(column).combine_chunks()
