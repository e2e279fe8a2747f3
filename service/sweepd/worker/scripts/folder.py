"""The folder that a script runs in: a fresh copy of its files, and then whatever it writes."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

from sweepd import limits

STATE = "sweepd-checkpoint.json"


class TrialFolder:
    def __init__(self, path: Path, code: bytes) -> None:
        self.path = path
        with zipfile.ZipFile(io.BytesIO(code)) as archive:
            for member in archive.infolist():
                Path(archive.extract(member, path)).chmod(0o700)
        self._code = self._files()

    def restore(self, checkpoint: bytes) -> Any:
        """Returns the state that was packed with it. Raises if it is damaged."""
        with zipfile.ZipFile(io.BytesIO(checkpoint)) as archive:
            state = json.loads(archive.read(STATE))
            if archive.testzip():
                raise ValueError("a file in it has changed")
            archive.extractall(self.path, [name for name in archive.namelist() if name != STATE])
        return state

    def pack(self, name: str, state: Any) -> bytes | None:
        """What the script has written, and `state` as the file `name`; None if that is too much."""
        written = {path: s for path, s in self._files().items() if self._code.get(path) != s}
        if sum(size for size, _ in written.values()) > limits.SCRIPT_OUTPUT_BYTES:
            return None
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
            archive.writestr(name, json.dumps(state, indent=2))
            for path in sorted(written):
                archive.write(path, path.relative_to(self.path))
        return file.getvalue()

    def _files(self) -> dict[Path, tuple[int, int]]:
        """A link counts only if it stays in the folder."""
        inside = (p for p in self.path.rglob("*") if p.resolve().is_relative_to(self.path))
        stats = {path: path.stat() for path in inside if path.is_file()}
        return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}
