"""The most that one data set may hold. Each is checked before the memory is spent."""

import math
from collections.abc import Sequence

from sweepd.errors import TooLarge
from sweepd_trainers.inputs import MAX_PIXELS

__all__ = ["MAX_PIXELS"]

GIB = 2**30

MAX_DOMAINS = 100
MAX_CLASSES = 2_000
MAX_FEATURES = 1_000_000
MAX_ROWS = 10_000_000
MAX_PAIRED_ROWS = 20_000_000
"""The target rows of all the pairs under `pairs: all`."""
MAX_VALUES = 1_000_000_000
"""Rows times features, zeros included, of all the arrays and tables in one upload."""
MAX_ARRAY_BYTES = 8 * GIB
MAX_STORED_BYTES = 64 * GIB
MAX_TABLE_COLUMNS = 100_000
MAX_TEXT_BYTES = 2 * GIB
"""Of one CSV or svmlight file."""
MAX_RECORD_BYTES = GIB // 4
"""Of one JSON or ARFF file, whose every cell becomes a Python object."""
MAX_WORKBOOK_BYTES = GIB
"""Of one workbook, unpacked."""
MAX_WORKBOOK_CELLS = 20_000_000
MAX_PARQUET_BYTES = 8 * GIB
"""Of one Parquet file, unpacked."""
MAX_ARCHIVE_MEMBERS = 500_000
MAX_ARCHIVE_INDEX_BYTES = 2**26
MAX_ARCHIVE_PATH = 1_000
MAX_ARCHIVE_BYTES = 32 * GIB
MAX_EXPANSION = 200
"""How many times its own size an archive may unpack to, once past `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = GIB // 4


def check(where: str, amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLarge(f"{where} has {amount:,} {what}; the limit is {limit:,}")


class Allowance:
    """Counts the values that one upload brings into memory, and the bytes that it unpacks."""

    def __init__(self) -> None:
        self.spent = 0
        self.unpacked = 0
        self._packed = 0

    def room_to_unpack(self, packed: int) -> int:
        """The bytes that one more archive, of `packed` bytes, may unpack to."""
        self._packed += packed
        most = min(MAX_ARCHIVE_BYTES, max(FREE_EXPANSION_BYTES, MAX_EXPANSION * self._packed))
        return most - self.unpacked

    def spend(self, where: str, shape: Sequence[int]) -> None:
        check(where, max(shape, default=0), MAX_ROWS, "rows or columns")
        self.spent += math.prod(int(side) for side in shape)
        if self.spent > MAX_VALUES:
            size = " × ".join(f"{side:,}" for side in shape)
            raise TooLarge(
                f"{where} is {size}, which takes the upload past the limit of {MAX_VALUES:,} "
                "values, zeros included; keep fewer rows or features"
            )
