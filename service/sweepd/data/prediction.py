"""Reads new files for a model to predict, as the files that it learned from were read."""

import math
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sweepd.data import limits, readers, rows
from sweepd.data.blocks import Block, Reading, are_whole, typed
from sweepd.data.labels import tidy
from sweepd.data.manifest import Manifest
from sweepd.data.parts import ReadOptions, Upload, naming_options
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key, features
from sweepd_trainers.contract import Array
from sweepd_trainers.matrices import CodedRows


class NewRows(NamedTuple):
    rows: Array | CodedRows
    """As `Model.predict` takes them."""
    names: list[str]
    """An image's path in the upload. A row's place from 0, after `FILE:` if there are several."""
    ids: list[int | str | None] | None
    """Where a file has the data set's id column, or the one that the options name."""
    domains: list[str | None] | None
    """Likewise, of its domain column."""


def read_rows(
    uploads: Sequence[Upload],
    manifest: Manifest,
    options: ReadOptions | None = None,
    scratch: Path | None = None,
) -> NewRows:
    """Labels are ignored. Archives are unpacked under `scratch`."""
    with naming_options(), tempfile.TemporaryDirectory(dir=scratch) as folder:
        reading = Reading(options or ReadOptions(), Path(folder), known=manifest)
        blocks = readers.read(uploads, reading)
        shape = rows.common_shape(blocks, reading)
        names = _names(blocks)
        limits.check("the upload", len(names) * math.prod(shape), limits.MAX_VALUES, "values")
        x = np.empty((len(names), *shape), np.uint8 if len(shape) > 1 else np.float32)
        start = 0
        for chunk in (chunk for block in blocks for chunk in rows.chunks(block, shape)):
            x[start : start + len(chunk)] = chunk
            start += len(chunk)
        kinds = {column.kind for column in features(reading.table)} - {"number"}
        arrays = [block.file for block in blocks if block.file_rows is None]
        if arrays and kinds - {"boolean"}:
            raise Invalid(f"{arrays[0]} is an array, but the model takes a table's columns")
    ids = None
    if any(block.ids is not None for block in blocks):
        texts = [text for block in blocks for text in block.id_texts()]
        ids = typed(texts, are_whole(texts))
    return NewRows(CodedRows(x, reading.table) if kinds else x, names, ids, _domains(blocks))


def ids_in(rows: Iterable[Any], id_column: str) -> list[Any] | None:
    """Of rows sent as JSON mappings, if any has the column."""
    key, ids = column_key(id_column), []
    for row in rows:
        if not isinstance(row, dict):
            return None
        value = next((value for name, value in row.items() if column_key(name) == key), None)
        ids.append(value if value is None or type(value) is int else str(value))
    return ids if any(value is not None for value in ids) else None


def _domains(blocks: Sequence[Block]) -> list[str | None] | None:
    if not any(block.domains for block in blocks):
        return None
    found: list[str | None] = []
    for block in blocks:
        if block.domains is None:
            found += [None] * len(block)
            continue
        names = [None if name is None else str(name) for name in map(tidy, block.domains.values)]
        found += [names[code] for code in block.domains.codes.tolist()]
    return found


def _names(blocks: Sequence[Block]) -> list[str]:
    names: list[str] = []
    several = len({block.file for block in blocks}) > 1
    for block in blocks:
        prefix = f"{block.file}:" if several else ""
        if isinstance(block.x, list):
            names += [(image.name != block.file) * prefix + image.name for image in block.x]
            continue
        if sum(other.file == block.file for other in blocks) > 1:
            prefix += f"{block.split or block.domain}:"
        places = range(len(block)) if block.file_rows is None else block.file_rows.tolist()
        names += [f"{prefix}{row}" for row in places]
    return names
