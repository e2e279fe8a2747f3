"""Ending the processes that a dispatcher started."""

import os
import time
from contextlib import suppress

import psutil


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
