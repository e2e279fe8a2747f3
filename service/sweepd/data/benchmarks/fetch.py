"""Downloads a benchmark on the client's machine. The server never fetches an address."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sweepd.data.benchmarks.catalog import BENCHMARKS, Source
from sweepd.data.parts import Upload
from sweepd.errors import NotFound, Unavailable
from sweepd_spaces.strict import unknown

__all__ = ["BENCHMARKS", "Progress", "fetch"]

Progress = Callable[[str, int, int | None], None]
"""Called with a file's name, the bytes received, and its size where the server states it."""


def fetch(name: str, folder: Path, progress: Progress | None = None) -> list[Upload]:
    """The parts of a benchmark, ready to upload. Sound files already in `folder` are reused."""
    if name not in BENCHMARKS:
        raise NotFound(unknown("benchmark", name, BENCHMARKS))
    benchmark = BENCHMARKS[name]
    downloads = [
        Upload(_download(source, folder, progress), source.filename, source.domain)
        for source in benchmark.sources
    ]
    return benchmark.prepare(downloads, folder) if benchmark.prepare else downloads


def _download(source: Source, folder: Path, progress: Progress | None) -> Path:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    path, bar = folder / source.filename, progress and _Bar(source.filename, progress)
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=60)
    try:
        pooch.retrieve(source.url, source.checksum, source.filename, folder, downloader=downloader)
    except OSError as error:
        if error.errno:  # the disk's, since the errors of requests have none
            raise
        raise Unavailable(
            f"could not download {source.url}: {error}; try again, or put the file at {path}"
        ) from error
    except ValueError as error:
        message = f"{source.url} gave a file that fails its checksum {source.checksum}"
        raise Unavailable(message) from error
    return path


@dataclass
class _Bar:
    """As much of tqdm as pooch calls."""

    file: str
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        self.progress(self.file, min(self.done, self.total or self.done), self.total or None)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
