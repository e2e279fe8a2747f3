"""A stored data set: a folder of `manifest.json` and arrays with one entry a row.

manifest.json   The upload's reply. Format 1, which had only complete numbers, opens as it is.
inputs.npy      uint8 images (rows, height, width, 3), or float32 features: NaN for a blank,
                a category's position, or days since 2020.
data.npy, indices.npy, indptr.npy     In its place, sparse features as CSR.
labels.npy      Positions in the manifest's `classes`; -1 for no label.
groups.npy      The position of the first row that is identical, or of the same group.
file_rows.npy, ids.json, names.json   Each row's place in its file, id, and image's path.
"""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any, cast

import numpy as np

from sweepd.data.manifest import Domain, Manifest, SplitName
from sweepd.errors import Conflict
from sweepd_trainers.contract import Array
from sweepd_trainers.matrices import SparseRows

MANIFEST = "manifest.json"
NAMES = "names.json"
IDS = "ids.json"


class Damaged(Conflict):
    def __init__(self, name: str, file: str) -> None:
        self.name, self.reason = name, f"its {file} is missing or cannot be read"
        fix = "delete it and add it again"
        super().__init__(f"the data set {name!r} is damaged: {self.reason}; {fix}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Conflict, self.args


def read_manifest(folder: Path) -> Manifest:
    with _reading(folder.name, MANIFEST):
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())


class Dataset:
    """Opening one maps its arrays, reads none of them, and raises `Damaged` if any is not whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = manifest = read_manifest(folder)
        self.domains: dict[str, Domain] = {d.name: d for d in manifest.domains}
        self.inputs = self._sparse() if manifest.sparse else self._array("inputs", *manifest.shape)
        """float32 (rows, features), or uint8 (rows, height, width, 3).

        A blank is NaN and a category is a position, so trainers get them through an `Encoder`.
        """
        self.labels = np.asarray(self._array("labels"))
        """Positions in `manifest.classes`; -1 for a row with no label."""
        self.groups = np.asarray(self._array("groups"))
        """The position of the first row with the same inputs or of the same group."""
        self.file_rows = np.asarray(self._array("file_rows"))
        """Each row's place, from 0, among the rows of the file that it came in."""
        if manifest.id_column:
            self._check_list(IDS)
        if (folder / NAMES).exists():
            self._check_list(NAMES)

    @cached_property
    def names(self) -> list[str | None] | None:
        """The path of each image inside its upload; None if no row came from an image file."""
        return self._list(NAMES) if (self.folder / NAMES).exists() else None

    @cached_property
    def ids(self) -> list[int | str | None] | None:
        """Each row's cell of `manifest.id_column`; None if there is no such column."""
        return self._list(IDS) if self.manifest.id_column else None

    def rows(self, domain: str, *splits: SplitName) -> Array:
        """The ascending positions of a domain's rows: all of them, or those in `splits`."""
        ranges = [
            np.arange(segment.start, segment.start + segment.rows)
            for split, segment in self.domains[domain].splits.items()
            if split in splits or not splits
        ]
        return np.concatenate([np.arange(0), *ranges])

    def labelled(self, rows: Array) -> Array:
        return rows[self.labels[rows] >= 0]

    def _array(self, stem: str, *row: int, count: int | None = None) -> Array:
        with _reading(self.manifest.name, f"{stem}.npy"):
            array = np.lib.format.open_memmap(self.folder / f"{stem}.npy", mode="r")
            if array.shape != (self.manifest.rows if count is None else count, *row):
                raise ValueError(array.shape)
            return array

    def _sparse(self) -> Array:
        indptr = np.asarray(self._array("indptr", count=self.manifest.rows + 1))
        data, indices = (np.asarray(self._array(s, count=indptr[-1])) for s in ("data", "indices"))
        return cast(Array, SparseRows(data, indices, indptr, self.manifest.shape[0]))

    def _list(self, file: str) -> list[Any]:
        with _reading(self.manifest.name, file):
            return json.loads((self.folder / file).read_bytes())

    def _check_list(self, file: str) -> None:
        with _reading(self.manifest.name, file), (self.folder / file).open("rb") as stream:
            stream.seek(-1, os.SEEK_END)
            if stream.read() != b"]":
                raise ValueError("it is cut short")


@contextmanager
def _reading(name: str, file: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, SyntaxError, TokenError) as error:
        if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise  # the machine's trouble, for which nobody should delete their data
        raise Damaged(name, file) from error
