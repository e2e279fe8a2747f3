"""Made-up rows of the shape that a data set's models take."""

from typing import Any

from sweepd.data.manifest import Manifest
from sweepd_spaces.schema import Column, features


def example_row(manifest: Manifest) -> Any:
    if len(manifest.shape) > 1:
        return [[0, 255], [255, 0]]  # grey pixels, which are resized
    if columns := features(manifest.table):
        return {column.name: _value(column) for column in columns}
    return [0] * manifest.shape[0]


def _value(column: Column) -> Any:
    if column.categories:
        return column.categories[0]
    return {"boolean": False, "date": "2024-01-31"}.get(column.kind, 0)
