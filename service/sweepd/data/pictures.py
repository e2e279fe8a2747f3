"""Whether arrays of three or more dimensions are pictures, or numbers that must stay exact."""

from collections.abc import Sequence

import numpy as np

from sweepd.data.blocks import Block, Reading
from sweepd.errors import Invalid
from sweepd_trainers.contract import Array
from sweepd_trainers.inputs import as_pixels, channels_last


def settle(blocks: Sequence[Block], reading: Reading) -> None:
    """Makes them all pixels, or all rows of features."""
    deep = [block for block in blocks if not isinstance(block.x, list) and block.x.ndim > 2]
    pixels = reading.known.kind == "images" if reading.known else reading.options.pixels
    if pixels is None:
        beside_files = any(isinstance(block.x, list) for block in blocks)
        plain = [_is_plainly_pictures(block.x) for block in deep]
        # A few dark or blank pictures prove nothing, so the most rows decide.
        rows = sum(len(block) * (1 if yes else -1) for block, yes in zip(deep, plain, strict=True))
        pixels = beside_files or (rows > 0 and (all(plain) or all(b.x.dtype == "u1" for b in deep)))
    for block in deep:
        if pixels:
            try:
                block.x = as_pixels(block.x)
            except ValueError as error:
                raise Invalid(f"{block.file}: {error}") from error
        elif reading.known and block.x.shape[0] == 1 and block.x.size > reading.known.shape[0]:
            block.x = block.x.reshape(block.x.shape[1], -1)  # a client took it for one picture
    if deep and not pixels and (deep := [block for block in deep if block.x.ndim > 2]):
        _flatten(deep, reading)


def _flatten(blocks: Sequence[Block], reading: Reading) -> None:
    sizes = {" × ".join(map(str, block.x.shape[1:])): block.file for block in blocks}
    (size, file), *others = sizes.items()
    if others:
        raise Invalid(
            f"a sample is {size} numbers in {file}, but {others[0][0]} in {others[0][1]}; give "
            "them one shape, or `pixels=true` if they are pictures"
        )
    for block in blocks:
        block.x, block.transposed = block.x.reshape(len(block), -1), False
    reading.notes.append(
        f"Each sample of {size} numbers is one row of features; `pixels=true` reads pictures."
    )


def _is_plainly_pictures(x: Array) -> bool:
    try:
        x = channels_last(x)
    except ValueError:
        return False
    sides, coloured = x.shape[1:3], x.shape[3] == 3
    low, high = float(x.min()), float(x.max())
    if min(sides) < 4 or max(sides) > 4 * min(sides) or not 0 <= low <= high <= 255:
        return False
    if x.dtype == np.uint8:
        return coloured or high >= 16
    scale = 255 if high <= 1 and x.dtype.kind in "bf" else 1
    if (high - low) * scale < 64:
        return False
    levels = x[:: -(-x.size // 2**20)].astype(np.float64) * scale
    exact = bool(np.abs(levels - np.rint(levels)).max() < 1e-3)
    if exact and (coloured or (scale > 1 and len(np.unique(np.rint(levels))) > 16)):
        return True
    # In a picture, unlike a table of channels by times, neighbours are alike in both directions.
    spread = (levels - levels.mean(axis=0)).var()
    steps = [np.diff(levels - levels.mean(axis=0), axis=axis).var() for axis in (1, 2)]
    square = sides[0] == sides[1]
    return min(sides) >= 8 and (exact or coloured or square) and bool(max(steps) < 1.4 * spread)
