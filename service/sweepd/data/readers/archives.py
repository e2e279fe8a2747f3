"""The files inside a folder or an archive. A member's own name never becomes a path on disk."""

import bz2
import gzip
import lzma
import os
import re
import stat
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Any

from sweepd.data import limits
from sweepd.data.blocks import Reading, parsing
from sweepd.data.parts import Upload
from sweepd.errors import Invalid, TooLarge

Name = tuple[str, ...]
Member = tuple[str, Callable[[], IO[bytes] | None]]

_ARCHIVE = re.compile(r"\.(zip|tgz|tar|(tar\.)?(gz|bz2|xz))$", re.IGNORECASE)
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_CLUTTER = ("__macosx", "thumbs.db", "desktop.ini")


def is_archive(filename: str) -> bool:
    return bool(_ARCHIVE.search(filename))


def stem(filename: str) -> str:
    return PurePath(_ARCHIVE.sub("", filename)).name


def members(upload: Upload, reading: Reading) -> dict[Name, Path]:
    """Each file's name inside the upload, in order, and where it is on disk. None is hidden."""
    found = _walk(upload) if upload.path.is_dir() else _extract(upload, reading)
    return dict(sorted(found.items()))


def open_zip(file: IO[bytes], filename: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(_Guarded(file, filename))
    limits.check(filename, len(archive.filelist), limits.MAX_ARCHIVE_MEMBERS, "members")
    for info in archive.filelist:
        if info.flag_bits & 1:
            raise Invalid(f"{filename} has a password; pack it without one")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # Python inflates the other kinds with no bound on memory.
            raise Invalid(f"{filename} is compressed in an unusual way; zip it with deflate")
    return archive


class _Guarded:
    """Refuses a huge read, which is how zipfile and tarfile take in an index or a header."""

    def __init__(self, file: IO[bytes], filename: str) -> None:
        self._file, self._filename = file, filename

    def read(self, size: int = -1) -> bytes:
        limits.check(self._filename, size, limits.MAX_ARCHIVE_INDEX_BYTES, "bytes of member names")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def _hidden(part: str) -> bool:
    return part.startswith((".", "~$")) or part.lower() in _CLUTTER


def _walk(upload: Upload) -> dict[Name, Path]:
    found: dict[Name, Path] = {}
    for folder, folders, files in os.walk(upload.path, followlinks=True):
        folders[:] = [name for name in folders if not _hidden(name)]
        inside = Path(folder).relative_to(upload.path).parts
        found |= {(*inside, name): Path(folder, name) for name in files if not _hidden(name)}
        limits.check(upload.filename, len(found), limits.MAX_ARCHIVE_MEMBERS, "files")
    return found


def _extract(upload: Upload, reading: Reading) -> dict[Name, Path]:
    folder, file = Path(tempfile.mkdtemp(dir=reading.scratch)), upload.filename
    room = reading.allowance.room_to_unpack(upload.path.stat().st_size)
    unpack = _zip if file.lower().endswith(".zip") else _stream
    found: dict[Name, Path] = {}
    with parsing(upload.path, file, "an archive"), closing(unpack(upload, room)) as contents:
        for text, open_member in contents:
            name = _name(text, file)
            if not name or any(map(_hidden, name)):
                continue
            if name in found:
                raise Invalid(f"{file} holds {text[:200]!r} twice")
            found[name] = folder / str(len(found))
            source = open_member()
            assert source is not None
            with source, found[name].open("wb") as copy:
                while chunk := source.read(2**20):
                    room -= len(chunk)
                    _check_room(file, room)
                    reading.allowance.unpacked += copy.write(chunk)
    return found


def _name(text: str, file: str) -> Name:
    parts = re.split(r"[/\\]", text)
    if ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", text):
        raise Invalid(f"{file} holds {text[:200]!r}, a path that leads outside the archive")
    limits.check(f"a path in {file}", len(text), limits.MAX_ARCHIVE_PATH, "characters")
    # Names that are not UTF-8 must still go into messages and JSON.
    return tuple(p.encode(errors="replace").decode() for p in parts if p not in ("", "."))


def _check_room(file: str, room: int) -> None:
    if room < 0:
        raise TooLarge(
            f"{file} unpacks to too much; the limit is {limits.MAX_EXPANSION} times an archive's "
            f"size, and {limits.MAX_ARCHIVE_BYTES // limits.GIB} GiB in all"
        )


def _link(file: str, member: str) -> Invalid:
    return Invalid(f"{file} holds {member[:200]!r}, a link or device; pack the files themselves")


def _zip(upload: Upload, room: int) -> Generator[Member, None, None]:
    with upload.path.open("rb") as file, open_zip(file, upload.filename) as archive:
        _check_room(upload.filename, room - sum(info.file_size for info in archive.filelist))
        for info in archive.filelist:
            if stat.S_ISLNK(info.external_attr >> 16):
                raise _link(upload.filename, info.filename)
            if not info.filename.endswith(("/", "\\")):
                yield _zip_name(info), partial(archive.open, info)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 names without the flag that says so."""
    if not info.flag_bits & 0x800:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _stream(upload: Upload, room: int) -> Generator[Member, None, None]:
    """A tar archive, or one compressed file."""
    file, suffixes = upload.filename, PurePath(upload.filename.lower()).suffixes
    with _DECOMPRESSORS.get(suffixes[-1], open)(upload.path, "rb") as stream:
        if not {".tar", ".tgz"} & {*suffixes[-2:]}:
            yield stem(file), lambda: stream
            return
        guarded: Any = _Guarded(stream, file)
        with tarfile.open(fileobj=guarded, mode="r:") as archive:
            for count, info in enumerate(archive, 1):
                limits.check(file, count, limits.MAX_ARCHIVE_MEMBERS, "members or more")
                _check_room(file, room - info.offset_data - info.size)
                if info.isfile():
                    yield info.name, partial(archive.extractfile, info)
                elif not info.isdir():
                    raise _link(file, info.name)
