"""A data set's training and validation rows as files, for a script. Test rows are not written."""

import csv
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import Encoder
from sweepd_trainers.problem import LearningProblem, RowSet, sorted_order

CSV_VALUES = 10**7


def rows_folder(problem: LearningProblem, cache: Path) -> Path:
    """Written once for all the workers of a machine."""
    if not (folder := cache / "rows" / problem.key).exists():
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (draft := Path(scratch) / "draft").mkdir()
            _write(problem, draft)
            with suppress(OSError):  # another worker was first
                draft.rename(folder)
    return folder


def _write(problem: LearningProblem, folder: Path) -> None:
    part, inputs, table = problem.parts[0], problem.inputs, problem.table
    encoder = None
    if inputs.ndim == 2:
        domain = part.train.task if part.source is None else part.source
        encoder = Encoder.fit(inputs, table, part.train.index, domain, part.target)
    order = sorted_order(problem.classes)
    classes, place = [problem.classes[i] for i in order], np.argsort(order)
    target = None if part.target is None else RowSet(part.target, np.zeros_like(part.target))
    for name, rows in {"train": part.train, "val": part.scored, "target": target}.items():
        if rows is not None:
            x = encoder.transform(inputs[rows.index], table) if encoder else inputs[rows.index]
            columns = {"task": rows.task} | ({} if rows.y is None else {"y": place[rows.y]})
            if "y" in columns and rows.y is not None:  # a class that no training row has is -1
                columns["y"][rows.y < 0] = -1
            np.savez(folder / f"{name}.npz", allow_pickle=False, X=x, **columns)
            if encoder and x.size <= CSV_VALUES:
                _write_csv(folder / f"{name}.csv", x, columns)
    (folder / "info.json").write_text(json.dumps({"classes": classes, "tasks": part.tasks}))


def _write_csv(path: Path, x: Array, columns: dict[str, Array]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*(f"x{i}" for i in range(x.shape[1])), *columns])
        writer.writerows([*row, *rest] for row, *rest in zip(x, *columns.values(), strict=True))
