"""Which part of a model answers a row, and as which of its tasks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sweepd_trainers.contract import Array
from sweepd_trainers.encoder import category_key


class Route(NamedTuple):
    part: int
    rows: Array | None
    """Their positions; None for all."""
    task: int | Array | None
    """Positions among the part's tasks; None for no known task."""


class Router:
    def __init__(self, parts: Sequence[Sequence[str]], unlabelled: Sequence[str]) -> None:
        self._parts = len(parts)
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for part, tasks in enumerate(parts):
            for index, task in enumerate(tasks):
                self._places[task].append((part, index))
                if self._parts > 1:  # a domain stands for every pair whose target it is
                    self._places[task.rpartition("->")[2]].append((part, index))
        self._names = {*self._places, *unlabelled}
        self._by_key = {_key(name): name for name in sorted(self._names)}

    def names(self, domains: Sequence[Any]) -> list[str | None]:
        """As the model spells them; None for a blank, and for a domain that it does not know."""
        texts = ["" if domain is None else str(domain) for domain in domains]
        found = {t: t if t in self._names else self._by_key.get(_key(t)) for t in set(texts)}
        names = [found[text] for text in texts]
        if self._parts > 1 and None in names:
            row, known = names.index(None), [name for name in self._places if "->" not in name]
            raise ValueError(
                f"row {row} (counted from 0) has the domain {texts[row][:60]!r}, but this model "
                f"has one part a pair; give one of {', '.join(known[:30])}, or a pair as task"
            )
        return names

    def routes(self, names: Sequence[str | None]) -> Iterator[Route]:
        groups: dict[tuple[int, bool], list[tuple[int, int]]] = defaultdict(list)
        for row, name in enumerate(names):
            for part, index in self._places.get(name or "", [(0, -1)]):
                groups[part, index >= 0].append((row, index))
        for (part, known), group in groups.items():
            rows, tasks = np.array(group).T
            yield Route(part, rows, tasks if known else None)


def _key(name: str) -> str:
    """pandas reads 007 as 7."""
    key = category_key(name)
    return key.lstrip("0") or "0" if key.isdecimal() else key


def gathered(routes: Sequence[Route], values: Sequence[Array]) -> Array:
    """Each route's (rows, width) values in the rows' order, averaged where routes share a row."""
    if not routes[1:]:
        return values[0]
    rows = np.concatenate([route.rows for route in routes if route.rows is not None])
    counts = np.bincount(rows)
    total = np.zeros((len(counts), values[0].shape[1]), values[0].dtype)
    np.add.at(total, rows, np.concatenate(values))
    return total / counts[:, None].astype(total.dtype)
