"""What a study asks of a sampler."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from sweepd.search.samplers.encoding import Array, Encoding

ASKS = 8
"""How many proposals a sampler makes before it gives up, if each is costly."""


class Pending(NamedTuple):
    point: Array
    values: Sequence[float] | None
    """What it seems set to score, once it has passed a rung."""


class LearningSampler(ABC):
    memory: ClassVar[int]
    """Its cost grows with its history, so at twice this many trials it is rebuilt from this many
    of the best and the latest."""
    startup: ClassVar[int] = 6
    """The scores that it needs before it proposes anything."""

    def __init__(self, encoding: Encoding, objectives: int, seed: int) -> None:
        self._encoding, self._objectives, self._seed = encoding, objectives, seed
        self._rng = np.random.default_rng(seed)

    @abstractmethod
    def tell(self, point: Array, values: Sequence[float] | None) -> None:
        """More is better, and None is a failure. The point need not be one that it proposed."""

    @abstractmethod
    def propose(self, pending: Sequence[Pending]) -> Iterator[Array]:
        """One point after another, until one is taken. `pending` are running."""
