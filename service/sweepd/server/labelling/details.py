"""A stored row as a person would recognise it."""

import base64
import io

import numpy as np

from sweepd.data.dataset import Dataset
from sweepd.views.labels import RowDetails
from sweepd_spaces.schema import Column, features
from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import EPOCH
from sweepd_trainers.problem import Label

MOST_VALUES = 200


def details(dataset: Dataset, position: int) -> RowDetails:
    row = np.asarray(dataset.inputs[np.array([position])])[0]
    return RowDetails(
        id=dataset.ids[position] if dataset.ids else None,
        file=dataset.names[position] if dataset.names else None,
        values=_values(dataset, row) if row.ndim == 1 else {},
        image=_image(row) if row.ndim > 1 else None,
    )


def _values(dataset: Dataset, row: Array) -> dict[str, Label | None]:
    manifest, columns = dataset.manifest, features(dataset.manifest.table)
    shown = range(len(row)) if len(row) <= MOST_VALUES else np.flatnonzero(row)[:MOST_VALUES]
    first = manifest.first_index or 0
    named = {i: columns[i] if columns else Column(name=f"x{first + i}") for i in shown}
    return {column.name: _value(column, row[i]) for i, column in named.items()}


def _value(column: Column, stored: np.float32) -> Label | None:
    if np.isnan(stored):
        return None
    if column.kind == "category":
        return column.categories[int(stored)]
    if column.kind == "boolean":
        return bool(stored)
    if column.kind == "date":  # float32 days hold a time to about the minute
        minute = EPOCH + np.timedelta64(round(float(stored) * 1440), "m")
        return str(minute).replace("T", " ").removesuffix(" 00:00")
    number = float(str(stored))  # float32's 0.1 is not to be written 0.10000000149011612
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


def _image(pixels: Array) -> str:
    from PIL import Image

    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
