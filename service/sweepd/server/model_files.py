"""Telling a whole model file from a damaged one, without loading it."""

import zipfile
from functools import lru_cache
from pathlib import Path

from sweepd.errors import Conflict
from sweepd.scheduler.ipc import ModelFile


def checked(path: Path, may_lack: bool) -> ModelFile:
    """`may_lack` says that its trainer may be one that saves no weights."""
    name = "/".join(path.parts[-3:])
    try:
        stat = path.stat()
        file = ModelFile(path, (stat.st_ino, stat.st_size, stat.st_ctime_ns))
        if _is_whole(file):
            return file
        fault = "is damaged" if stat.st_size else "is empty"
    except FileNotFoundError:
        if may_lack:
            raise Conflict(
                f"there is no model file {name}: its trainer saves no weights, or it was removed"
            ) from None
        fault = "is missing"
    except OSError as error:
        fault = f"cannot be read ({error.strerror})"
    raise Conflict(
        f"the model file {name} {fault}; restore it from a backup, or train it again from the "
        "best spec"
    )


@lru_cache(256)
def _is_whole(file: ModelFile) -> bool:
    with file.path.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                return bool(archive.namelist()) and archive.testzip() is None
        except Exception:  # zipfile raises many kinds
            return False
