"""Storing a file or a folder as a trainer."""

import io
import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from sweepd import limits
from sweepd.client.connection import Connection, route
from sweepd.errors import Invalid, TooLarge
from sweepd.records.script import Script
from sweepd.views import Page

LEFT_OUT = ("__pycache__", "node_modules")
"""Beside hidden files, which may hold secrets, and virtual environments."""


class Scripts(Connection):
    def add_script(
        self,
        name: str,
        path: str | os.PathLike[str],
        command: str | None = None,
        packages: Sequence[str] = (),
        seed_parameter: str | None = None,
    ) -> Script:
        """Store a file or a folder as the trainer `name`, or as a new version of it."""
        params = {"name": name, "command": command, "seed_parameter": seed_parameter}
        return self._read(
            Script,
            "/scripts",
            "POST",
            params=params | {"package": list(packages)},
            content=_packed(Path(path).expanduser()),
            headers={"Content-Type": "application/zip"},
        )

    def scripts(self) -> list[Script]:
        """The latest version of each."""
        return self._read(Page[Script], "/scripts").items

    def script_versions(self, name: str) -> list[Script]:
        return self._read(Page[Script], route("scripts", name)).items

    def delete_script(self, name: str) -> None:
        self._request("DELETE", route("scripts", name))


def _packed(path: Path) -> bytes:
    if not path.exists():
        raise Invalid(f"there is no file or folder {str(path)!r}")
    root, files = (path, list(_files(path))) if path.is_dir() else (path.parent, [path])
    if sum(file.stat().st_size for file in files) > limits.SCRIPT_BYTES:
        largest = max(files, key=lambda file: file.stat().st_size)
        limit = f"{limits.SCRIPT_BYTES // 2**20} MiB"
        raise TooLarge(f"{path} is past a script's limit of {limit}; its largest file is {largest}")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.relative_to(root))
    return content.getvalue()


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in LEFT_OUT:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not (path.is_symlink() or (path / "pyvenv.cfg").exists()):
            yield from _files(path)
