"""MATLAB and NumPy files: finds the samples and the labels among their variables."""

import math
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import IO, Any

import numpy as np

from sweepd.data import limits
from sweepd.data.blocks import Block, Labels, Reading, listed, parsing
from sweepd.data.parts import SPLIT_WORDS, Upload
from sweepd.data.readers import matlab
from sweepd.data.readers.archives import open_zip
from sweepd.data.readers.matlab import Shapes
from sweepd.errors import Invalid
from sweepd_spaces.strict import unknown
from sweepd_trainers.contract import Array
from sweepd_trainers.inputs import as_pixels

_SAMPLES = "x|fts|feas?|feats?|features?|data|images?|inputs?"
_LABELS = "y|labels?|gnd|targets?|class|classes"
_DOMAINS = dict.fromkeys(["s", "src", "source"], "source")
_DOMAINS |= dict.fromkeys(["t", "tar", "tgt", "target"], "target")
_TAGS = "|".join([*_DOMAINS, *SPLIT_WORDS])


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    return [block for upload in uploads for block in _blocks(upload, reading)]


def _blocks(upload: Upload, reading: Reading) -> Iterator[Block]:
    file, is_mat = upload.filename, upload.filename.lower().endswith(".mat")
    with parsing(upload.path, file, "a MATLAB file" if is_mat else "a NumPy file"):
        shapes = matlab.shapes(upload.path) if is_mat else _numpy_shapes(upload)
        pairs = _pairs(file, shapes, reading)
        wanted = {name: shapes[name] for pair in pairs.values() for name in pair if name}
        for name, shape in wanted.items():
            reading.allowance.spend(f"{name!r} in {file}", shape)
        arrays = matlab.load(upload.path, wanted) if is_mat else _load_numpy(upload, list(wanted))
    for tag, (x_name, y_name) in pairs.items():
        domain, split = upload.domain or PurePath(file).stem, upload.split
        if len(pairs) > 1:
            is_split = tag.lower() in SPLIT_WORDS
            if upload.split if is_split else upload.domain:
                raise Invalid(
                    f"{file} holds several {'splits' if is_split else 'domains'} "
                    f"({listed(x for x, _ in pairs.values())}); give it as a bare PATH, or choose "
                    "one with --features"
                )
            if is_split:
                split = SPLIT_WORDS[tag.lower()]
            else:
                domain = _DOMAINS.get(tag.lower(), tag) or domain
        block = Block(file, domain, split, arrays[x_name])
        y = arrays[y_name] if y_name else None
        _arrange(block, y, f"{x_name!r} in {file}", reading)
        yield block


def _tagged(shapes: Shapes, role: str) -> dict[str, list[str]]:
    """The variables that have one of a role's names, by what else their name says."""
    forms = [f"(?:{role})()", f"(?:{role})({_TAGS})", f"(?:{role})_(.+)", f"({_TAGS})_?(?:{role})"]
    found: dict[str, list[str]] = {}
    for name in shapes:
        if match := next(filter(None, (re.fullmatch(f, name, re.I) for f in forms)), None):
            found.setdefault(match[1], []).append(name)
    return found


def _pairs(file: str, shapes: Shapes, reading: Reading) -> dict[str, tuple[str, str | None]]:
    """The names of the samples and the labels of each domain or split in the file."""
    options = reading.options
    matrices = {name: shape for name, shape in shapes.items() if len(shape) > 1}
    samples, labels = _tagged(matrices, _SAMPLES), _tagged(shapes, _LABELS)
    if options.features:
        if options.features not in shapes:
            raise Invalid(f"{file}: {unknown('variable', options.features, shapes)}")
        tag = next((tag for tag, names in samples.items() if options.features in names), "")
        samples = {tag: [options.features]}
    elif "" in samples:
        samples = {"": samples[""]}
    elif not samples:
        samples = {"": [name for name, shape in matrices.items() if min(shape) > 1] or [*shapes]}
    pairs = {}
    for tag, names in samples.items():
        if len(names) != 1:
            raise Invalid(
                f"{file} has the variables {listed(shapes) or '(none)'}; name the one that holds "
                "the samples with --features"
            )
        found = labels.get(tag, [])
        if len(samples) == 1 and options.label in shapes:
            found = [str(options.label)]
        elif len(samples) == 1 and (len(found) > 1 or not (found or tag)):
            sides = shapes[names[0]]
            fitting = [n for n, s in shapes.items() if n != names[0] and np.prod(s) in sides]
            found = [name for name in found if name in fitting] or found or fitting
        if reading.known:
            found = []
        elif found and options.label and options.label not in shapes:
            raise Invalid(f"{file}: {unknown('variable', options.label, shapes)}")
        if len(found) > 1:
            raise Invalid(
                f"{file}: {listed(found)} could each be the labels; name one with --label"
            )
        pairs[tag] = names[0], next(iter(found), None)
    return dict(sorted(pairs.items(), key=lambda item: _DOMAINS.get(item[0].lower()) != "source"))


def _arrange(block: Block, y: Any, place: str, reading: Reading) -> None:
    """Put the samples first, and attach their labels."""
    x = block.x
    if getattr(x, "dtype", np.dtype(object)).kind not in "biuf" or not 0 < x.ndim <= 4:
        raise Invalid(f"{place} is not a matrix of real numbers or an array of images")
    x = x.reshape(1, -1) if x.ndim == 1 else x
    if y is not None:
        block.labels = _labels(y, x.shape, place)
    count = len(block.labels.codes) if block.labels else None
    if reading.options.samples:
        block.transposed = reading.options.samples == "columns"
    elif count is None or x.shape[0] == x.shape[-1]:
        block.transposed = None
    else:
        block.transposed = count == x.shape[-1]
    if block.transposed:
        x = x.T if x.ndim == 2 else np.moveaxis(x, -1, 0)
    if count not in (None, x.shape[0]):
        raise Invalid(f"{place} has {x.shape[0]:,} rows but {count:,} labels")
    try:
        block.x = as_pixels(x) if x.ndim > 2 else x
    except ValueError as error:
        raise Invalid(f"{place}: {error}") from error


def _labels(y: Any, sides: tuple[int, ...], place: str) -> Labels | None:
    try:
        y = np.atleast_1d(np.squeeze(y.toarray() if hasattr(y, "toarray") else y))
        y = y.astype(str) if y.dtype.kind == "S" else y
    except ValueError as error:
        raise Invalid(f"the labels of {place} are not numbers or names") from error
    if y.size == 0:
        return None
    if y.ndim == 2 and y.dtype.kind in "biuf":
        y = y if len(y) in (sides[0], sides[-1]) else y.T
        if np.isin(y, (0, 1)).all() and y.sum(axis=1).max() == 1:
            return Labels.of_array(np.where(y.any(axis=1), y.argmax(axis=1), np.nan))
    if y.ndim > 1 or y.dtype.kind not in "biufU":
        raise Invalid(f"the labels of {place} are not one number or name a row, nor one-hot rows")
    return Labels.of_array(y)


def _numpy_shapes(upload: Upload) -> Shapes:
    if not zipfile.is_zipfile(upload.path):
        with upload.path.open("rb") as file:
            return {"X": _npy_shape(file, upload.filename)}
    shapes = {}
    with upload.path.open("rb") as file, open_zip(file, upload.filename) as archive:
        for member in archive.namelist():
            if member.endswith(".npy"):
                with archive.open(member) as stream:
                    shapes[member.removesuffix(".npy")] = _npy_shape(stream, upload.filename)
    return shapes


def _npy_shape(file: IO[bytes], filename: str) -> tuple[int, ...]:
    npy = np.lib.format
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    if min(shape, default=0) < 0:
        raise ValueError(f"an array has the shape {shape}")
    size = math.prod(shape) * dtype.itemsize
    limits.check(f"an array in {filename}", size, limits.MAX_ARRAY_BYTES, "bytes")
    return shape


def _load_numpy(upload: Upload, names: list[str]) -> dict[str, Array]:
    try:
        loaded = np.load(upload.path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"X": loaded}
        with loaded:
            return {name: loaded[name] for name in names}
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise Invalid(
            f"{upload.filename} holds pickled Python objects, which are never loaded; save the "
            "samples as numbers, and names with astype(str)"
        ) from error
