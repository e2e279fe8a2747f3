"""The variables of a MATLAB or HDF5 file, those in cells, structs and groups included.

They are parsed in a helper process, because one damaged byte can crash either format's parser.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from sweepd.data import limits
from sweepd.data.parts import Upload
from sweepd.data.readers.numpy_files import Shapes

T = TypeVar("T")

_IDLE_SECONDS = 10
_NESTED = ("cell", "struct")


def shapes(upload: Upload) -> Shapes:
    """By name, as in `X`, `X{2}`, `source.X` or `source/X`."""
    return _apart(_matlab_shapes if _is_matlab(upload) else _hdf5_shapes, upload.path.absolute())


def load(upload: Upload, names: Iterable[str]) -> dict[str, Any]:
    function = _load_matlab if _is_matlab(upload) else _load_hdf5
    return _apart(function, upload.path.absolute(), list(names))


def _is_matlab(upload: Upload) -> bool:
    return upload.filename.lower().endswith(".mat")


def _apart(function: Callable[..., T], *arguments: object) -> T:
    # Unlike multiprocessing, it does not run the caller's main module again.
    from joblib.externals.loky import get_reusable_executor

    try:
        return get_reusable_executor(1, timeout=_IDLE_SECONDS).submit(function, *arguments).result()
    except BrokenProcessPool as error:
        raise ValueError("it is damaged, or too large for the server's memory") from error


def _hdf5_shapes(path: Path) -> Shapes:
    """Refuses arrays that draw their bytes from other files, which could be any on the machine."""
    import h5py

    found, size = {}, 0
    with h5py.File(path, "r") as file:
        links: dict[str, object] = {}
        file.visititems_links(links.__setitem__)
        for name, link in links.items():
            node = file[name] if isinstance(link, h5py.HardLink) else None
            is_array = isinstance(node, h5py.Dataset)
            if node is None or (is_array and (node.external or node.is_virtual)):
                raise ValueError(f"{name!r} points to data elsewhere; save the values themselves")
            if "pandas_type" in node.attrs:
                raise ValueError("pandas wrote it, with pickles inside; save it as Parquet or CSV")
            if is_array and node.shape is not None:
                found[name] = node.shape
                limits.check(repr(name), node.nbytes, limits.MAX_ARRAY_BYTES, "bytes")
                size += node.nbytes * ("/" in name)
    limits.check("the file", size, limits.MAX_ARRAY_BYTES, "bytes in cells, structs and groups")
    return found


def _load_hdf5(path: Path, names: list[str]) -> dict[str, Any]:
    import h5py

    def values(node: Any) -> Any:
        is_text = h5py.check_string_dtype(node.dtype)
        return np.array(node.asstr("utf-8")[()], str) if is_text else np.asarray(node[()])

    with h5py.File(path, "r") as file:
        return {name: values(file[name]) for name in names}


def _matlab_shapes(path: Path) -> Shapes:
    import h5py
    from pymatreader import read_mat, whosmat

    if h5py.is_hdf5(path):  # version 7.3
        _hdf5_shapes(path)
    listing = whosmat(path)
    found = {name: tuple(map(int, shape)) for name, shape, kind in listing if kind not in _NESTED}
    if nested := [name for name, _, kind in listing if kind in _NESTED]:
        variables = read_mat(path, variable_names=nested)
        found |= {n: v.shape for name in nested for n, v in _flattened(name, variables[name])}
    return found


def _load_matlab(path: Path, names: list[str]) -> dict[str, Any]:
    from pymatreader import read_mat, whosmat

    stated = {name: shape for name, shape, kind in whosmat(path) if kind not in _NESTED}
    tops = {name.split(".")[0].split("{")[0] for name in names}
    variables = read_mat(path, variable_names=list(tops))
    arrays = {name: value for top in tops for name, value in _flattened(top, variables[top])}
    for name in names:
        if hasattr(array := arrays[name], "tocsr"):
            array.check_format()
            arrays[name] = array.tocsr()
        elif name in stated and array.dtype.kind in "biuf" and array.size:
            arrays[name] = array.reshape(stated[name])  # the reader drops sides of length 1
    return {name: arrays[name] for name in names}


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A cell of names or single numbers is a vector, and a long one of like arrays is one array."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _flattened(f"{name}.{field}", inner)
    elif isinstance(value, list) and not all(map(np.isscalar, value)):
        sizes = {getattr(inner, "shape", None) for inner in value}
        if len(value) > limits.MAX_DOMAINS and len(sizes) == 1 and None not in sizes:
            yield name, np.stack(value)
            return
        for i, inner in enumerate(value, 1):
            yield from _flattened(f"{name}{{{i}}}", inner)
    else:
        yield name, value if hasattr(value, "tocsr") else np.asarray(value)
