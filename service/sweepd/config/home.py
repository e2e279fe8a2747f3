"""The folder that holds all of a server's state."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

DEFAULT_HOME, DEFAULT_PORT = Path("~/.sweepd"), 8470
_CONTENTS = (
    *("sweepd.db*", "id", "token", "sessions.json", "address", "server.lock", "dispatcher.*"),
    *("datasets", "experiments", "scripts", "cache", "downloads", "ray", "reserve"),
)
"""Ours, in a folder that may hold the operator's files too."""


@dataclass(frozen=True)
class Home:
    root: Path

    def create(self) -> None:
        """Make it, or close to other users one that was made, copied or restored open."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A sticky folder, such as /tmp, is everyone's: only what we keep in it is closed.
        if not self.root.stat().st_mode & stat.S_ISVTX:
            _close(self.root.resolve())
        for pattern in _CONTENTS:
            for path in self.root.glob(pattern):
                _close(path, below=True)

    @property
    def database(self) -> Path:
        return self.root / "sweepd.db"

    @property
    def identity(self) -> Path:
        """Pairs the home with its PostgreSQL database."""
        return self.root / "id"

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    @property
    def scripts(self) -> Path:
        return self.root / "scripts"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def reserve(self) -> Path:
        """Holds room for deleting things when the disk is full."""
        return self.root / "reserve"

    @property
    def token(self) -> Path:
        return self.root / "token"

    @property
    def sessions(self) -> Path:
        return self.root / "sessions.json"

    @property
    def address(self) -> Path:
        """Holds the URL of the running server."""
        return self.root / "address"

    @property
    def lock(self) -> Path:
        """Held by the running server."""
        return self.root / "server.lock"

    @property
    def ray(self) -> Path:
        """`HOME` for Ray's processes."""
        return self.root / "ray"

    @property
    def ray_scratch(self) -> Path:
        """A link to Ray's temporary folder, whose own path must be short enough for sockets."""
        return self.ray / "scratch"

    @property
    def dispatcher_log(self) -> Path:
        return self.root / "dispatcher.log"

    @property
    def experiments(self) -> Path:
        return self.root / "experiments"


def _close(path: Path, below: bool = False) -> None:
    # A mounted volume can belong to another user. What we write in it is still private.
    with suppress(PermissionError, FileNotFoundError):
        mode = path.lstat().st_mode
        if mode & 0o077 and not stat.S_ISLNK(mode):
            for child in path.iterdir() if below and stat.S_ISDIR(mode) else ():
                _close(child, below)
            path.chmod(stat.S_IMODE(mode) & ~0o077)


@contextmanager
def private_files() -> Iterator[None]:
    """Meanwhile, whatever this process and those that it starts write is their user's alone."""
    before = os.umask(0o077)
    try:
        yield
    finally:
        os.umask(before)


def write_whole(path: Path, content: bytes) -> None:
    """Readers and crashes see the old file or the new one. Only its owner can read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
