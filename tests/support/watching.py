"""What the probe trainer and the operating system saw."""

import json

import psutil

from tests.support.server import until


def diary(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def gone(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return until(lambda: not any(map(alive, processes)), 30, "the processes to end")
