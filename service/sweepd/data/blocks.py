"""What every reader gives: the rows of one split of one domain, not yet stored."""

import errno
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
from sweepd_trainers.contract import Array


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
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Labels([self.values[i] for i in used], codes)


@dataclass(frozen=True)
class ImageFile:
    path: Path
    name: str


@dataclass
class Block:
    file: str
    domain: str
    split: Split | None
    x: Any
    """A dense or sparse matrix, an array of images, or a list of `ImageFile`."""
    labels: Labels | None = None
    file_rows: Array | None = None
    """Where the rows are in a file that holds other rows too."""
    transposed: bool | None = False
    """Whether the file had samples in columns; None while that is not known."""

    folder: str | None = None
    """The one folder of unlabelled images: their class, if another block has such a class."""

    def __len__(self) -> int:
        return len(self.x) if isinstance(self.x, list) else self.x.shape[0]

    @property
    def is_images(self) -> bool:
        return isinstance(self.x, list) or self.x.ndim > 2


@dataclass
class Reading:
    """What the readers of one upload share, and what they report beside the rows."""

    options: ReadOptions
    scratch: Path
    known: Manifest | None = None
    """When reading rows to predict, the data set that they must match."""
    allowance: Allowance = field(default_factory=Allowance)
    columns: list[str] | None = None
    label_column: str | None = None
    domain_column: str | None = None
    set_aside: dict[str, str] = field(default_factory=dict)
    first_index: Any = None
    notes: list[str] = field(default_factory=list)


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
