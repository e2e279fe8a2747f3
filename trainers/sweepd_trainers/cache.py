"""What a worker keeps between trials: data, kernels, graphs and features."""

import dataclasses
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, TypeVar

from cachetools import LRUCache
from pydantic import BaseModel

T = TypeVar("T")


def size_of(value: Any) -> int:
    """The bytes of the arrays and tensors in `value`, through containers and data classes."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if hasattr(value, "indptr"):
        return size_of((value.data, value.indices, value.indptr))
    if dataclasses.is_dataclass(value):
        return size_of([getattr(value, field.name) for field in dataclasses.fields(value)])
    if isinstance(value, BaseModel):
        return size_of(vars(value))
    if isinstance(value, dict):
        return size_of(list(value.values()))
    if isinstance(value, bytes | str):
        return len(value)
    return sum(map(size_of, value)) if isinstance(value, list | tuple) else 64


class Cache:
    """Drops the least recently used values beyond `limit` bytes. Callers must not alter them."""

    def __init__(self, limit: int = 512 * 2**20) -> None:
        self.limit = limit
        self._entries: LRUCache[Hashable, Any] = LRUCache(limit, size_of)

    @property
    def size(self) -> int:
        return int(self._entries.currsize)

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        if key in self._entries:
            return self._entries[key]
        value = build()
        with suppress(ValueError):  # it is larger than the whole cache
            self._entries[key] = value
        return value
