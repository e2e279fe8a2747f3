"""What kind of values a column holds, from its cells in every table that has it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sweepd_spaces.schema import Kind
from sweepd_trainers.cells import (
    BLANKS,
    DATE,
    SPACES,
    TRUTH,
    is_blank,
    is_text,
    matches,
    numbers,
    trimmed,
)

_SAMPLE = 2000
_UNIT = r"(\.|[^\d.]\D{0,3})?"  # but not the suffix of a file's name
# Meant as a number, if not always a readable one: 12, 1.234,5, $5, (3), 40 kg.
_MEANT = rf"^[^\pL\d]{{0,3}}\d([\d.,{SPACES}]*\d)?([eE][+-]?\d+)?{_UNIT}$"
_FEW = 12
_LONGEST_NAME = 100


def kind_of(columns: Sequence[pa.Array]) -> Kind | None:
    """None if it has no value at all."""
    if not any(map(is_text, columns)):
        return None if all(_is_empty(cells) for cells in columns) else "number"
    samples = [sample for cells in columns if len(sample := _sample(cells))]
    if not samples:
        return None if all(is_blank(cells, BLANKS).all() for cells in columns) else "category"
    counts = Counter(word.lower() for sample in samples for word in sample.tolist())
    if counts.keys() & TRUTH and counts.keys() <= {*TRUTH, "0", "1", "y", "n", "t", "f"}:
        every = {word.lower() for cells in columns for word in _filled(cells).unique().tolist()}
        if every <= {*TRUTH, "0", "1", "y", "n", "t", "f"}:
            return "boolean"
    if any(matches(sample, DATE) > len(sample) / 2 for sample in samples):
        return "date"
    if any(matches(sample, _MEANT) >= len(sample) / 2 for sample in samples):
        return "category" if _are_grades(counts, samples) else "number"
    unique = len(counts) == counts.total() >= 5 or len(counts) > max(20, 0.8 * counts.total())
    if unique and counts.total() > _SAMPLE / 2:  # a sample overstates how many are different
        cells = pa.concat_arrays([_filled(cells[:100_000]) for cells in columns])
        unique = len(cells.unique()) > len(cells) / 2
    long = np.mean([len(word) for word in counts]) > _LONGEST_NAME
    return "text" if unique or long else "category"


def counts_rows(cells: pa.Array) -> bool:
    """Whether it goes up by 1, but for restarts, or is whole and rises all the way."""
    values = numbers(cells[:20])
    if (
        len(values) < 5
        or (values != np.rint(values)).any()
        or (values[1:] > values[:-1]).mean() < 0.8
    ):
        return False
    with np.errstate(invalid="ignore"):
        steps = np.diff(numbers(cells))
    return bool((steps == 1).mean() >= 0.9 or (len(steps) >= 20 and (steps >= 1).all()))


def count_filled(cells: pa.Array) -> int:
    return int((~is_blank(cells, BLANKS)).sum())


def _is_empty(cells: pa.Array) -> bool:
    return bool(is_blank(cells[:1]).all() and is_blank(cells).all())


def _filled(cells: pa.Array) -> pa.Array:
    return trimmed(cells.filter(~is_blank(cells)))


def _sample(cells: pa.Array) -> pa.Array:
    spread = _filled(cells.take(np.arange(0, len(cells), max(1, len(cells) // _SAMPLE))))
    return spread if len(spread) >= min(20, len(cells)) else _filled(cells)[:_SAMPLE]


def _are_grades(counts: Counter[str], samples: Sequence[pa.Array]) -> bool:
    """Whether a few values such as 0, 1, 2 and 3+ recur, and the odd ones are no slips."""
    words = pa.array(list(counts), pa.large_string())
    unread = np.isnan(numbers(words, ".")) & np.isnan(numbers(words, ","))
    odd = [word for word, is_odd in zip(counts, unread, strict=True) if is_odd]
    recur = bool(odd) and all(counts[word] > 1 and word[0] != "#" for word in odd)
    alike = all(matches(sample, _MEANT) for sample in samples)
    return recur and alike and len(counts) <= min(_FEW, counts.total() / 3)
