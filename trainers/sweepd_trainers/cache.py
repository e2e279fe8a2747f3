"""What a worker keeps between trials: data, kernels, graphs and features."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


def size_of(value: Any) -> int:
    """The bytes of the arrays and tensors in `value`, through containers and data classes."""
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if hasattr(value, "indptr"):
        return size_of((value.data, value.indices, value.indptr))
    if dataclasses.is_dataclass(value):
        return size_of([getattr(value, field.name) for field in dataclasses.fields(value)])
    if isinstance(value, dict):
        return size_of(list(value.values()))
    return sum(map(size_of, value)) if isinstance(value, list | tuple) else 64


class Cache:
    """Drops the least recently used values beyond `limit` bytes. Callers must not alter them."""

    def __init__(self, limit: int = 512 * 2**20) -> None:
        self.limit = limit
        self.size = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()

    def get(self, key: Hashable, build: Callable[[], T]) -> T:
        if key in self._entries:
            self._entries.move_to_end(key)
            return self._entries[key][0]
        value = build()
        size = size_of(value)
        if size <= self.limit:
            self._entries[key] = value, size
            self.size += size
            while self.size > self.limit:
                self.size -= self._entries.popitem(last=False)[1][1]
        return value
