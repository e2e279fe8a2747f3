"""Holds a text file's columns in less memory than the file takes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd.data.readers.tables.table import decoded
from sweepd_trainers.cells import BLANKS, Mark, is_blank, matches, numbers, trimmed
from sweepd_trainers.contract import Array

RUN_BYTES = 2**25
_WHOLE_TYPES = (np.int8, np.int16, np.int32, np.int64)


def runs(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.Array]]:
    """The trimmed columns of several batches at a time, since each costs a call for each column."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        if (size := size + batch.get_total_buffer_size()) > RUN_BYTES:
            yield _columns(held)
            size = 0
    if held:
        yield _columns(held)


def _columns(held: list[pa.RecordBatch]) -> list[pa.Array]:
    table = pa.Table.from_batches(held)
    held.clear()
    return [trimmed(column.combine_chunks()) for column in table.columns]


class CompactColumn:
    """Numbers for as long as every cell is one or blank, and otherwise text."""

    def __init__(self, mark: Mark, as_text: bool) -> None:
        self._mark, self._as_text = mark, as_text
        self._chunks: list[pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        found = None if self._as_text else _as_numbers(cells, self._mark)
        if found is None and not self._as_text:
            self._as_text = True
            self._chunks = [_as_text(self._spelled(chunk)) for chunk in self._chunks]
        self._chunks.append(_as_text(cells) if found is None else found)

    def finish(self) -> pa.Array:
        chunks, self._chunks = self._chunks, []
        if len(chunks) == 1:
            return chunks[0]
        types = [chunk.type for chunk in chunks]
        if all(map(pa.types.is_dictionary, types)):
            wide = pa.dictionary(pa.int32(), pa.large_string())
            return _narrow_indices(
                pa.chunked_array([c.cast(wide) for c in chunks]).combine_chunks()
            )
        if self._as_text:
            return pa.concat_arrays([decoded(chunk) for chunk in chunks])
        widest = pa.float32() if pa.float32() in types else max(types, key=lambda t: t.bit_width)
        return pa.concat_arrays([chunk.cast(widest, safe=False) for chunk in chunks])

    def _spelled(self, chunk: pa.Array) -> pa.Array:
        return pc.replace_substring(trimmed(chunk), ".", self._mark or ".")


def narrowed(values: Array) -> pa.Array:
    """In the smallest type that holds whole numbers, or else as float32. NaN becomes null."""
    blank = np.isnan(values)
    filled = np.where(blank, 0, values)
    largest, kind = np.abs(filled).max(initial=0), np.float32
    if largest < 2**53 and (filled == np.rint(filled)).all():
        kind = _narrowest(largest)
    # Copied, so that Arrow's allocator alone holds the table and can give it back.
    return pa.concat_arrays([pa.array(filled.astype(kind), mask=blank if blank.any() else None)])


def _as_numbers(cells: pa.Array, mark: Mark) -> pa.Array | None:
    for some in (cells[:20], cells)[len(cells) < 1000 :]:
        values = numbers(some, mark)
        good = np.abs(values) <= np.finfo(np.float32).max
        if not (good.all() or (good | is_blank(some, BLANKS)).all()):
            return None
    found = narrowed(values)
    # 007 and a card's number may be names, which must come back as they were spelled.
    if pa.types.is_integer(found.type):
        longer = cells.filter(pc.greater(pc.binary_length(cells), 1))
        return None if matches(longer, r"^0\d") else found
    return None if np.nanmax(np.abs(values)) >= 2**53 else found


def _as_text(cells: pa.Array) -> pa.Array:
    head = cells[:1000]
    if len(cells) < 1000 or len(pc.unique(head)) > len(head) / 2:
        return cells
    return _narrow_indices(cells.dictionary_encode())


def _narrow_indices(cells: pa.DictionaryArray) -> pa.Array:
    kind = pa.from_numpy_dtype(_narrowest(len(cells.dictionary)))
    return pa.DictionaryArray.from_arrays(cells.indices.cast(kind), cells.dictionary)


def _narrowest(largest: float) -> Any:
    return next(kind for kind in _WHOLE_TYPES if largest <= np.iinfo(kind).max)
