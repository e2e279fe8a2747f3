"""A stored data set: a folder of `manifest.json` and arrays with one entry a row."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np

from sweepd.data.manifest import Domain, Manifest, SplitName
from sweepd_trainers.contract import Array

MANIFEST = "manifest.json"
NAMES = "names.json"
IDS = "ids.json"


def read_manifest(folder: Path) -> Manifest:
    return Manifest.model_validate_json((folder / MANIFEST).read_bytes())


class Dataset:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self.domains: dict[str, Domain] = {d.name: d for d in self.manifest.domains}
        self.inputs = self._array("inputs")
        """float32 (rows, features), or uint8 (rows, height, width, 3)."""
        self.labels = np.asarray(self._array("labels"))
        """Positions in `manifest.classes`; -1 for a row with no label."""
        self.groups = np.asarray(self._array("groups"))
        """The position of the first row that has the same inputs."""
        self.file_rows = np.asarray(self._array("file_rows"))
        """Each row's place, from 0, among the rows of the file that it came in."""

    @cached_property
    def names(self) -> list[str | None] | None:
        """The path of each image inside its upload; None if no row came from an image file."""
        file = self.folder / NAMES
        return json.loads(file.read_bytes()) if file.exists() else None

    @cached_property
    def ids(self) -> list[int | str | None] | None:
        """Each row's cell of `manifest.id_column`; None if there is no such column."""
        return json.loads((self.folder / IDS).read_bytes()) if self.manifest.id_column else None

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

    def _array(self, name: str) -> Array:
        return np.load(self.folder / f"{name}.npy", mmap_mode="r", allow_pickle=False)
