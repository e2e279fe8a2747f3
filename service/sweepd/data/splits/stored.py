"""Splits as a file: a NumPy archive of a JSON header and the row ids, each array once."""

import io
import zipfile
import zlib
from typing import Literal

import numpy as np
from pydantic import BaseModel

from sweepd.data.splits.division import Division, TaskRows
from sweepd_spaces import DataProfile
from sweepd_spaces.declaration import Selection
from sweepd_trainers.contract import Array

_SIDES = ("train", "scored", "test", "target", "source", "folds", "told")


class Facts(BaseModel):
    """What was worked out from the rows, and must not change when the code that did so does."""

    fingerprint: str
    """Of the data set."""
    classes: list[int]
    """Positions among the data set's, in the problem's order."""
    positive: int | None = None
    """A position among `classes`."""
    profile: DataProfile
    key: str
    comparison_key: str


class _Header(BaseModel):
    format: Literal[1] = 1
    facts: Facts
    selection: Selection
    description: str
    sized: bool
    parts: list[list[tuple[str, dict[str, int]]]]
    """Each task's name, and the position of each of its arrays."""


def write(division: Division, facts: Facts) -> bytes:
    arrays: dict[int, tuple[int, Array]] = {}

    def positions(task: TaskRows) -> dict[str, int]:
        sides = {side: rows for side in _SIDES if (rows := getattr(task, side)) is not None}
        return {s: arrays.setdefault(id(rows), (len(arrays), rows))[0] for s, rows in sides.items()}

    header = _Header(
        facts=facts,
        selection=division.selection,
        description=division.description,
        sized=division.sized,
        parts=[[(task.name, positions(task)) for task in part] for part in division.parts],
    )
    file, rows = io.BytesIO(), [array for _, array in arrays.values()]
    np.savez_compressed(
        file,
        header=np.frombuffer(header.model_dump_json().encode(), np.uint8),
        lengths=np.array([len(array) for array in rows]),
        steps=np.diff(np.concatenate(rows), prepend=0).astype(np.int32),
    )
    return file.getvalue()


def read(content: bytes) -> tuple[Division, Facts]:
    """Raises ValueError if the content is damaged."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as file:
            header = _Header.model_validate_json(file["header"].tobytes())
            rows = np.cumsum(file["steps"], dtype=np.int64)
            arrays = np.split(rows, np.cumsum(file["lengths"])[:-1])
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        raise ValueError(f"the stored splits are damaged: {error}") from error

    def task(name: str, sides: dict[str, int]) -> TaskRows:
        train, scored, test, *rest = (arrays[sides[s]] if s in sides else None for s in _SIDES)
        assert train is not None and test is not None
        return TaskRows(name, train, scored, test, *rest)

    parts = [[task(*entry) for entry in part] for part in header.parts]
    return Division(header.selection, parts, header.description, header.sized), header.facts
