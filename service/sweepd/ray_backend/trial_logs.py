"""A worker's output, kept by job: for the trial's stored log, and as a file in Ray's dashboard."""

import io
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from sweepd import limits

FILES = 200
"""A worker keeps those of its latest jobs."""
FILE_CHARACTERS = 20 * 2**20


def log_file(job_name: str) -> str:
    """Inside Ray's folder of logs."""
    return f"sweepd/{job_name}.log"


class JobLogs:
    def __init__(self, logs: Path) -> None:
        self._logs, self._paths = logs, deque[Path]()
        self._file: TextIO | None = None
        self._room = 0
        self._parts: list[str] = []
        sys.stdout, sys.stderr = _Recorder(sys.stdout, self), _Recorder(sys.stderr, self)

    def begin(self, job_name: str) -> None:
        """A full disk under Ray's logs must not fail the trial."""
        file, self._file, self._room = self._file, None, FILE_CHARACTERS
        self._paths.append(path := self._logs / log_file(job_name))
        with suppress(OSError):
            if len(self._paths) > FILES:
                self._paths.popleft().unlink(missing_ok=True)
            if file:
                file.close()
            path.parent.mkdir(exist_ok=True)
            self._file = path.open("a", buffering=1, encoding="utf-8", errors="replace")

    def add(self, text: str) -> None:
        self._parts.append(text[-limits.LOG_CHARACTERS :])
        if len(self._parts) > 1000:
            self._parts = ["".join(self._parts)[-limits.LOG_CHARACTERS :]]
        with suppress(OSError, ValueError):
            if self._file and self._room > 0:
                self._room -= self._file.write(text)

    def take(self) -> str:
        """What was printed since the last call."""
        parts, self._parts = self._parts, []
        return "".join(parts)[-limits.LOG_CHARACTERS :]


class _Recorder(io.TextIOBase):
    """Passes output on to the worker's own log too."""

    def __init__(self, stream: TextIO, logs: JobLogs) -> None:
        self._stream, self._logs = stream, logs

    def write(self, text: str) -> int:
        self._logs.add(text)
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()
