"""Ending every process of a script, also when its worker is killed.

Run as a program, this reads what its worker is running, and cleans that up when the pipe closes.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

MARK = "SWEEPD_TRIAL"
"""A variable that a script's processes inherit, even those that leave its process group."""


def end_processes(group: int | None, mark: str, older: Collection[int] = ()) -> None:
    import psutil

    if group:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    for pid in set(psutil.pids()).difference(older):
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(MARK) == mark:
                process.kill()


def watch(group: int | None = None, mark: str = "", folder: str = "") -> None:
    """Say what to clean up if this process dies; with no arguments, that there is nothing."""
    line = json.dumps([group, mark, folder]).encode() + b"\n"
    try:
        _guard().write(line)
    except BrokenPipeError:
        _guard.cache_clear()
        _guard().write(line)


@contextmanager
def trial_folder() -> Iterator[Path]:
    """A new folder, which goes when the block or this process ends."""
    with tempfile.TemporaryDirectory(prefix="sweepd-trial-", ignore_cleanup_errors=True) as path:
        watch(folder=path)
        yield Path(path).resolve()
    watch()


@cache
def _guard() -> IO[bytes]:
    # In a session of its own, it outlasts whatever kills the worker's group or session.
    command = [sys.executable, "-P", __file__]
    starter = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
    starter.wait()
    assert starter.stdin is not None
    return starter.stdin


if __name__ == "__main__":
    if os.fork():  # Ray kills the children of a worker that it ends, so this must not be one
        os._exit(0)
    last = [None, "", ""]
    for line in sys.stdin:
        last = json.loads(line)
    if last[1]:
        end_processes(int(last[0] or 0), last[1])
    if last[2]:
        shutil.rmtree(last[2], ignore_errors=True)
