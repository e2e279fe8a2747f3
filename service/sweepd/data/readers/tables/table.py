"""A table as named columns."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd.data.blocks import LabelFile, Labels, Reading, listed
from sweepd.data.parts import SPLIT_WORDS, Split, Upload
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key, unique_names
from sweepd_trainers.cells import Mark, is_blank, is_text, of_values, trimmed
from sweepd_trainers.contract import Array

LABEL_NAMES = ("label", "labels", "class", "target", "class label", "class_label")
DOMAIN_NAMES = ("domain", "task")
_UNNAMED = re.compile(r"(unnamed: \d+|__index_level_\d+__)?")
_TOTAL = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)


@dataclass
class Table:
    upload: Upload
    file: str
    """For messages; with the sheet, where a workbook has several."""
    names: list[str]
    cells: list[pa.Array]
    """Numbers or trimmed text, which may be dictionary-encoded."""
    lines: Array
    """Each row's number as an editor or a spreadsheet shows it."""
    unit: str = "line"
    headed: bool = True
    mark: Mark = "."
    sheet: str | None = None
    """Set where each sheet of a workbook is a domain or a split."""
    first_row: int = 0
    """How many rows lie between the names and the samples."""
    categorical: set[str] = field(default_factory=set)
    """The columns that the file itself declares to be categories."""
    indexes: set[str] = field(default_factory=set)
    """The columns that were a data frame's index."""
    unread: dict[str, str] = field(default_factory=dict)
    """The columns that have no cells here, and why."""
    declared_label: str | None = None
    rows: Array = field(init=False)
    """Each row's place from 0 below the names, rows of empty cells counted."""

    @cached_property
    def by_key(self) -> dict[str, int]:
        return {column_key(name): i for i, name in enumerate(self.names)}

    @property
    def own_place(self) -> tuple[str, Split | None]:
        """The domain and split of its rows, unless columns name them."""
        if self.sheet and self.sheet.lower() in SPLIT_WORDS:
            return self.upload.own_domain, SPLIT_WORDS[self.sheet.lower()]
        return self.upload.domain or self.sheet or self.upload.own_domain, self.upload.split

    def column(self, key: str | None, most: int | None = None) -> pa.Array | None:
        return decoded(self.cells[self.by_key[key]][:most]) if key in self.by_key else None

    def distinct(self, key: str | None) -> Labels | None:
        return None if (cells := self.column(key)) is None else distinct(cells)

    def rename(self, names: list[str]) -> None:
        self.names = names
        self.__dict__.pop("by_key", None)

    def place(self, row: int, name: str) -> str:
        return f"{self.file}, {self.unit} {self.lines[row]}, column {name[:60]!r}"

    def tidied(self, reading: Reading) -> "Table":
        """Without empty rows and empty columns that have no name, and with no name twice."""
        rows = np.zeros(len(self.lines), bool)
        names: list[str] = []
        columns = []
        for i, (name, cells) in enumerate(zip(self.names, self.cells, strict=True)):
            if not (unnamed := _UNNAMED.fullmatch(name.lower())) and rows.all():
                filled = rows
            else:
                rows |= (filled := ~is_blank(decoded(cells), [""]))
            if unnamed and not filled.any():
                continue
            if not name and set(names) - self.indexes:
                raise Invalid(f"{self.file}: column {i + 1} has values but no name; give it one")
            names.append(name or f"Unnamed: {i}")
            columns.append(cells)
            self.indexes.update(names[-1:] if unnamed else ())
        if not rows.any():
            raise Invalid(f"{self.file} has no rows below its column names")
        self.rename(unique_names(names))
        if renamed := [new for old, new in zip(names, self.names, strict=True) if old != new]:
            reading.notes.append(f"Repeated column names became {listed(renamed)}.")
        self.lines = self.lines[rows]
        self.rows = np.flatnonzero(rows).astype(np.int32) + self.first_row
        self.cells = columns
        for i in range(0 if rows.all() else len(columns)):
            columns[i] = columns[i].filter(rows)
        self._refuse_totals()
        return self

    def add_labels(self, labels: LabelFile, name: str) -> None:
        if column_key(name) in self.by_key:
            raise Invalid(f"{self.file} has labels of its own, so {labels.file} cannot be used")
        values = labels.values.squeeze()
        cells = of_values((values.argmax(axis=1) if values.ndim == 2 else values).tolist())
        if labels.key:
            key, ids = labels.key
            if (own := self.column(column_key(key))) is None:
                raise Invalid(f"{self.file} lacks the column {key!r}, by which {labels.file} goes")
            cells = trimmed(cells).take(pc.index_in(trimmed(own), of_values(ids))).fill_null("")
            self.indexes.add(self.names[self.by_key[column_key(key)]])
        elif len(cells) != len(self.lines):
            raise Invalid(
                f"{self.file} has {len(self.lines):,} rows but {labels.file} {len(cells):,} labels"
            )
        self.cells.append(cells)
        self.rename([*self.names, name])

    def _refuse_totals(self) -> None:
        for cells in self.cells:
            last = cells[-1].as_py()
            is_total = isinstance(last, str) and _TOTAL.fullmatch(last)
            if is_total and pc.equal(decoded(cells), last).true_count == 1:
                raise Invalid(
                    f"{self.file}, {self.unit} {self.lines[-1]} is a row of totals ({last!r}), not "
                    "a sample; remove it"
                )


def decoded(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def distinct(cells: pa.Array) -> Labels:
    """As text, which spells a float32 as the file did."""
    encoded = (cells if is_text(cells) else trimmed(cells)).dictionary_encode()
    return Labels(encoded.dictionary.tolist(), encoded.indices.to_numpy())
