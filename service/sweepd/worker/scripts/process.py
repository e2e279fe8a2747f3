"""A script's process: its environment, its output line by line, and its end."""

import os
import pwd
import secrets
import selectors
import signal
import subprocess
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from sweepd.worker.scripts import guard

HIDDEN = ("SWEEPD_", "RAY_", "TUNE_", "PGPASS")
LINE_BYTES = 2**20
"""A longer line is passed on in pieces."""


def environment(threads: int, gpu: bool) -> dict[str, str]:
    """The worker's, less all that is sweepd's or Ray's, whose `HOME` holds Ray's token."""
    own = {k: v for k, v in os.environ.items() if not k.startswith(HIDDEN) and k != "HOME"}
    with suppress(KeyError):
        own["HOME"] = pwd.getpwuid(os.getuid()).pw_dir
    own |= {
        "OMP_NUM_THREADS": str(threads),
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    return own if gpu else own | {"CUDA_VISIBLE_DEVICES": ""}


class ScriptProcess:
    def __init__(self, command: list[str], folder: Path, variables: Mapping[str, str]) -> None:
        self._folder, self._mark, self._older = folder, secrets.token_hex(8), psutil.pids()
        guard.watch(None, self._mark, str(folder))
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env={**variables, guard.MARK: self._mark},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )
        guard.watch(self._process.pid, self._mark, str(folder))
        self._pipes = selectors.DefaultSelector()
        for pipe in (self._process.stdout, self._process.stderr):
            assert pipe is not None
            self._pipes.register(pipe, selectors.EVENT_READ, bytearray())
        self._lines: deque[tuple[bool, str]] = deque()

    def lines(self, pause: float) -> Iterator[tuple[bool, str] | None]:
        """Each line, and whether it is of standard output; None after each silent `pause`."""
        while self._pipes.get_map():
            ready = self._pipes.select(pause)
            if not ready and self._process.poll() is not None:
                self._end()  # what it left running holds the pipes
                if not self._pipes.select(pause):
                    return
            elif not ready:
                yield None
            for key, _ in ready:
                self._read(key)
            while self._lines:
                yield self._lines.popleft()
        while self._process.poll() is None:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(pause)
                return
            yield None

    @property
    def exit_code(self) -> int:
        return self._process.wait()

    def usage(self) -> tuple[float, int]:
        """The CPU seconds and the bytes of memory of its processes that still run."""
        seconds, memory = 0.0, 0
        for process in self._tree():
            with suppress(psutil.Error):
                seconds += sum(process.cpu_times()[:4])
                memory += process.memory_info().rss
        return seconds, memory

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Stop it meanwhile. Gives whether its folder is as its last line left it."""
        self._signal(signal.SIGSTOP)
        try:
            writing = False
            for process in self._tree():
                with suppress(psutil.Error):
                    opened = (f for f in process.open_files() if getattr(f, "mode", "w") != "r")
                    writing |= any(Path(file.path).is_relative_to(self._folder) for file in opened)
            printed = [key.fileobj for key, _ in self._pipes.select(0)]
            ahead = self._process.stdout in printed or any(out for out, _ in self._lines)
            yield not (writing or ahead)
        finally:
            self._signal(signal.SIGCONT)

    def close(self) -> None:
        self._end()
        self._pipes.close()
        with self._process:
            guard.watch(folder=str(self._folder))

    def _read(self, key: selectors.SelectorKey) -> None:
        pending, chunk = key.data, os.read(key.fd, 2**16)
        pending += chunk
        whole = len(pending) if not chunk or len(pending) > LINE_BYTES else pending.rfind(b"\n") + 1
        for line in pending[:whole].splitlines():
            self._lines.append((key.fileobj is self._process.stdout, line.decode(errors="replace")))
        del pending[:whole]
        if not chunk:
            self._pipes.unregister(key.fileobj)

    def _end(self) -> None:
        guard.end_processes(self._process.pid, self._mark, self._older)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def _tree(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            root = psutil.Process(self._process.pid)
            return [root, *root.children(recursive=True)]
        return []
