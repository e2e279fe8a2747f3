"""The columns, values and categories that some files or domains lack."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from sweepd.data.blocks import Labels, Reading, listed
from sweepd.data.readers.tables.columns import Columns, held_pairs
from sweepd.data.readers.tables.features import ColumnMatrix
from sweepd.data.readers.tables.table import Table
from sweepd.errors import Invalid
from sweepd_spaces.schema import Column, features
from sweepd_trainers.cells import is_blank


def check(table: Table, columns: Columns, keys: list[str], kept: set[str]) -> None:
    """A site may lack a column, but one that goes by two names would be lost to both."""
    names = columns.names
    if not (missing := [key for key in keys if key not in table.by_key]):
        return
    if not table.headed or 2 * len(missing) > len(keys):
        raise Invalid(
            f"{table.file} lacks the column {listed(names[key] for key in missing)}, which "
            "other files have; add it, or leave it out of all with `ignore`"
        )
    for other in (t for t in columns.tables if t is not table):
        own = [k for k in keys if k in table.by_key and k not in other.by_key]
        for key in (k for k in missing if k in other.by_key and k not in kept):
            for twin in (k for k in own[:50] if k not in kept):
                alike = SequenceMatcher(None, key, twin).ratio() > 0.7 or key in twin
                if alike or twin in key or other.by_key[key] == table.by_key[twin]:
                    raise Invalid(
                        f"{other.file} has the column {names[key]!r} where {table.file} has "
                        f"{names[twin]!r}; give them one name if they are one, or `keep` one "
                        "if they are two"
                    )


def count_blanks(found: Sequence[ColumnMatrix], places: Sequence[Labels], reading: Reading) -> None:
    """Also notes the domains that lack a column, or share none of its categories with others."""
    columns, lacking = features(reading.table), defaultdict(list)
    names = list(dict.fromkeys(str(name) for place in places for name in place.values))
    for i, column in enumerate(columns):
        blanks = [is_blank(x.columns[i]) for x in found]
        column.blanks = int(sum(map(np.count_nonzero, blanks)))
        if not (column.blanks or column.kind == "category"):
            continue
        held: dict[str, set[int]] = {name: set() for name in names}
        for x, place, blank in zip(found, places, blanks, strict=True):
            codes = x.columns[i].fill_null(0).to_numpy() if column.kind == "category" else blank
            for code, domain in held_pairs(codes[~blank], place.codes[~blank]):
                held[str(place.values[domain])].add(code)
        column.lacking = [name for name in names if not held[name]]
        for name in column.lacking:
            lacking[name].append(column.name)
        if column.kind == "category":
            _note_strangers(column, held, reading)
    for name in list(lacking)[:5]:
        reading.notes.append(f"Domain {name!r} has no value of {listed(lacking[name])}.")


def _note_strangers(column: Column, held: dict[str, set[int]], reading: Reading) -> None:
    for name, own in held.items():
        others = set().union(*(codes for other, codes in held.items() if other != name))
        if own and others and not own & others:
            some = listed((column.categories[code] for code in sorted(own)), 3)
            reading.notes.append(
                f"Domain {name!r} shares no value of {column.name!r} ({some}) with the others; "
                "check that they are spelled alike."
            )
            return
