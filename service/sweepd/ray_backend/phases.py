"""How far a long phase inside one step has come, which a worker cannot say in a report."""

import json
import time
from contextlib import suppress

from ray.experimental import internal_kv

_SPACE = "sweepd"
FRESH_SECONDS = 60
"""With no news for this long, its worker has died, unless it is in one step of a long fit."""
LONG_FITS, LONG_FIT_SECONDS = ("refit", "baselines", "defaults"), 3600


class PhaseWriter:
    """On a worker. It is a `Context.progress`."""

    def __init__(self, experiment: str) -> None:
        self._key = experiment
        self._news: dict[str, list[tuple[float, int]]] = {}

    def __call__(self, phase: str, done: int, total: int) -> None:
        now = time.monotonic()
        (news := self._news.setdefault(phase, [])).append((now, done))
        since, first = news[(len(news) - 1) // 2]  # the first units also wait for loading
        paced = done > first and now - since > 0.5  # skipping other workers' parts takes no time
        left = (total - done) * (now - since) / (done - first) if paced else None
        with suppress(Exception):
            if done < total:
                state = json.dumps([phase, done, total, left, time.time()])
                internal_kv._internal_kv_put(self._key, state, namespace=_SPACE)
            else:
                self.close()

    def close(self) -> None:
        if self._news:
            self._news.clear()
            internal_kv._internal_kv_del(self._key, namespace=_SPACE)


def read_phases() -> dict[str, tuple[str, int, int, float | None]]:
    """By experiment: the phase, its units done and in all, and the seconds left."""
    found = {}
    for key in internal_kv._internal_kv_list("", namespace=_SPACE):
        if state := internal_kv._internal_kv_get(key, namespace=_SPACE):
            phase, done, total, left, written = json.loads(state)
            age = time.time() - written
            if age < (LONG_FIT_SECONDS if phase in LONG_FITS else FRESH_SECONDS):
                found[key.decode()] = phase, done, total, left and left - age
            else:
                internal_kv._internal_kv_del(key, namespace=_SPACE)
    return found
