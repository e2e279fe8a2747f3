"""The server's and Ray's processes: a quick start, a folder for their sockets, and ending them."""

import gc
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects that last, and a sixth of their time went on collecting them."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(2000)
        gc.enable()


def socket_folder() -> Path:
    """A new private folder. A socket's path has room for about 100 bytes."""
    parent = tempfile.gettempdir() if len(tempfile.gettempdir()) < 19 else "/tmp"
    return Path(tempfile.mkdtemp(prefix="sweepd-", dir=parent))


def end_session(leader: int) -> None:
    """Kill every other process in the session that `leader` made: Ray and its workers."""
    deadline = time.monotonic() + 10
    while (members := _members(leader)) and time.monotonic() < deadline:
        for member in members:
            with suppress(psutil.Error):
                member.kill()
        time.sleep(0.02)


def _members(leader: int) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid != os.getpid() and os.getsid(pid) == leader:
                process = psutil.Process(pid)
                found += [process] if process.status() != psutil.STATUS_ZOMBIE else []
    return found
