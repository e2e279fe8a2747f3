"""The columns of an upload's tables side by side."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sweepd.data.limits import MAX_DOMAINS
from sweepd.data.readers.tables import kinds
from sweepd.data.readers.tables.table import Table
from sweepd.errors import Invalid
from sweepd_spaces.schema import Kind, column_key
from sweepd_spaces.strict import unknown
from sweepd_trainers.cells import BLANKS, is_blank, trimmed
from sweepd_trainers.contract import Array

SAMPLE_ROWS = 100_000
"""A role is guessed from so many of each table's first rows."""


class Columns:
    """They go by `column_key`, so that their order, case and spacing may differ by file."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.names: dict[str, str] = {}
        for table in tables:
            for key, i in table.by_key.items():
                self.names.setdefault(key, table.names[i])
        self.unread = {name: why for table in tables for name, why in table.unread.items()}
        self.indexes = {column_key(name) for table in tables for name in table.indexes}
        self.categorical = {column_key(name) for table in tables for name in table.categorical}
        self._kinds: dict[str, Kind | None] = {}

    def given(self, name: str, option: str) -> str:
        if column_key(name) not in self.names:
            raise Invalid(f"`{option}`: {unknown('column', name, self.names.values())}")
        return column_key(name)

    def cells(self, key: str, most: int | None = None) -> list[pa.Array]:
        return [cells for table in self.tables if (cells := table.column(key, most)) is not None]

    def is_lacking(self, key: str) -> bool:
        """Whether some table has no value of it."""
        found = self.cells(key)
        return len(found) < len(self.tables) or any(kinds.kind_of([c]) is None for c in found)

    def sample(self, key: str) -> pa.Array:
        """The first rows of every table as text, blank where a table lacks the column."""
        pieces = []
        for table in self.tables:
            cells = table.column(key, SAMPLE_ROWS)
            blanks = min(len(table.lines), SAMPLE_ROWS)
            pieces.append(trimmed(pa.nulls(blanks) if cells is None else cells))
        return pa.concat_arrays(pieces)

    def kind(self, key: str) -> Kind | None:
        if key not in self._kinds:
            found = kinds.kind_of(self.cells(key))
            declared = found in ("number", "text") and key in self.categorical
            self._kinds[key] = "category" if declared else found
        return self._kinds[key]


def codes(cells: pa.Array) -> Array:
    """Equal for equal cells, from 0; -1 for a blank."""
    return np.where(is_blank(cells, BLANKS), -1, cells.dictionary_encode().indices.to_numpy())


def held_pairs(values: Array, domains: Array) -> list[tuple[int, int]]:
    """Each code of a value with each code of a domain that has it."""
    pairs = np.unique(values.astype(np.int32) * MAX_DOMAINS + domains)
    return [divmod(pair, MAX_DOMAINS) for pair in pairs.tolist()]
