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
from sweepd.data.dataset import MANIFEST, Damaged, Dataset, read_manifest
from sweepd.data.manifest import DamagedDataset, Manifest
from sweepd.data.parts import ReadOptions, Upload, naming_options
from sweepd.errors import Conflict, DiskFull, Invalid, NotFound
from sweepd_spaces.strict import unknown

__all__ = ["Dataset", "DatasetStore", "ReadOptions", "Upload", "check_name"]

_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")


def check_name(name: str) -> None:
    """Refuse a name that cannot be stored, before its files are received."""
    problem = {"field": "name", "value": name[:100]}
    if not _NAME.fullmatch(name):
        message = (
            f"{name[:100]!r} cannot name a data set; use up to 64 letters, digits, '.', '_' and "
            "'-', starting and ending with a letter or digit"
        )
        raise Invalid(message, [problem | {"message": message}])
    if name.lower() in BUILT_IN:
        raise _conflict("name", f"{name!r} is the name of a built-in data set; choose another")


def _conflict(field: str, message: str) -> Conflict:
    return Conflict(message, [{"field": field, "value": None, "message": message}])


class DatasetStore:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._scratch = root / ".scratch"

    def list(self) -> builtins.list[Manifest]:
        """The sound ones."""
        return [found for found in self.survey() if isinstance(found, Manifest)]

    def damaged(self) -> builtins.list[DamagedDataset]:
        return [found for found in self.survey() if isinstance(found, DamagedDataset)]

    def survey(self) -> Iterator[Manifest | DamagedDataset]:
        for name in self._folder_names():
            try:
                yield self._open(name).manifest
            except Damaged as error:
                if (self.root / name).exists():  # or else deleted meanwhile
                    yield DamagedDataset(name=error.name, reason=error.reason)

    def get(self, name: str) -> Manifest:
        return self.open(name).manifest

    def open(self, name: str) -> Dataset:
        self._identify(name)
        return self._open(name.lower())

    def submitter(self, name: str) -> str | None:
        """None for the owner, whose it also is once its manifest is lost."""
        manifest = self._identify(name)
        return manifest.submitted_by if manifest else None

    def add(
        self,
        name: str,
        parts: Sequence[Upload],
        options: ReadOptions | None = None,
        submitted_by: str | None = None,
    ) -> Manifest:
        """Read and store the files, or store nothing.

        Adding the same content again is harmless, and mends its arrays if they are damaged.
        """
        check_name(name)
        read = partial(readers.read, parts)
        with naming_options():
            return self._store(name, read, options or ReadOptions(), submitted_by)

    def delete(self, name: str) -> None:
        self._identify(name)
        if name in BUILT_IN:
            raise Conflict(f"{name!r} is built in, and cannot be deleted")
        self._remove(name.lower())

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder on the library's disk, removed afterwards. A full disk becomes `DiskFull`."""
        try:
            for place in (self.root, self._scratch):
                place.mkdir(0o700, parents=True, exist_ok=True)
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
        names = {folder.name for folder in self.root.glob("*/") if _NAME.fullmatch(folder.name)}
        return sorted({name for name in names if name == name.lower()} | {*BUILT_IN})

    def _identify(self, name: str) -> Manifest | None:
        """Raises `NotFound`. None where there is such a data set, but no manifest yet or now."""
        folder = self.root / name.lower()
        if name in BUILT_IN:
            return None
        if _NAME.fullmatch(name) and folder.is_dir():
            try:
                if (manifest := read_manifest(folder)).name == name:
                    return manifest
            except Damaged:
                return None
        raise NotFound(unknown("data set", name, [found.name for found in self.survey()]))

    def _remove(self, folder_name: str) -> None:
        with self.scratch() as bin_, suppress(FileNotFoundError):
            (self.root / folder_name).rename(bin_ / "deleted")

    def _open(self, folder_name: str) -> Dataset:
        folder = self.root / folder_name
        if folder_name in BUILT_IN:
            if folder.exists():
                with suppress(Damaged):
                    return Dataset(folder)
                self._remove(folder_name)
            make, credit = BUILT_IN[folder_name]
            self._store(folder_name, lambda _: make(), ReadOptions(credit=credit), None)
        return Dataset(folder)

    def _store(
        self,
        name: str,
        read: Callable[[Reading], Sequence[Block]],
        options: ReadOptions,
        submitted_by: str | None,
    ) -> Manifest:
        # In lower case, so that names clash alike on every file system.
        folder = self.root / name.lower()
        with self.scratch() as scratch:
            reading, draft = Reading(options, scratch), scratch / "draft"
            draft.mkdir(0o700)
            about = {"name": name, "built_in": name in BUILT_IN, "submitted_by": submitted_by}
            manifest = writer.write(draft, read(reading), reading, **about)
            try:
                draft.rename(folder)
                return manifest
            except OSError:
                if not folder.exists():
                    raise
            return _add_again(folder, draft, manifest, options)


def _add_again(folder: Path, draft: Path, new: Manifest, options: ReadOptions) -> Manifest:
    stored = read_manifest(folder)
    other_ids = options.id and new.id_column != stored.id_column
    if (stored.name, stored.fingerprint) != (new.name, new.fingerprint) or other_ids:
        raise _conflict(
            "name",
            f"there is already a data set {stored.name!r}, and a stored one never changes; "
            "choose another name, or delete it first",
        )
    if new.credit not in (None, stored.credit):
        if new.submitted_by not in (None, stored.submitted_by):
            message = f"{stored.name!r} was added by someone else, who alone can change its credit"
            raise _conflict("credit", message)
        stored.credit = new.credit
        writer.write_manifest(draft, stored)
        (draft / MANIFEST).replace(folder / MANIFEST)
    try:
        Dataset(folder)
    except Damaged:
        for file in draft.iterdir():
            if file.name != MANIFEST and new.sparse == stored.sparse:
                file.replace(folder / file.name)
    return Dataset(folder).manifest
