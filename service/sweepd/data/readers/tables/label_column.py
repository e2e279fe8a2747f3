"""Which column has the labels, when no option says."""

import re
from collections.abc import Sequence

import numpy as np

from sweepd.data.blocks import Reading, listed
from sweepd.data.readers.tables.columns import Columns, codes
from sweepd.data.readers.tables.table import LABEL_NAMES
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key
from sweepd_trainers.cells import numbers

_OUTCOME = re.compile(r"\b(outcome|diagnosis|result|response|status|label|class|target|truth)\b")
_FEW_CLASSES = 20


def guess(columns: Columns, free: Sequence[str], reading: Reading) -> str:
    """`free` are the columns that have no other role. Asks where two readings fit."""
    if key := only(columns, [key for key in free if key in LABEL_NAMES], "label", "label"):
        return key
    if "y" in free and "x" not in columns.names:
        return "y"
    declared = {column_key(t.declared_label) for t in columns.tables if t.declared_label}
    filled = [key for key in free if columns.kind(key)]
    words = [key for key in filled if columns.kind(key) in ("category", "boolean")]
    # A target has no labels, and a table's labels are usually last.
    lacking = [key for key in filled if len(columns.tables) > 1 and columns.is_lacking(key)]
    found = [key for key in filled if key in declared]
    if not found:
        found = list(dict.fromkeys([*lacking, *(words if words == filled[-1:] else [])]))
        named = [key for key in filled if _OUTCOME.search(key.replace("_", " "))]
        rivals = [key for key in (*named, *filled[-1:]) if _could_be_classes(columns, key)]
        found = list(dict.fromkeys([*found, *rivals])) if found else []
    if len(found) == 1 and _could_be_classes(columns, found[0]):
        name = columns.names[found[0]]
        reading.notes.append(f"{name!r} was taken for the label; `label` names another.")
        return found[0]
    likely = listed(columns.names[key] for key in dict.fromkeys([*found, *words, *free[::-1]]))
    raise Invalid(
        f"{columns.tables[0].file} has no column named label, class or target; name the column of "
        f"the labels with `label` (there are {likely or 'no others'})"
    )


def only(columns: Columns, found: Sequence[str], role: str, option: str) -> str | None:
    if len(found) > 1:
        names = listed(columns.names[key] for key in found)
        raise Invalid(f"the columns {names} could each be the {role}; name one with `{option}`")
    return next(iter(found), None)


def _could_be_classes(columns: Columns, key: str) -> bool:
    if columns.kind(key) != "number":
        return columns.kind(key) in ("category", "boolean")
    sample = columns.sample(key)
    filled = sample.filter(codes(sample) >= 0)
    values = np.unique(numbers(filled.unique()))
    if len(values) > len(filled) / 2 or (values != np.rint(values)).any():
        return len(values) <= 2
    return len(values) <= _FEW_CLASSES or bool(values[0] <= 1 and np.ptp(values) < len(values))
