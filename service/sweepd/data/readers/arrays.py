"""MATLAB, NumPy and HDF5 files."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sweepd.data.blocks import Block, Labels, Reading, listed
from sweepd.data.labels import tidy
from sweepd.data.parts import SPLIT_WORDS, Split, Upload
from sweepd.data.readers import domains, variables
from sweepd.data.readers.variables import Samples
from sweepd.errors import Invalid


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    reading.heed("features samples label" if reading.known else "features samples")
    blocks = [block for upload in uploads for block in _blocks(upload, reading)]
    found = {"domain_column": reading.domain_column, "group": reading.group_column}
    for option, variable in (found | {"id": reading.id_column}).items():
        if variable:
            reading.heed(option)
    return blocks


def _blocks(upload: Upload, reading: Reading) -> Iterator[Block]:
    file = upload.filename
    with variables.source_of(upload) as source:
        shapes = source.shapes(upload)
        found = variables.find(file, shapes, reading, with_domains=not upload.domain)
        wanted = dict.fromkeys(name for samples in found for name in samples.variables)
        for name in wanted:
            reading.allowance.spend(f"{name!r} in {file}", shapes[name])
        arrays = source.load(upload, wanted)
    if unused := [name for name in shapes if name not in wanted]:
        reading.notes.append(f"Not read in {file}: {listed(unused)}.")
    beside = reading.label_files.get(upload.path)
    if beside and (len(found) > 1 or beside.key):
        raise Invalid(f"{beside.file} must hold one label for each row of one matrix in {file}")
    for samples, (domain, split) in zip(found, _places(upload, found), strict=True):
        block, place = (
            Block(file, domain, split, arrays[samples.name]),
            f"{samples.name!r} in {file}",
        )
        if beside and samples.labels:
            raise Invalid(f"{file} has labels of its own, so {beside.file} cannot be used")
        _arrange(block, beside.values if beside else arrays.get(samples.labels), place, reading)
        if samples.labels:
            reading.heed("label")
        if block.x.ndim > 2 and not reading.known:
            reading.heed("pixels")
        by_row = {}
        for option, name in samples.by_row.items():
            values = _vector(arrays[name], f"{name!r} in {file}")
            if values.shape != (len(block),):
                raise Invalid(f"`{option}`: {name!r} in {file} is not one value for each row")
            by_row[option] = Labels.of_array(values)
        yield from _divided(block, by_row, samples, upload, reading)


def _places(upload: Upload, found: Sequence[Samples]) -> Iterator[tuple[str, Split | None]]:
    """The domain and split of each, from the parts of their names that differ."""
    shared = set.intersection(*(set(samples.tags) for samples in found))
    for samples in found:
        tags = [tag for tag in samples.tags if tag not in shared]
        splits = [SPLIT_WORDS[tag.lower()] for tag in tags if tag.lower() in SPLIT_WORDS]
        names = [variables.DOMAINS.get(t.lower(), t) for t in tags if t.lower() not in SPLIT_WORDS]
        if (splits and upload.split) or (names and upload.domain):
            what = "domain" if names and upload.domain else "split"
            raise Invalid(
                f"{upload.filename} holds several {what}s ({listed(s.name for s in found)}); give "
                f"the file no {what} of its own, or choose one with `features`"
            )
        yield "-".join(names) or upload.own_domain, next(iter(splits), upload.split)


def _divided(
    block: Block, by_row: dict[str, Labels], samples: Samples, upload: Upload, reading: Reading
) -> Iterator[Block]:
    if "group" in by_row:
        block.groups, reading.group_column = by_row["group"], samples.by_row["group"]
    if ids := by_row.get("id"):
        values = [value if isinstance(value, str) else tidy(value) for value in ids.values]
        block.ids, reading.id_column = np.array(values, object)[ids.codes], samples.by_row["id"]
    if (found := by_row.get("domain_column")) is None:
        yield block
        return
    reading.domain_column = name = samples.by_row["domain_column"]
    if reading.known:
        block.domains = found
        yield block
        return
    if (row := domains.first_blank(found)) is not None:
        raise Invalid(f"{name!r} in {block.file} is blank in row {row}; every row needs a domain")
    block.transposed = bool(block.transposed)
    named = domains.named(found, upload, f"{name!r} in {block.file}")
    first = np.unique(named.codes, return_index=True)[1]
    parts = list(domains.divide(block, named))
    yield from (parts[i] for i in np.argsort(first))


def _arrange(block: Block, y: Any, place: str, reading: Reading) -> None:
    """Put the samples first, and attach their labels."""
    x = block.x
    if x.dtype.kind not in "biuf" or not x.ndim:
        raise Invalid(f"{place} is not an array of real numbers")
    if x.ndim == 1:
        x = x[:, None] if np.size(y) == len(x) > 1 else x[None]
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
    block.x = x


def _vector(values: Any, place: str) -> Any:
    try:
        values = np.atleast_1d(
            np.squeeze(values.toarray() if hasattr(values, "toarray") else values)
        )
        values = np.strings.decode(values) if values.dtype.kind == "S" else values
    except ValueError as error:
        raise Invalid(f"{place} are not numbers or names") from error
    if values.dtype.kind not in "biufU":
        raise Invalid(f"{place} are not numbers or names")
    return values


def _labels(y: Any, sides: tuple[int, ...], place: str) -> Labels | None:
    if (y := _vector(y, f"the labels of {place}")).size == 0:
        return None
    given = y.shape
    if y.ndim == 2 and y.dtype.kind != "U":
        y = y if len(y) in (sides[0], sides[-1]) else y.T
        if np.isin(y, (0, 1)).all() and y.sum(axis=1).max() == 1:
            return Labels.of_array(np.where(y.any(axis=1), y.argmax(axis=1), np.nan))
    if y.ndim == 1:
        return Labels.of_array(y)
    if len(sides) == 3 and given in (sides[:2], sides[1:]):
        bands = sides[2] if given == sides[:2] else sides[0]
        raise Invalid(
            f"{place} is one scene of {given[0]:,} × {given[1]:,} pixels with {bands:,} bands, and "
            f"its labels are a map of those pixels; reshape it to {y.size:,} rows of {bands:,} "
            f"features with {y.size:,} labels"
        )
    size = " × ".join(map(str, given))
    raise Invalid(
        f"the labels of {place} are {size}: several for each row, and not one-hot; a row has one "
        "class, so keep one column of them"
    )
