"""A frozen backbone's features, computed once for each image and shared through the disk."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import lru_cache, partial
from math import ceil
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import Tensor

from sweepd_trainers.backbones import (
    Backbone,
    NoRandomWeights,
    centre,
    load_backbone,
    reporting_downloads,
    weights_file,
)
from sweepd_trainers.contract import Array, Context, Precision
from sweepd_trainers.cpu_kernels import OneDNN, has_onednn
from sweepd_trainers.devices import cause, native_bfloat16, use_built_kernels

CHUNKS, LARGEST_CHUNK = 48, 128
"""Workers divide the images in chunks. One is the most that an interrupted run loses, and the
longest that a worker waits for another."""

log = logging.getLogger(__name__)
_failures: dict[tuple[str, str], str] = {}
"""Why a backbone runs plainly on a device, in this process."""


def precision_used(backbone: str, device: str, wanted: Precision = "bfloat16") -> Precision:
    """Emulated bfloat16 is many times slower than float32, and no closer to the real thing."""
    works = (backbone, device) not in _failures and native_bfloat16(torch.device(device))
    return wanted if works else "float32"


def feature_notes(backbone: str, device: str) -> dict[str, str]:
    if failure := _failures.get((backbone, device)):
        return {"features": f"the fast kernels failed, so plain float32 was used: {failure}"}
    half = precision_used(backbone, device) == "bfloat16"
    return {"features": "computed in bfloat16"} if half else {}


def frozen_features(
    images: Array,
    backbone: str,
    context: Context,
    key: str | None = None,
    precision: Precision = "float32",
) -> Array:
    """float32 (rows, width) features of uint8 (rows, height, width, 3) images.

    `key` names a stored data set. Its features are kept in `context.disk_cache` under each image's
    content, so other data sets that hold the image reuse them. Images with no key leave no trace.
    """
    try:
        used = precision_used(backbone, context.device, precision)
        return _features(images, backbone, context, key, used)
    except _FastPathFailed as error:
        _failures[backbone, context.device] = str(error)
        return _features(images, backbone, context, key, "float32")


def _features(
    images: Array, backbone: str, context: Context, key: str | None, precision: Precision
) -> Array:
    file = weights_file(backbone, context.weights_folder)
    version = f"{file.stat().st_size}-{file.stat().st_mtime_ns}" if file else "hub"
    device, plain = context.device, (backbone, context.device) in _failures

    def compute(rows: Sequence[int]) -> Array:
        with reporting_downloads(context.progress):
            folder = context.weights_folder
            extractor = _extractor(backbone, folder, version, device, precision, plain)
        return extractor.extract(images, rows)

    if key is None or context.disk_cache is None or not len(images):
        return compute(range(len(images)))
    shape = str(images.shape[1:]).encode()
    digests = [hashlib.sha256(shape + image.tobytes()).digest() for image in images]
    row_of = {digest: row for row, digest in enumerate(digests)}
    found: dict[bytes, Array] = {}

    def fill(wanted: Iterable[bytes]) -> None:
        if missing := [digest for digest in wanted if digest not in found]:
            found.update(zip(missing, compute([row_of[d] for d in missing]), strict=True))

    batch = _batch_size(device)
    size = min(batch * ceil(len(row_of) / CHUNKS / batch), LARGEST_CHUNK)
    name = f"{backbone}-{version}" + ("" if precision == "float32" else f"-{precision}")
    try:
        store = _Store(context.disk_cache / "features" / name)
        store.share(list(row_of), size, found, fill, partial(context.progress, "features"))
    except (OSError, sqlite3.Error) as error:  # such as a full disk
        log.warning("going on without the feature cache: %s", error)
        fill(row_of)
    return np.stack([found[digest] for digest in digests])


def _batch_size(device: str) -> int:
    return 4 if device == "cpu" else 64


class _FastPathFailed(Exception):
    pass


class _Extractor:
    def __init__(self, network: Backbone, device: str, precision: Precision, plain: bool) -> None:
        self.network = network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        self.device, self.half = device, precision == "bfloat16"
        self.kernels = None
        if device == "cpu" and has_onednn() and not plain:
            self.kernels = OneDNN(getattr(torch, precision))
        elif device != "cpu":
            use_built_kernels()

    @torch.no_grad()
    def extract(self, images: Array, rows: Sequence[int]) -> Array:
        features = np.empty((len(rows), self.network.width), np.float32)
        size = _batch_size(self.device)
        for start in range(0, len(rows), size):
            batch = torch.from_numpy(images[list(rows[start : start + size])]).to(self.device)
            outputs = self._forward(centre(batch, self.network.size))
            features[start : start + size] = outputs.float().cpu().numpy()
        return features

    def _forward(self, x: Tensor) -> Tensor:
        if not (self.half or self.kernels):
            return self.network(x)
        try:
            autocast = torch.autocast(x.device.type, torch.bfloat16, self.half)
            with autocast, self.kernels or nullcontext():
                return self.network(x)
        except torch.OutOfMemoryError:
            raise
        except (RuntimeError, AttributeError) as error:
            raise _FastPathFailed(cause(error)) from error


@lru_cache(maxsize=1)
def _extractor(
    name: str, folder: Path | None, version: str, device: str, precision: Precision, plain: bool
) -> _Extractor:
    with NoRandomWeights():
        network = load_backbone(name, folder)
    return _Extractor(network, device, precision, plain)


class _Store:
    """One backbone's features by image digest, shared by the processes of one machine."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def share(
        self,
        digests: list[bytes],
        size: int,
        found: dict[bytes, Array],
        fill: Callable[[list[bytes]], None],
        progress: Callable[[int, int], None],
    ) -> None:
        """Put every digest in `found`: from the store, or else by `fill`, storing what it adds."""
        found |= self._read(digests)
        chunks = [digests[start : start + size] for start in range(0, len(digests), size)]
        chunks = [chunk for chunk in chunks if any(digest not in found for digest in chunk)]
        # First take only the chunks that no other worker is on, so that workers share the work.
        left = sum(map(len, chunks))
        for chunk in chunks:
            progress(len(digests) - left, len(digests))
            with suppress(Timeout):
                self._complete(chunk, found, fill, timeout=0)
            left -= len(chunk)
        for chunk in chunks:
            if any(digest not in found for digest in chunk):
                self._complete(chunk, found, fill, timeout=-1)
        if chunks:
            progress(len(digests), len(digests))

    def _complete(
        self,
        chunk: list[bytes],
        found: dict[bytes, Array],
        fill: Callable[[list[bytes]], None],
        timeout: float,
    ) -> None:
        with FileLock(self.folder / f"{chunk[0][0]}.lock", timeout):
            found |= self._read(chunk)
            if missing := [digest for digest in chunk if digest not in found]:
                fill(missing)
                self._write({digest: found[digest] for digest in missing})

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.folder / "features.db", timeout=600)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS features (digest BLOB PRIMARY KEY, row BLOB)")
            yield db

    def _read(self, digests: list[bytes]) -> dict[bytes, Array]:
        with self._transaction() as db:
            return {
                digest: np.frombuffer(row, np.float32)
                for digest in digests
                for (row,) in db.execute("SELECT row FROM features WHERE digest = ?", (digest,))
            }

    def _write(self, features: dict[bytes, Array]) -> None:
        with self._transaction() as db:
            rows = [(digest, row.tobytes()) for digest, row in features.items()]
            db.executemany("INSERT OR IGNORE INTO features VALUES (?, ?)", rows)
