"""Which columns of an upload's tables are the label, the domain, the split and the features."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sweepd.data.blocks import Reading, listed
from sweepd.data.parts import SPLIT_WORDS
from sweepd.data.readers.tables import numbers
from sweepd.data.readers.tables.table import DOMAIN_NAMES, LABEL_NAMES, Table, is_text
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key
from sweepd_spaces.strict import unknown

_ID = re.compile(
    r"(?i:id|index|idx|level_0|uuid|#|no\.|nr\.?|row([ _]?(id|no|num|number))?|.*[ _.-]id|id[ _].*)"
    r"|.*[a-z]I[dD]"
)


class Roles:
    """Columns go by `column_key`, so that their order, case and spacing may differ by file."""

    def __init__(self, tables: Sequence[Table], reading: Reading) -> None:
        self._tables, self._options = tables, reading.options
        self._names: dict[str, str] = {}
        self._columns: dict[str, list[pa.Array]] = {}
        for table in tables:
            for name, cells in zip(table.names, table.cells, strict=True):
                self._names.setdefault(column_key(name), name)
                self._columns.setdefault(column_key(name), []).append(cells)
        self._kinds = {key: set(map(numbers.kind, cells)) for key, cells in self._columns.items()}
        dropped = set(map(column_key, reading.set_aside))
        ignore = [name for name in self._options.ignore if column_key(name) not in dropped]
        self._ignored = {self._given(name, "--ignore") for name in ignore}
        self._kept = {self._given(name, "--keep") for name in self._options.keep}
        self._free = [key for key in self._names if key not in self._ignored | self._kept]

        self.domain = self._claim(self._domain())
        self.split = self._claim(self._split())
        self.label = self._claim(self._label(reading))
        self.features = []
        for key, name in self._names.items():
            if key in (self.domain, self.label):
                continue
            if reason := self._reason_to_set_aside(key):
                reading.set_aside[name] = reason
            else:
                self.features.append(name)
        if not self.features:
            why = "; ".join(f"{n[:60]!r}: {r}" for n, r in list(reading.set_aside.items())[:5])
            raise Invalid(f"{tables[0].file} has no column of numbers to learn from ({why})")
        reading.columns = self.features
        reading.label_column = self._names[self.label] if self.label else None
        reading.domain_column = self._names[self.domain] if self.domain else None

    def _given(self, name: str, option: str) -> str:
        if column_key(name) not in self._names:
            raise Invalid(f"{option}: {unknown('column', name, self._names.values())}")
        return column_key(name)

    def _claim(self, key: str | None) -> str | None:
        if key in self._free:
            self._free.remove(key)
        return key

    def _only(self, keys: Sequence[str], role: str, option: str) -> str | None:
        found = [key for key in self._free if key in keys]
        if len(found) > 1:
            names = listed(self._names[key] for key in found)
            raise Invalid(f"the columns {names} could each be the {role}; name one with {option}")
        return next(iter(found), None)

    def _domain(self) -> str | None:
        if self._options.domain_column:
            return self._given(self._options.domain_column, "--domain-column")
        if all(table.upload.domain for table in self._tables):
            return None
        label = column_key(self._options.label or "")
        return self._only([n for n in DOMAIN_NAMES if n != label], "domain", "--domain-column")

    def _split(self) -> str | None:
        for key in ("split", "set", "subset"):
            if key in self._free and all(map(is_text, self._columns[key])):
                words = {word for cells in self._columns[key] for word in cells.unique().tolist()}
                if {word.lower() for word in words} <= SPLIT_WORDS.keys():
                    return key
        return None

    def _label(self, reading: Reading) -> str:
        if self._options.label:
            return self._given(self._options.label, "--label")
        if key := self._only(LABEL_NAMES, "label", "--label"):
            return key
        if "y" in self._free and "x" not in self._names:
            return "y"
        free = [key for key in self._free if not _ID.fullmatch(self._names[key])]
        text = [key for key in free if "text" in self._kinds[key]]
        # A target has no labels, and a table's labels are usually last.
        lacking = [key for key in free if self._is_lacking(key) and self._kinds[key] != {"empty"}]
        guess = list({*lacking, *(text if text == free[-1:] else [])})
        if len(guess) == 1:
            name = self._names[guess[0]]
            reading.notes.append(f"{name!r} was taken for the label; --label names another.")
            return guess[0]
        likely = listed(self._names[key] for key in dict.fromkeys([*lacking, *text, *free[::-1]]))
        raise Invalid(
            f"{self._tables[0].file} has no column named label, class or target; name the column "
            f"of the labels with --label (there are {likely or 'no others'})"
        )

    def _is_lacking(self, key: str) -> bool:
        return len(self._columns[key]) < len(self._tables) or "empty" in self._kinds[key]

    def _reason_to_set_aside(self, key: str) -> str | None:
        if key in self._kept:
            return None
        if key in self._ignored:
            return "left out with --ignore"
        if key == self.split:
            return "gives each row's split"
        if _ID.fullmatch(self._names[key]):
            return "an id, by its name; --keep makes it a feature"
        if self._kinds[key] == {"empty"}:
            return "empty"
        if key in (*LABEL_NAMES, "domain"):
            return "named like a label or domain; --keep makes it a feature"
        if "numbers" not in self._kinds[key]:
            hint = "" if self.domain else "; --domain-column if it names the domains"
            return f"text, and features must be numbers{hint}"
        if all(map(_counts_rows, self._columns[key])):
            return "an index, since it counts the rows; --keep makes it a feature"
        return None


def _counts_rows(cells: pa.Array) -> bool:
    """Whether it goes up by 1, but for restarts, or is whole and rises all the way."""
    values = numbers.parse(cells[:20], None)
    if (
        len(values) < 5
        or (values != np.rint(values)).any()
        or (values[1:] > values[:-1]).mean() < 0.8
    ):
        return False
    with np.errstate(invalid="ignore"):
        steps = np.diff(numbers.parse(cells, None))
    return bool((steps == 1).mean() >= 0.9 or (len(steps) >= 20 and (steps >= 1).all()))
