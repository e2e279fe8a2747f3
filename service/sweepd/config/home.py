"""The folder that holds all of a server's state."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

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
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def token(self) -> Path:
        return self.root / "token"

    @property
    def address(self) -> Path:
        """Holds the URL of the running server."""
        return self.root / "address"

    @property
    def ray(self) -> Path:
        """`HOME` for Ray's processes."""
        return self.root / "ray"

    @property
    def ray_token(self) -> Path:
        return self.ray / ".ray" / "auth_token"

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

    def model(self, experiment: str, trial: int) -> Path:
        return self.experiments / experiment / f"{trial}.model.zip"

    def predictions(self, experiment: str, trial: int) -> Path:
        return self.experiments / experiment / f"{trial}.predictions.npy"

    def checkpoint(self, experiment: str, trial: int) -> Path:
        return self.experiments / experiment / f"{trial}.checkpoint.safetensors"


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
