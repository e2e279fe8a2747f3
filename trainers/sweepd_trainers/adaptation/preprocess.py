"""Turning rows into features: scale each row, then each column, then each row again."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sweepd_trainers.adaptation.columns import principal_axes
from sweepd_trainers.contract import Array, State

FEW_ROWS = 30
"""A domain with fewer rows cannot estimate its own columns, so both use the pooled statistics."""


@dataclass(frozen=True)
class Recipe:
    proportions: bool = False
    root: bool = False
    columns: Literal["keep", "per-domain", "pooled"] = "keep"
    one_gain: bool = False
    """Columns are centred, but keep their relative sizes."""
    unit: bool = False


RECIPES = {
    # One shift for both domains changes no distance, and spares float32 a large offset.
    "none": Recipe(columns="pooled", one_gain=True),
    "l2": Recipe(unit=True),
    "standardize": Recipe(columns="per-domain"),
    "standardize-l2": Recipe(columns="per-domain", unit=True),
    "pooled-standardize": Recipe(columns="pooled"),
    "histogram": Recipe(proportions=True, columns="per-domain", unit=True),
    "sqrt-histogram": Recipe(proportions=True, root=True, columns="per-domain", unit=True),
    "sqrt-centered": Recipe(
        proportions=True, root=True, columns="per-domain", one_gain=True, unit=True
    ),
}


def fit(name: str, source: Array, target: Array) -> tuple[Array, State]:
    """The source's features above the target's, and what `apply` needs for new target rows."""
    recipe, n = RECIPES[name], len(source)
    x = _scale_rows(recipe, np.concatenate([source, target]))
    apart = recipe.columns == "per-domain" and min(n, len(target)) >= FEW_ROWS
    for rows in (x[:n], x[n:]) if apart else (x,):
        statistics = _statistics(recipe, rows)
        _finish(recipe, statistics, rows)
    return x, statistics


def reduce(name: str, x: Array, statistics: State, components: int) -> tuple[Array, State]:
    """What `fit` gave, on the leading principal axes of both domains."""
    centre = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    statistics = statistics | {"centre": centre, "axes": principal_axes(x - centre, components)}
    return _project(RECIPES[name], statistics, x), statistics


def apply(name: str, statistics: State, rows: Array) -> Array:
    recipe = RECIPES[name]
    x = _finish(recipe, statistics, _scale_rows(recipe, np.array(rows)))
    return _project(recipe, statistics, x) if "axes" in statistics else x


def unit_rows(x: Array) -> Array:
    """In place. A row of zeros stays one."""
    return _divide(x, np.sqrt(np.einsum("ij,ij->i", x, x, dtype=np.float64)))


def _project(recipe: Recipe, statistics: State, x: Array) -> Array:
    x = (x - statistics["centre"]) @ statistics["axes"]
    return unit_rows(x) if recipe.unit else x


def _divide(x: Array, sizes: Array) -> Array:
    x /= np.where(sizes > 0, sizes, 1)[:, None]
    return x


def _scale_rows(recipe: Recipe, rows: Array) -> Array:
    x = rows.reshape(len(rows), int(np.prod(rows.shape[1:]))).astype(np.float32, copy=False)
    if recipe.proportions:
        _divide(x, np.abs(x).sum(axis=1, dtype=np.float64))
    return np.copysign(np.sqrt(np.abs(x)), x, out=x) if recipe.root else x


def _statistics(recipe: Recipe, x: Array) -> State:
    if recipe.columns == "keep":
        return {}
    mean = x.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = x - mean
    variance = np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(x)
    # A column that varies by rounding alone is constant, and is left out.
    varies = np.sqrt(variance) > np.maximum(2e-7 * np.abs(mean), 1e-37)
    if recipe.one_gain:
        variance[:] = variance.mean()
    gain = np.divide(1, np.sqrt(variance), out=np.zeros(len(mean)), where=varies)
    return {"mean": mean, "gain": gain.astype(np.float32)}


def _finish(recipe: Recipe, statistics: State, x: Array) -> Array:
    if recipe.columns != "keep":
        x -= statistics["mean"]
        x *= statistics["gain"]
    return unit_rows(x) if recipe.unit else x
