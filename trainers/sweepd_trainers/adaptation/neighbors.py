"""Nearest neighbours, and the graph Laplacian that is built from them."""

from typing import Any

import numpy as np
from scipy import sparse

from sweepd_trainers.adaptation.backend import Backend
from sweepd_trainers.contract import Array

BLOCK = 2**23
"""The most numbers in a temporary matrix with one row for each query."""
EXACT_PAIRS = 20_000**2
"""Past this many pairs, `search` looks only in the cells near each query."""
CELL_ROWS, PROBES = 256, 24


def blocks(rows: int, width: int) -> list[slice]:
    step = max(1, BLOCK // max(width, 1))
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]


def exact_search(
    backend: Backend, queries: Array, rows: Array, count: int = 1
) -> tuple[Array, Array]:
    """For each query q its `count` nearest rows x, in any order: q·x − ‖x‖²/2, and x's position."""
    stored = backend.put(rows)
    offsets = (stored * stored).sum(1) / 2
    found = []
    for block in blocks(len(queries), len(rows)):
        closeness = backend.put(queries[block]) @ stored.T
        closeness -= offsets
        found.append(backend.largest(closeness, min(count, len(rows))))
    values, positions = zip(*found, strict=True)
    return np.concatenate(values), np.concatenate(positions)


def is_exact(queries: int, rows: int) -> bool:
    return queries * rows <= EXACT_PAIRS or rows <= CELL_ROWS * PROBES


def search(backend: Backend, queries: Array, rows: Array, count: int = 1) -> Array:
    """The positions (queries, count) of each query's nearest rows; −1 where none was found."""
    centre = rows.mean(axis=0)
    queries, rows = queries - centre, rows - centre
    if is_exact(len(queries), len(rows)):
        return exact_search(backend, queries, rows, count)[1]
    centres, cell_of_row = cells(backend, rows, len(rows) // CELL_ROWS)
    probed = exact_search(backend, queries, centres, PROBES)[1]
    visitors = _groups(probed.ravel(), len(centres))
    values = np.full((len(queries), count), -np.inf, backend.dtype)
    positions = np.full((len(queries), count), -1)
    for members, visits in zip(_groups(cell_of_row, len(centres)), visitors, strict=True):
        asking = visits // probed.shape[1]
        new_values, new = exact_search(backend, queries[asking], rows[members], count)
        values[asking], kept = Backend().largest(np.hstack([values[asking], new_values]), count)
        both = np.hstack([positions[asking], members[new]])
        positions[asking] = np.take_along_axis(both, kept, axis=1)
    return positions


def cells(backend: Backend, rows: Array, count: int) -> tuple[Array, Array]:
    """A few steps of k-means: the centres of the cells that hold rows, and each row's cell."""
    rng = np.random.default_rng(0)
    centres = rows[rng.choice(len(rows), min(count, len(rows)), replace=False)]
    for _ in range(4):
        nearest = exact_search(backend, rows, centres)[1][:, 0]
        _, cell, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        shares = (1 / sizes[cell]).astype(rows.dtype)
        centres = sparse.csr_array((shares, (cell, np.arange(len(rows))))) @ rows
    return centres, cell


def _groups(keys: Array, count: int) -> list[Array]:
    ends = np.bincount(keys, minlength=count).cumsum()
    return np.split(np.argsort(keys, kind="stable"), ends[:-1])


def laplacian(backend: Backend, x: Array, neighbors: int, cosine: bool) -> Any:
    """I − D^−½ W D^−½, where W joins each row to itself and to its nearest `neighbors`.

    An edge weighs the cosine of its two unit rows, or 1 where rows are not of unit length.
    """
    nearest = search(backend, x, x, neighbors + 1)
    weights = (nearest >= 0).astype(np.float64)
    if cosine:
        for j, column in enumerate(nearest.T):
            weights[:, j] *= np.einsum("ij,ij->i", x, x[column]).clip(min=0)
    starts = np.repeat(np.arange(len(x)), nearest.shape[1])
    edges = weights.ravel(), (starts, nearest.ravel().clip(min=0))
    graph = sparse.csr_array(edges, shape=(len(x), len(x)))
    graph = graph.maximum(graph.T)
    degrees = graph.sum(axis=1)
    scale = sparse.diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
    return sparse.csr_array(sparse.eye_array(len(x)) - scale @ graph @ scale)
