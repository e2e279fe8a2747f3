"""svmlight files: `LABEL INDEX:VALUE ...`. They state no width, so they are read together."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Literal

from sweepd.data import limits
from sweepd.data.blocks import Block, Labels, Reading, parsing
from sweepd.data.parts import Upload

_FIRST_ROW = re.compile(rb"(\s*#.*\n)*\s*[+-]?[\d.]+[ \t]+(qid:\d+[ \t]+)?\d+:[+-]?[\d.]")


def looks_like(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_FIRST_ROW.match(file.read(1000)))


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    from sklearn.datasets import load_svmlight_file

    blocks = []
    for upload in uploads:
        name = upload.filename
        limits.check(name, upload.path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes")
        with parsing(upload.path, name, "svmlight"), upload.path.open("rb") as file:
            x, y = load_svmlight_file(file, zero_based=True)
        limits.check(name, x.shape[1] - 1, limits.MAX_FEATURES, "features")
        domain = upload.domain or PurePath(name).stem
        blocks.append(Block(name, domain, upload.split, x, Labels.of_array(y)))
    first: Literal[0, 1] = 0 if any((block.x.indices == 0).any() for block in blocks) else 1
    width = max(block.x.shape[1] for block in blocks)
    if known := reading.known:
        first = first if known.first_index is None else known.first_index
        width = max(width, known.shape[0] + first)
    for block in blocks:
        reading.allowance.spend(block.file, (len(block), width - first))
        block.x.resize(len(block), width)
        block.x = block.x[:, first:]
    reading.first_index = first
    return blocks
