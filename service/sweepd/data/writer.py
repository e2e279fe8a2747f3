"""Writes the blocks of an upload as a stored data set."""

import hashlib
import io
import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from sweepd.data import groups, labels, limits, rows
from sweepd.data.blocks import Block, Reading, are_whole, typed
from sweepd.data.dataset import IDS, MANIFEST, NAMES
from sweepd.data.manifest import Domain, Manifest, Segment, Statistics
from sweepd.errors import Invalid
from sweepd_spaces.schema import features
from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import category_key
from sweepd_trainers.matrices import thinning
from sweepd_trainers.profiler import statistics

SPARSE = 0.25
"""Sparse files stay sparse if at most this share of their values is not 0."""
_SPLIT_ORDER = [None, "train", "val", "test"]
_CODED = ("category", "date")
_STATISTICS_VALUES = 2**22


def write(folder: Path, blocks: Sequence[Block], reading: Reading, **about: Any) -> Manifest:
    """`about` has the manifest's fields that do not come from the files."""
    blocks = _ordered(blocks)
    shape = rows.common_shape(blocks, reading)
    count = sum(map(len, blocks))
    size = count * math.prod(shape) * (1 if len(shape) > 1 else 4)
    limits.check("the data set", count, limits.MAX_ROWS, "rows")
    limits.check("the data set", size, limits.MAX_STORED_BYTES, "bytes once decoded")
    classes, y = labels.encode(blocks, reading)

    sparse = sum(getattr(b.x, "nnz", size) for b in blocks) <= SPARSE * count * math.prod(shape)
    survey = _Survey(count, shape)
    chunks = map(survey.add, (chunk for block in blocks for chunk in rows.chunks(block, shape)))
    if sparse:
        _write_sparse(folder, chunks)
    else:
        _write_dense(folder, chunks, (count, *shape))
    duplicates = groups.first_rows(np.frombuffer(survey.digests, np.uint64))
    joined = groups.join(blocks, duplicates, reading)
    file_rows = np.concatenate(
        [np.arange(len(b)) if b.file_rows is None else b.file_rows for b in blocks]
    )
    for stem, array in {"labels": y, "groups": joined, "file_rows": file_rows}.items():
        _write_array(folder, stem, array.astype(np.int32))
    _write_names(folder, blocks)
    if reading.id_column:
        _write_ids(folder, blocks)

    columns = features(reading.table)
    names = [column.name for column in columns] or None
    coding = [(c.kind, [*map(category_key, c.categories)]) for c in columns if c.kind in _CODED]
    content = y.tobytes() + (joined.astype(np.int32).tobytes() if reading.group_column else b"")
    inputs_fingerprint = _hash([*shape, *coding], survey.digests)
    layout = [(block.domain, block.split, len(block)) for block in blocks]
    manifest = Manifest(
        fingerprint=_hash([inputs_fingerprint, layout, classes, names], content),
        inputs_fingerprint=inputs_fingerprint,
        kind="images" if len(shape) > 1 else "features",
        rows=count,
        shape=shape,
        classes=classes,
        domains=_domains(blocks, y),
        table=reading.table,
        columns=names,
        label_column=reading.label_column,
        domain_column=reading.domain_column,
        id_column=reading.id_column,
        group_column=reading.group_column,
        sparse=sparse,
        set_aside={column.name: column.reason for column in reading.table if column.reason},
        first_index=reading.first_index,
        duplicates=int((duplicates != np.arange(count)).sum()),
        notes=list(dict.fromkeys(reading.notes)),
        statistics=Statistics(**statistics(np.concatenate(survey.sample))),
        credit=reading.options.credit,
        created=datetime.now(UTC),
        **about,
    )
    write_manifest(folder, manifest)
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    with _durable(folder / MANIFEST) as file:
        file.write(manifest.model_dump_json(indent=2).encode())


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
                f"domain {name!r}; join them, or give one another domain or split"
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


def _write_ids(folder: Path, blocks: Sequence[Block]) -> None:
    """A slice at a time, since millions of Python's strings would outweigh the table."""
    whole = all(map(are_whole, _id_slices(blocks)))
    with _durable(folder / IDS) as file:
        for i, ids in enumerate(_id_slices(blocks)):
            file.write((b"," if i else b"[") + json.dumps(typed(ids, whole))[1:-1].encode())
        file.write(b"]")


def _id_slices(blocks: Sequence[Block]) -> Iterator[list[str]]:
    return (block.id_texts(i, i + 2**16) for block in blocks for i in range(0, len(block), 2**16))


def _write_dense(folder: Path, chunks: Iterable[Array], shape: tuple[int, ...]) -> None:
    # Written and not mapped: on a full disk, a write to a map kills the process.
    with _durable(folder / "inputs.npy") as file:
        dtype = np.dtype(np.uint8 if len(shape) > 2 else np.float32)
        header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for chunk in chunks:
            file.write(chunk.data)


def _write_sparse(folder: Path, chunks: Iterable[Array]) -> None:
    data, indices, counts = [], [], [np.zeros(1, np.int64)]
    for chunk in chunks:
        row, column = np.nonzero(chunk)
        data.append(chunk[row, column])
        indices.append(column.astype(np.int32))
        counts.append(np.bincount(row, minlength=len(chunk)))
    _write_array(folder, "data", np.concatenate(data))
    _write_array(folder, "indices", np.concatenate(indices))
    _write_array(folder, "indptr", np.concatenate(counts).cumsum())


class _Survey:
    """A digest of each row that passes, and a sample of them."""

    def __init__(self, count: int, shape: tuple[int, ...]) -> None:
        self.digests = bytearray()
        self.sample: list[Array] = []
        self._sampled = np.zeros(count, bool)
        self._sampled[thinning(count, shape, _STATISTICS_VALUES)] = True

    def add(self, chunk: Array) -> Array:
        start = len(self.digests) // 8
        self.sample.append(chunk[self._sampled[start : start + len(chunk)]])
        self.digests += b"".join([hashlib.sha256(row.data).digest()[:8] for row in chunk])
        return chunk


def _hash(description: object, content: bytes | bytearray) -> str:
    return hashlib.sha256(json.dumps(description).encode() + content).hexdigest()[:32]


def _write_array(folder: Path, stem: str, array: Array) -> None:
    """Through memory, because NumPy's own writes to a file hide the cause of a failure."""
    buffer = io.BytesIO()
    np.save(buffer, array)
    with _durable(folder / f"{stem}.npy") as file:
        file.write(buffer.getbuffer())


@contextmanager
def _durable(path: Path) -> Iterator[IO[bytes]]:
    with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
