"""The stored data sets: one folder each, which appears whole and never changes."""

import builtins
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sweepd.data import readers, writer
from sweepd.data.benchmarks.built_in import BUILT_IN
from sweepd.data.blocks import Block, Reading, is_disk_full
from sweepd.data.dataset import MANIFEST, Dataset, read_manifest
from sweepd.data.manifest import Manifest
from sweepd.data.parts import ReadOptions, Upload
from sweepd.errors import Conflict, DiskFull, Invalid, NotFound
from sweepd_spaces.strict import unknown

__all__ = ["Dataset", "DatasetStore", "ReadOptions", "Upload", "check_name"]

_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")


def check_name(name: str) -> None:
    """Refuse a name that cannot be stored, before its files are received."""
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{name[:100]!r} cannot name a data set; use up to 64 letters, digits, '.', '_' and "
            "'-', starting and ending with a letter or digit"
        )
    if name.lower() in BUILT_IN:
        raise Conflict(f"{name!r} is the name of a built-in data set; choose another")


class DatasetStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._scratch = root / ".scratch"

    def list(self) -> builtins.list[Manifest]:
        manifests = []
        for name in self._folder_names():
            with suppress(FileNotFoundError):  # deleted meanwhile
                manifests.append(self._manifest(name))
        return manifests

    def get(self, name: str) -> Manifest:
        with suppress(FileNotFoundError):
            if _NAME.fullmatch(name) and (manifest := self._manifest(name.lower())).name == name:
                return manifest
        raise NotFound(unknown("data set", name, [manifest.name for manifest in self.list()]))

    def open(self, name: str) -> Dataset:
        return Dataset(self.root / self.get(name).name.lower())

    def add(
        self, name: str, parts: Sequence[Upload], options: ReadOptions | None = None
    ) -> Manifest:
        """Read and store the files, or store nothing. Adding the same content again is harmless."""
        check_name(name)
        return self._store(name, partial(readers.read, parts), options or ReadOptions())

    def delete(self, name: str) -> None:
        if self.get(name).built_in:
            raise Conflict(f"{name!r} is built in, and cannot be deleted")
        with self.scratch() as bin_, suppress(FileNotFoundError):
            (self.root / name.lower()).rename(bin_ / "deleted")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder on the library's disk, removed afterwards. A full disk becomes `DiskFull`."""
        try:
            self._scratch.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
                yield Path(folder)
        except OSError as error:
            if is_disk_full(error):
                raise DiskFull("the server's disk is full; nothing was stored") from error
            raise

    def clean(self) -> None:
        """Remove what interrupted uploads left. Call it when no upload is under way."""
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _folder_names(self) -> builtins.list[str]:
        return sorted({file.parent.name for file in self.root.glob(f"*/{MANIFEST}")} | {*BUILT_IN})

    def _manifest(self, folder_name: str) -> Manifest:
        folder = self.root / folder_name
        if folder_name in BUILT_IN and not folder.exists():
            make, credit = BUILT_IN[folder_name]
            return self._store(folder_name, lambda _: make(), ReadOptions(credit=credit))
        return read_manifest(folder)

    def _store(
        self, name: str, read: Callable[[Reading], Sequence[Block]], options: ReadOptions
    ) -> Manifest:
        # In lower case, so that names clash alike on every file system.
        folder = self.root / name.lower()
        with self.scratch() as scratch:
            reading, draft = Reading(options, scratch), scratch / "draft"
            draft.mkdir()
            manifest = writer.write(draft, name, read(reading), reading, name in BUILT_IN)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
        stored = read_manifest(folder)
        if (stored.name, stored.fingerprint) != (name, manifest.fingerprint):
            raise Conflict(
                f"there is already a data set {stored.name!r}, and a stored one never changes; "
                "choose another name, or delete it first"
            )
        return stored
