"""The variables of a .npy or .npz file. A lone array is called `X`, and so is a sparse matrix."""

import math
import zipfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from sweepd.data import limits
from sweepd.data.parts import Upload
from sweepd.data.readers.archives import open_zip
from sweepd.errors import Invalid

Shapes = dict[str, tuple[int, ...]]

_SPARSE = {"format", "shape", "data"}
_SPARSE_PARTS = {*_SPARSE, "indices", "indptr", "row", "col", "coords", "offsets", "_is_array"}


def shapes(upload: Upload) -> Shapes:
    if not zipfile.is_zipfile(upload.path):
        with upload.path.open("rb") as file:
            return {"X": _shape(file, upload.filename)}
    found = {}
    with upload.path.open("rb") as file, open_zip(file, upload.filename) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as stream:
                    found[member.removesuffix(".npy")] = _shape(stream, upload.filename)
    if found.keys() >= _SPARSE and found["shape"] == (2,):
        found = {name: shape for name, shape in found.items() if name not in _SPARSE_PARTS}
        found["X"] = tuple(load(upload, ["shape"])["shape"].tolist())
    return found


def load(upload: Upload, names: Iterable[str]) -> dict[str, Any]:
    try:
        loaded = np.load(upload.path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"X": loaded}
        with loaded:
            return {name: loaded[name] if name in loaded else _sparse(upload) for name in names}
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise Invalid(
            f"{upload.filename} holds pickled Python objects, which are never loaded; save the "
            "samples as numbers, and names with astype(str)"
        ) from error


def _sparse(upload: Upload) -> Any:
    from scipy.sparse import load_npz

    matrix = load_npz(upload.path)
    if hasattr(matrix, "check_format"):
        matrix.check_format()
    return matrix.tocsr()


def _shape(file: IO[bytes], filename: str) -> tuple[int, ...]:
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if min(shape, default=0) < 0:
        raise ValueError(f"an array has the shape {shape}")
    size = math.prod(shape) * dtype.itemsize
    limits.check(f"an array in {filename}", size, limits.MAX_ARRAY_BYTES, "bytes")
    return shape
