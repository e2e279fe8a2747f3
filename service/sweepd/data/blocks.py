"""What every reader gives: the rows of one split of one domain, not yet stored."""

import errno
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from sweepd.data.limits import Allowance
from sweepd.data.manifest import Label, Manifest
from sweepd.data.parts import ReadOptions, Split
from sweepd.errors import Invalid, SweepdError
from sweepd_spaces.schema import Column
from sweepd_trainers.contract import Array

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})?")


@dataclass(frozen=True)
class Labels:
    values: Sequence[Label | None]
    """Each distinct label as the file has it. None and "" are no label."""
    codes: Array
    """Each row's position in `values`."""

    @classmethod
    def of(cls, labels: Iterable[Label | None]) -> Self:
        seen: dict[Label | None, int] = {}
        codes = [seen.setdefault(label, len(seen)) for label in labels]
        return cls(list(seen), np.array(codes, np.int64))

    @classmethod
    def of_array(cls, labels: Array) -> Self:
        values, codes = np.unique(labels, return_inverse=True)
        return cls([None if value != value else value for value in values.tolist()], codes)

    def take(self, rows: Array) -> "Labels":
        used = np.unique(codes := self.codes[rows])
        return Labels([self.values[i] for i in used], np.searchsorted(used, codes).astype(np.int32))


@dataclass(frozen=True)
class ImageFile:
    path: Path
    name: str


@dataclass(frozen=True)
class LabelFile:
    file: str
    values: Array
    key: tuple[str, list[str]] | None = None
    """The name and cells of an id column, where the labels go by id and not by position."""


@dataclass
class Block:
    file: str
    domain: str
    split: Split | None
    x: Any
    """An array, a sparse matrix, a table's `ColumnMatrix`, or a list of `ImageFile`."""
    labels: Labels | None = None
    file_rows: Array | None = None
    """Where the rows are in a file that holds other rows too."""
    transposed: bool | None = False
    """Whether the file had samples in columns; None while that is not known."""
    groups: Labels | None = None
    ids: Any = None
    """A NumPy or Arrow array."""
    id_rows: Array | None = None
    """Where the rows are in `ids`, if it holds those of other blocks too."""
    domains: Labels | None = None
    """Of rows to predict, which stay in the order of their file."""
    folder: str | None = None
    """The one folder of unlabelled images: their class, if another block has such a class."""

    def __len__(self) -> int:
        return len(self.x) if isinstance(self.x, list) else self.x.shape[0]

    @property
    def is_images(self) -> bool:
        return isinstance(self.x, list) or self.x.ndim > 2

    def id_texts(self, start: int = 0, stop: int | None = None) -> list[str]:
        if self.ids is None:
            return [""] * len(range(len(self))[start:stop])
        rows = self.id_rows
        ids = self.ids[start:stop] if rows is None else self.ids.take(rows[start:stop])
        return ["" if value is None else str(value) for value in ids.tolist()]


def are_whole(ids: Iterable[str]) -> bool:
    """Whether as numbers they would be spelled the same, in JavaScript too."""
    return all(map(_WHOLE.fullmatch, ids))


def typed(ids: Iterable[str], whole: bool) -> list[int | str | None]:
    return [(int(text) if whole else text) if text else None for text in ids]


@dataclass
class Reading:
    """What the readers of one upload share, and what they report beside the rows."""

    options: ReadOptions
    scratch: Path
    known: Manifest | None = None
    """When reading rows to predict, the data set that they must match."""
    allowance: Allowance = field(default_factory=Allowance)
    table: list[Column] = field(default_factory=list)
    label_files: dict[Path, LabelFile] = field(default_factory=dict)
    """By the path of the file whose rows they label."""
    label_column: str | None = None
    domain_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    first_index: Any = None
    notes: list[str] = field(default_factory=list)
    applicable: set[str] = field(default_factory=set)
    """The options that some file's reader has heeded."""

    def heed(self, options: str) -> None:
        self.applicable.update(options.split())


def listed(names: Iterable[object], most: int = 8) -> str:
    """Some of `names`, quoted, for a message."""
    shown = [repr(name[:60] if isinstance(name, str) else name) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


@contextmanager
def parsing(path: Path, filename: str, kind: str) -> Iterator[None]:
    """Turns whatever a parser raises on a damaged file into a message that names the file."""
    try:
        yield
    except (SweepdError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and is_disk_full(error):
            raise
        cause = " ".join(str(error).replace(str(path), filename).split())[:200]
        raise Invalid(f"{filename} cannot be read as {kind}: {cause or 'it is damaged'}") from error


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
