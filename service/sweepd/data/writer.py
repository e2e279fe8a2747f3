"""Writes the blocks of an upload as a stored data set."""

import hashlib
import io
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import numpy as np

from sweepd.data import labels, limits, rows
from sweepd.data.blocks import Block, Reading
from sweepd.data.dataset import MANIFEST, NAMES
from sweepd.data.manifest import Domain, Manifest, Segment, Statistics
from sweepd.errors import Invalid
from sweepd_spaces.schema import Column
from sweepd_trainers.contract import Array

_SPLIT_ORDER = [None, "train", "val", "test"]


def write(
    folder: Path, name: str, blocks: Sequence[Block], reading: Reading, built_in: bool = False
) -> Manifest:
    blocks = _ordered(blocks)
    shape = rows.common_shape(blocks, reading)
    count = sum(map(len, blocks))
    dtype = np.dtype(np.uint8 if len(shape) > 1 else np.float32)
    limits.check("the data set", count, limits.MAX_ROWS, "rows")
    size = count * math.prod(shape) * dtype.itemsize
    limits.check("the data set", size, limits.MAX_STORED_BYTES, "bytes once decoded")
    classes, y = labels.encode(blocks, reading)

    tally, digests = _Tally(), bytearray()
    # Written and not mapped: on a full disk, a write to a map kills the process.
    with _durable(folder / "inputs.npy") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": (count, *shape)}
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks:
            for chunk in rows.chunks(block, shape):
                file.write(chunk.data)
                tally.add(chunk)
                digests += b"".join([hashlib.sha256(row.data).digest()[:8] for row in chunk])
    _, first, group = np.unique(np.frombuffer(digests, np.uint64), True, True)
    file_rows = np.concatenate(
        [np.arange(len(b)) if b.file_rows is None else b.file_rows for b in blocks]
    )
    for stem, array in {"labels": y, "groups": first[group], "file_rows": file_rows}.items():
        with _durable(folder / f"{stem}.npy") as file:
            file.write(_npy(array.astype(np.int32)))
    _write_names(folder, blocks)

    domains = _domains(blocks, y)
    inputs_fingerprint = _hash(shape, digests)
    layout = [(block.domain, block.split, len(block)) for block in blocks]
    manifest = Manifest(
        name=name,
        fingerprint=_hash([inputs_fingerprint, layout, classes, reading.columns], y.tobytes()),
        inputs_fingerprint=inputs_fingerprint,
        kind="images" if len(shape) > 1 else "features",
        rows=count,
        shape=shape,
        classes=classes,
        domains=domains,
        table=[Column(name=name) for name in reading.columns or ()],
        columns=reading.columns,
        label_column=reading.label_column,
        domain_column=reading.domain_column,
        set_aside=reading.set_aside,
        first_index=reading.first_index,
        duplicates=count - len(first),
        notes=list(dict.fromkeys(reading.notes)),
        statistics=tally.statistics(),
        built_in=built_in,
        credit=reading.options.credit,
        created=datetime.now(UTC),
    )
    with _durable(folder / MANIFEST) as file:
        file.write(manifest.model_dump_json(indent=2).encode())
    return manifest


def _ordered(blocks: Sequence[Block]) -> list[Block]:
    """Domains as they were given, each with its splits in one order."""
    order = {name: i for i, name in enumerate(dict.fromkeys(block.domain for block in blocks))}
    limits.check("the data set", len(order), limits.MAX_DOMAINS, "domains")
    seen: dict[tuple[str, str], Block] = {}
    for block in blocks:
        name = block.domain
        if not (0 < len(name) <= 100 and name.isprintable()) or "->" in name:
            raise Invalid(
                f"{block.file}: {name[:100]!r} cannot name a domain; use 1 to 100 printable "
                "characters, without '->'"
            )
        if (other := seen.setdefault((name, block.split or "train"), block)) is not block:
            raise Invalid(
                f"{other.file} and {block.file} are both the {block.split or 'train'} rows of "
                f"domain {name!r}; join them, or give one as another domain or split, such as "
                f"{name}:val=PATH"
            )
    return sorted(blocks, key=lambda b: (order[b.domain], _SPLIT_ORDER.index(b.split)))


def _domains(blocks: Sequence[Block], y: Array) -> list[Domain]:
    domains: dict[str, Domain] = {}
    start = 0
    for block in blocks:
        labelled = int((y[start : start + len(block)] >= 0).sum())
        empty = Domain(name=block.domain, rows=0, labelled=0, splits={})
        domain = domains.setdefault(block.domain, empty)
        domain.splits[block.split or "all"] = Segment(
            file=block.file, start=start, rows=len(block), labelled=labelled
        )
        domain.rows += len(block)
        domain.labelled += labelled
        start += len(block)
    return list(domains.values())


def _write_names(folder: Path, blocks: Sequence[Block]) -> None:
    if any(isinstance(block.x, list) for block in blocks):
        names: list[str | None] = []
        for b in blocks:
            names += [image.name for image in b.x] if isinstance(b.x, list) else [None] * len(b)
        with _durable(folder / NAMES) as file:
            file.write(json.dumps(names).encode())


class _Tally:
    """The statistics of the inputs, gathered a chunk at a time."""

    def __init__(self) -> None:
        self.values = self.nonzero = self.rows = 0
        self.whole = self.nonnegative = True
        self.origin: Array | None = None
        self.sums: Array = np.zeros((2, 1))

    def add(self, x: Array) -> None:
        self.values += x.size
        self.nonzero += int(np.count_nonzero(x))
        if x.ndim > 2:
            return
        self.rows += len(x)
        self.nonnegative = self.nonnegative and bool(x.min() >= 0)
        self.whole = self.whole and bool((x == np.rint(x)).all())
        if self.origin is None:
            self.origin = x[0].astype(np.float64)
        shifted = x - self.origin
        self.sums = self.sums + np.stack([shifted.sum(0), np.einsum("ij,ij->j", shifted, shifted)])

    def statistics(self) -> Statistics:
        mean, square = self.sums / max(self.rows, 1)
        deviations = np.sqrt(np.maximum(square - mean**2, 0))
        varying = deviations[deviations > 0]
        return Statistics(
            counts=self.whole and self.nonnegative,
            nonnegative=self.nonnegative,
            zeros=1 - self.nonzero / self.values,
            scale_spread=float(varying.max() / np.median(varying)) if len(varying) else 1.0,
        )


def _hash(description: object, content: bytes | bytearray) -> str:
    return hashlib.sha256(json.dumps(description).encode() + content).hexdigest()[:32]


def _npy(array: Array) -> bytes:
    """Through memory, because NumPy's own writes to a file hide the cause of a failure."""
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@contextmanager
def _durable(path: Path) -> Iterator[IO[bytes]]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
