"""The blocks of an upload as rows of one shape and type, a chunk at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from statistics import median

import numpy as np

from sweepd.data import limits, pictures
from sweepd.data.blocks import Block, ImageFile, Reading
from sweepd.errors import Invalid, TooLarge
from sweepd_trainers import inputs
from sweepd_trainers.contract import Array

SMALL_SIDE = 128
PHOTOGRAPH = (256, 256, 3)
CHUNK_VALUES = 2**22


def common_shape(blocks: Sequence[Block], reading: Reading) -> tuple[int, ...]:
    """The shape of a row. Turns the matrices whose samples prove to be columns."""
    for block in blocks:
        if 0 in getattr(block.x, "shape", ()):
            raise Invalid(f"{block.file} has no rows or no features for domain {block.domain!r}")
    pictures.settle(blocks, reading)
    images = [block for block in blocks if block.is_images]
    matrices = [block for block in blocks if not block.is_images]
    if images and matrices:
        raise Invalid(
            f"{images[0].file} holds images but {matrices[0].file} holds rows of features; "
            "a data set is of one kind"
        )
    if reading.known and bool(images) != (reading.known.kind == "images"):
        held = "images" if images else "rows of features"
        raise Invalid(f"{blocks[0].file} holds {held}, but the model takes {reading.known.kind}")
    if images:
        return reading.known.shape if reading.known else _image_shape(images, reading)
    return (_width(matrices, reading),)


def chunks(block: Block, shape: tuple[int, ...]) -> Iterator[Array]:
    step = max(1, CHUNK_VALUES // int(np.prod(shape)))
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for start in range(0, len(block), step):
            x = block.x[start : start + step]
            if isinstance(x, list):
                yield np.stack(list(pool.map(partial(_decode, block, shape), x)))
                continue
            with _naming(block.file):
                if block.is_images:
                    yield inputs.resized(x, shape)
                else:
                    yield inputs.as_features(x.toarray() if hasattr(x, "toarray") else x, start)


def _width(blocks: Sequence[Block], reading: Reading) -> int:
    first = next((block for block in blocks if block.transposed is not None), blocks[0])
    width = reading.known.shape[0] if reading.known else first.x.shape[1]
    square = all(block.x.shape == (width, width) for block in blocks)
    if square and first.transposed is None and not reading.known and _is_matlab(first):
        raise Invalid(
            f"{first.file} holds a square matrix, whose samples could be its rows or its columns; "
            "give `samples=rows` or `samples=columns`"
        )
    for block in blocks:
        rows, columns = block.x.shape
        if block.transposed is None and rows == width and (columns != width or first.transposed):
            block.x, block.transposed = block.x.T, True
        if block.x.shape[1] != width:
            other = "the model takes" if reading.known else f"{first.file} has"
            raise Invalid(
                f"{block.file} has {block.x.shape[1]:,} features in domain {block.domain!r}, but "
                f"{other} {width:,}; every domain needs the same features"
            )
        if block.transposed:
            reading.notes.append(f"The samples of {block.file} are its columns.")
    limits.check(first.file, width, limits.MAX_FEATURES, "features")
    return width


def _is_matlab(block: Block) -> bool:
    return block.file.lower().endswith(".mat")


def _image_shape(blocks: Sequence[Block], reading: Reading) -> tuple[int, ...]:
    sizes: Counter[tuple[int, int]] = Counter()
    for block in blocks:
        if not isinstance(block.x, list):
            sizes[block.x.shape[1:3]] += len(block)
            continue
        for image in block.x:
            with _naming(_place(block, image)):
                sizes[inputs.image_size(image.path)] += 1
    common = max(sizes, key=lambda size: (sizes[size], size))
    small = max(*common, median(map(max, sizes.elements()))) <= SMALL_SIDE
    shape = (*common, 3) if small else PHOTOGRAPH
    if resized := sizes.total() - sizes[shape[:2]]:
        reading.notes.append(f"{resized:,} images were resized to {shape[1]}×{shape[0]} pixels.")
    return shape


def _decode(block: Block, shape: tuple[int, ...], image: ImageFile) -> Array:
    with _naming(_place(block, image)):
        return inputs.decode_image(image.path, shape)


def _place(block: Block, image: ImageFile) -> str:
    return image.name if image.name == block.file else f"{image.name} in {block.file}"


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        kind = TooLarge if isinstance(error, inputs.TooManyPixels) else Invalid
        raise kind(f"{place}: {error}") from error
