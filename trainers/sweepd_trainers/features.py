"""A frozen backbone's features, computed once for each image and shared through the disk."""

import hashlib
import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout

from sweepd_trainers.backbones import Backbone, centre, load_backbone, weights_file
from sweepd_trainers.contract import Array, Context

CHUNK = 128
"""Images to a write: the most that an interrupted run loses."""

log = logging.getLogger(__name__)


def frozen_features(
    images: Array, backbone: str, context: Context, key: str | None = None
) -> Array:
    """float32 (rows, width) features of uint8 (rows, height, width, 3) images.

    `key` names a stored data set. Its features are kept in `context.disk_cache` under each image's
    content, so other data sets that hold the image reuse them. Images with no key leave no trace.
    """
    file = weights_file(backbone, context.weights_folder)
    version = f"{file.stat().st_size}-{file.stat().st_mtime_ns}" if file else "hub"

    def compute(rows: Sequence[int]) -> Array:
        network = _network(backbone, context.weights_folder, version, context.device)
        return _extract(network, images, rows, context.device)

    if key is None or context.disk_cache is None or not len(images):
        return compute(range(len(images)))
    shape = str(images.shape[1:]).encode()
    digests = [hashlib.sha256(shape + image.tobytes()).digest() for image in images]
    row_of = {digest: row for row, digest in enumerate(digests)}
    found: dict[bytes, Array] = {}

    def fill(wanted: Iterable[bytes]) -> None:
        if missing := [digest for digest in wanted if digest not in found]:
            found.update(zip(missing, compute([row_of[d] for d in missing]), strict=True))

    try:
        store = _Store(context.disk_cache / "features" / f"{backbone}-{version}")
        store.share(list(row_of), found, fill)
    except (OSError, sqlite3.Error) as error:  # such as a full disk
        log.warning("going on without the feature cache: %s", error)
        fill(row_of)
    return np.stack([found[digest] for digest in digests])


@lru_cache(maxsize=1)
def _network(name: str, folder: Path | None, version: str, device: str) -> Backbone:
    return load_backbone(name, folder).to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


@torch.no_grad()
def _extract(network: Backbone, images: Array, rows: Sequence[int], device: str) -> Array:
    features = np.empty((len(rows), network.width), np.float32)
    size = 8 if device == "cpu" else 64
    for start in range(0, len(rows), size):
        batch = torch.from_numpy(images[list(rows[start : start + size])]).to(device)
        features[start : start + size] = network(centre(batch, network.size)).cpu().numpy()
    return features


class _Store:
    """One backbone's features by image digest, shared by the processes of one machine."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def share(
        self, digests: list[bytes], found: dict[bytes, Array], fill: Callable[[list[bytes]], None]
    ) -> None:
        """Put every digest in `found`: from the store, or else by `fill`, storing what it adds."""
        found |= self._read(digests)
        chunks = [digests[start : start + CHUNK] for start in range(0, len(digests), CHUNK)]
        # First take only the chunks that no other worker is on, so that workers share the work.
        for timeout in (0, -1):
            for chunk in chunks:
                if all(digest in found for digest in chunk):
                    continue
                with suppress(Timeout), FileLock(self.folder / f"{chunk[0][0]}.lock", timeout):
                    found |= self._read(chunk)
                    fill(chunk)
                    self._write({digest: found[digest] for digest in chunk})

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
