"""Reads new files for a model to predict, as the files that it learned from were read."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sweepd.data import limits, readers, rows
from sweepd.data.blocks import Reading
from sweepd.data.manifest import Manifest
from sweepd.data.parts import ReadOptions, Upload
from sweepd_trainers.contract import Array


def read_rows(
    uploads: Sequence[Upload],
    manifest: Manifest,
    options: ReadOptions | None = None,
    scratch: Path | None = None,
) -> tuple[Array, list[str]]:
    """The rows, shaped as the data set's are, and a name for each. Labels are ignored.

    An image's name is its path in the upload. A row's is its place from 0, after `FILE:` if there
    are several files. Archives are unpacked under `scratch`.
    """
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        reading = Reading(options or ReadOptions(), Path(folder), known=manifest)
        blocks = readers.read(uploads, reading)
        shape = rows.common_shape(blocks, reading)
        names: list[str] = []
        for block in blocks:
            prefix = f"{block.file}:" if len({b.file for b in blocks}) > 1 else ""
            if isinstance(block.x, list):
                names += [(i.name != block.file) * prefix + i.name for i in block.x]
            else:
                if sum(other.file == block.file for other in blocks) > 1:
                    prefix += f"{block.split or block.domain}:"
                names += [f"{prefix}{row}" for row in range(len(block))]
        limits.check("the upload", len(names) * math.prod(shape), limits.MAX_VALUES, "values")
        x = np.empty((len(names), *shape), np.uint8 if len(shape) > 1 else np.float32)
        start = 0
        for chunk in (chunk for block in blocks for chunk in rows.chunks(block, shape)):
            x[start : start + len(chunk)] = chunk
            start += len(chunk)
    return x, names
