"""Downloads a benchmark on the client's machine. The server never fetches an address."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import httpx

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
    folder.mkdir(parents=True, exist_ok=True)
    downloads = []
    for source in benchmark.sources:
        path = folder / source.filename
        if not (path.exists() and _is_sound(path, source)):
            _download(source, path, progress or (lambda *_: None))
        downloads.append(Upload(path, source.filename, source.domain))
    return benchmark.prepare(downloads, folder) if benchmark.prepare else downloads


def _is_sound(path: Path, source: Source) -> bool:
    if source.checksum is None:
        return True
    algorithm, expected = source.checksum.split(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == expected


def _download(source: Source, path: Path, progress: Progress) -> None:
    partial = path.with_name(f"{path.name}.partial")
    try:
        with (
            httpx.stream("GET", source.url, follow_redirects=True, timeout=60) as response,
            partial.open("wb") as file,
        ):
            response.raise_for_status()
            size = int(response.headers.get("content-length", 0)) or None
            for chunk in response.iter_bytes():
                file.write(chunk)
                progress(source.filename, response.num_bytes_downloaded, size)
        if not _is_sound(partial, source):
            raise Unavailable(f"{source.url} gave a file that fails its checksum {source.checksum}")
        partial.replace(path)
    except httpx.HTTPError as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise Unavailable(
            f"could not download {source.url}: {cause}; try again, or put the file at {path}"
        ) from error
    finally:
        partial.unlink(missing_ok=True)
