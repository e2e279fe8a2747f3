"""svmlight files: `LABEL INDEX:VALUE ...`. They state no width, so they are read together."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from sweepd.data import limits
from sweepd.data.blocks import Block, Labels, Reading, parsing
from sweepd.data.parts import Upload
from sweepd.errors import Invalid

_FIRST_ROW = re.compile(rb"(\s*#.*\n)*\s*[+-]?[\d.]+(;\S+)?[ \t]+(qid:\d+[ \t]+)?\d+:[+-]?[\d.]")
_EXTRA = re.compile(rb"^(\s*[^\s;#]+);\S+")


def looks_like(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_FIRST_ROW.match(file.read(1000)))


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    from sklearn.datasets import load_svmlight_file

    blocks = []
    for upload in uploads:
        name = upload.filename
        limits.check(name, upload.path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes")
        with parsing(upload.path, name, "svmlight"), _plain(upload, reading).open("rb") as file:
            x, y = load_svmlight_file(file, zero_based=True)
        if beside := reading.label_files.get(upload.path):
            raise Invalid(f"{name} has labels of its own, so {beside.file} cannot be used")
        limits.check(name, x.shape[1] - 1, limits.MAX_FEATURES, "features")
        blocks.append(Block(name, upload.own_domain, upload.split, x, Labels.of_array(y)))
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


def _plain(upload: Upload, reading: Reading) -> Path:
    """The file, or a copy without the `;VALUE` that follows each label."""
    with upload.path.open("rb") as file:
        first = _FIRST_ROW.match(file.read(1000))
        if first and first[3]:
            reading.notes.append("The rows' `qid` is not used.")
        if not (first and first[2]):
            return upload.path
        reading.notes.append("What follows each label after ';' is not used.")
        file.seek(0)
        with tempfile.NamedTemporaryFile(dir=reading.scratch, delete=False) as copy:
            copy.writelines(_EXTRA.sub(rb"\1", line) for line in file)
    return Path(copy.name)
