"""Collecting what a sampler's libraries warn of, for the trial that it was choosing."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


class _Collector(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (heard := _heard.get()) is not None:
            heard.append(record.getMessage().strip().partition("\n")[0][:300])


# Python's own warnings come here once `logging.captureWarnings` is on, as in the scheduler:
# `warnings.catch_warnings` would catch those of every thread.
for _name in ("optuna", "py.warnings"):
    logging.getLogger(_name).addHandler(_Collector(logging.WARNING))


@contextmanager
def collected() -> Iterator[list[str]]:
    """The warnings of this thread. They are logged as ever."""
    token = _heard.set(heard := list[str]())
    try:
        yield heard
    finally:
        _heard.reset(token)
