"""The variables of a .mat file.

They are parsed in a helper process, because one damaged byte can crash SciPy's parser.
"""

from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sweepd.data import limits

T = TypeVar("T")
Shapes = dict[str, tuple[int, ...]]

_IDLE_SECONDS = 10


def shapes(path: Path) -> Shapes:
    return _apart(_shapes, path.absolute())


def load(path: Path, wanted: Shapes) -> dict[str, Any]:
    return _apart(_load, path.absolute(), wanted)


def _apart(function: Callable[..., T], *arguments: object) -> T:
    # Unlike multiprocessing, it does not run the caller's main module again.
    from joblib.externals.loky import get_reusable_executor

    try:
        return get_reusable_executor(1, timeout=_IDLE_SECONDS).submit(function, *arguments).result()
    except BrokenProcessPool as error:
        raise ValueError("it is damaged, or too large for the server's memory") from error


def _shapes(path: Path) -> Shapes:
    from pymatreader import whosmat

    _check_self_contained(path)
    return {name: tuple(map(int, shape)) for name, shape, _ in whosmat(path)}


def _check_self_contained(path: Path) -> None:
    """Version 7.3 is HDF5, whose arrays can draw their bytes from any other file on the machine."""
    import h5py

    if not h5py.is_hdf5(path):
        return
    nested = 0
    with h5py.File(path, "r") as file:
        links: dict[str, object] = {}
        file.visititems_links(links.__setitem__)
        for name, link in links.items():
            node = file[name] if isinstance(link, h5py.HardLink) else None
            is_array = isinstance(node, h5py.Dataset)
            if node is None or (is_array and (node.external or node.is_virtual)):
                raise ValueError(f"{name!r} points to data elsewhere; save the values themselves")
            if is_array and "/" in name:  # inside a cell, struct or sparse matrix
                nested += node.size * node.dtype.itemsize
    limits.check("a MATLAB file", nested, limits.MAX_ARRAY_BYTES, "bytes in cells and structs")


def _load(path: Path, wanted: Shapes) -> dict[str, Any]:
    from pymatreader import read_mat

    arrays = read_mat(path, variable_names=list(wanted))
    for name, shape in wanted.items():
        array = arrays[name]
        if hasattr(array, "tocsr"):
            array.check_format()
            arrays[name] = array.tocsr()
        elif isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and array.size:
            arrays[name] = array.reshape(shape)  # the reader drops sides of length 1
    return {name: arrays[name] for name in wanted}
