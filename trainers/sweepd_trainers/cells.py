"""A column's cells as values, in one way for files, data frames and JSON.

Cells are an Arrow array of numbers, or of trimmed text in which an empty cell is "".
"""

import re
import unicodedata
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sweepd_spaces.schema import Column, DateOrder
from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import EPOCH, category_key

Mark = Literal[".", ","] | None

BLANKS = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null")
MISSING = (*BLANKS, "none", "-", "–", "—", ".")
"""Among numbers or dates. Among names, these last may be categories."""
SPACES = r" '’\x{a0}\x{202f}\x{2009}"
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"([ t]\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?( ?(z|utc|[+-]\d\d(:?\d\d)?))?)?"
DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d\d(\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_TIME}$"
)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.]")


class BadCell(ValueError):
    """`option` names the reading option that may settle it."""

    def __init__(self, row: int, fault: str, option: str = "kind") -> None:
        super().__init__(fault)
        self.row, self.option = row, option


def is_text(cells: pa.Array) -> bool:
    return pa.types.is_large_string(cells.type)


def trimmed(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
        with suppress(pa.ArrowInvalid):  # whole numbers without an exponent, as ids are written
            cells = cells.cast(pa.int64())
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string())).fill_null("")


def plain(cells: pa.Array) -> pa.Array:
    """Any Arrow column as cells."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    is_number = pa.types.is_integer(cells.type) or cells.type in (pa.float32(), pa.float64())
    if cells.type == pa.float16():
        return cells.cast(pa.float32())
    return cells if is_number else trimmed(cells)


def of_values(values: Any) -> pa.Array:
    """Python's or pandas' values as cells."""
    with suppress(pa.ArrowException, OverflowError):
        found = pa.array(values, from_pandas=True)
        return plain(found.combine_chunks() if isinstance(found, pa.ChunkedArray) else found)
    text = [
        "" if value is None else str(value).encode(errors="replace").decode() for value in values
    ]
    return trimmed(pa.array(text, pa.large_string()))


def is_blank(cells: pa.Array, words: Sequence[str] = MISSING) -> Array:
    if is_text(cells):
        blank = pc.is_in(pc.utf8_lower(cells), pa.array(words, pa.large_string()))
    else:
        blank = cells.is_null(nan_is_null=True)
    return blank.to_numpy(zero_copy_only=False)


def matches(cells: pa.Array, pattern: str) -> int:
    return pc.match_substring_regex(cells, pattern).true_count


def number_pattern(mark: Mark) -> str:
    thousands = SPACES + {".": ",", ",": ".", None: ""}[mark]
    whole, point = rf"(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)", f"[{mark or '.'}]"
    return rf"^[+−-]?({whole}({point}\d*)?|{point}\d+)([eE][+-]?\d+)?$"


def numbers(cells: pa.Array, mark: Mark = None) -> Array:
    """NaN where a cell is no number."""
    if not is_text(cells):
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    if mark != "," or not pc.match_substring(cells, ".").true_count:
        pointed = pc.replace_substring(cells, ",", ".") if mark == "," else cells
        # A cast that fails is slow, so the first cells go ahead.
        with suppress(pa.ArrowInvalid):
            pointed[:100].cast(pa.float64())
            return pointed.cast(pa.float64()).to_numpy()
        with suppress(pa.ArrowInvalid):
            filled = pc.if_else(is_blank(cells), None, pointed)
            filled[:100].cast(pa.float64())
            return filled.cast(pa.float64()).to_numpy(zero_copy_only=False)
    cells = pc.if_else(pc.match_substring_regex(cells, number_pattern(mark)), cells, None)
    cells = pc.replace_substring_regex(cells, f"[+{SPACES}{'.' if mark == ',' else ','}]", "")
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)


def truths(cells: pa.Array) -> Array:
    """1 and 0; NaN where a cell is neither true nor false."""
    words = TRUTH | {"1": 1.0, "0": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
    return _by_distinct(cells, lambda text: [words.get(category_key(t).lower()) for t in text])


def days(cells: pa.Array, order: DateOrder | None) -> Array:
    """Since `EPOCH`; NaN where a cell is no date."""
    import pandas as pd

    def parse(distinct: list[str]) -> Array:
        text = pd.Series(distinct, dtype=object)
        times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        found = since_epoch(times)
        rest = np.isnan(found) & text.map(re.compile(DATE).match).notna().to_numpy()
        with warnings.catch_warnings(action="ignore"):
            first = order == "day-first"
            times = pd.to_datetime(text[rest], "coerce", first, utc=True, format="mixed")
        found[rest] = since_epoch(times)
        return found

    def since_epoch(times: Any) -> Array:
        return (times.dt.tz_localize(None).to_numpy("M8[ms]") - EPOCH) / np.timedelta64(1, "D")

    return _by_distinct(cells, parse)


def date_orders(cells: pa.Array) -> set[DateOrder] | None:
    """The orders under which every date can be read; None where the order makes no difference."""
    found = filter(None, map(_DAY_AND_MONTH.match, trimmed(cells).unique().tolist()))
    forms = {(int(match[1]), match[2], int(match[3])) for match in found}
    if all(first == second for first, _, second in forms):
        return None
    orders: set[DateOrder] = set()
    if all(second <= 12 for _, _, second in forms):
        orders.add("day-first")
    # Nobody who puts the month first parts it with a point.
    if all(first <= 12 and (mark != "." or not orders) for first, mark, _ in forms):
        orders.add("month-first")
    return orders


def categories(cells: pa.Array, names: dict[str, tuple[int, str]]) -> Array:
    """Each cell's position in `names`, which gains any new key with its position and spelling."""

    def position(text: str) -> float:
        if text.lower() in BLANKS:
            return np.nan
        spelling = " ".join(unicodedata.normalize("NFC", text).split())
        return names.setdefault(category_key(text), (len(names), spelling))[0]

    return _by_distinct(cells, lambda distinct: [*map(position, distinct)])


def values(cells: pa.Array, column: Column, mark: Mark = None) -> Array:
    """A column of numbers, booleans or dates, with NaN for a blank. Raises `BadCell`."""
    if column.kind == "date":
        orders = {column.dates} if column.dates else date_orders(cells) or set()
        if len(orders) == 2:
            row = next(i for i in range(len(cells)) if date_orders(cells[i : i + 1]))
            fault = f"is {cells[row].as_py()!r}, which may have its day or its month first"
            raise BadCell(row, fault, "dates")
        found, wanted = days(cells, next(iter(orders), None)), "a date"
    elif column.kind == "boolean":
        found, wanted = truths(cells), "true or false"
    else:
        found, wanted = numbers(cells, mark), "a number"
    good = np.abs(found) <= np.finfo(np.float32).max
    if good.all() or (good := good | is_blank(cells)).all():
        return found
    if column.kind == "number" and is_text(cells):  # as a boolean column is, beside 0 and 1
        words = pc.is_in(pc.utf8_lower(cells), pa.array(["true", "false"], pa.large_string()))
        if (good | words.to_numpy(zero_copy_only=False)).all():
            return np.where(good, found, truths(cells))
    row, count = int(good.argmin()), int((~good).sum())
    cell, option = str(cells[row].as_py())[:60], "kind"
    fault = f"is {cell!r}, which is not {wanted}"
    if not np.isnan(found[row]):
        fault = f"is {cell}, which is not a finite number of at most 3e38"
    elif column.kind == "number" and any(
        matches(cells[row : row + 1], number_pattern(other)) for other in (".", ",")
    ):
        fault, option = f"is {cell!r}, but the decimal mark is {mark or 'unclear'!r}", "decimal"
    others = f" (one of {count:,} such cells in the column)" if count > 1 else ""
    raise BadCell(row, fault + others, option)


def coded(cells: pa.Array, column: Column, mark: Mark = None) -> tuple[Array, Column]:
    """A feature's values, and its column with the categories that these cells have."""
    if column.kind != "category":
        return values(cells, column, mark), column
    names: dict[str, tuple[int, str]] = {}
    codes = categories(cells, names)
    return codes, column.model_copy(update={"categories": [name for _, name in names.values()]})


def _by_distinct(cells: pa.Array, convert: Callable[[list[str]], Any]) -> Array:
    encoded = trimmed(cells).dictionary_encode()
    return np.array(convert(encoded.dictionary.tolist()), np.float64)[encoded.indices.to_numpy()]
