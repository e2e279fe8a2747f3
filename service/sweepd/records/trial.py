"""A trial as it is stored."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from sweepd_spaces import Value

TrialState = Literal["queued", "running", "completed", "stopped", "diverged", "failed", "cancelled"]
Role = Literal["defaults", "search", "confirmation"]

UNFINISHED: tuple[TrialState, ...] = ("queued", "running")


@dataclass(slots=True, eq=False)
class TrialRecord:
    number: int
    trainer: str
    params: dict[str, Value]
    seed: int
    role: Role = "search"
    confirms: int | None = None
    """The trial whose configuration this one re-runs on a fresh seed."""
    guided: bool = False
    """Whether the sampler's model chose it, rather than chance or a list."""
    code_version: str | None = None
    state: TrialState = "queued"
    metrics: dict[str, float] = field(default_factory=dict)
    """Of the best step."""
    cost: float | None = None
    """The first objective, turned so that less is better."""
    tiebreak: str = ""
    """The other objectives, as text that sorts as their costs do."""
    steps: int = 0
    seconds: float = 0
    reason: str | None = None
    notes: dict[str, str] = field(default_factory=dict)
    worker: dict[str, Any] = field(default_factory=dict)
    """Where it last ran, and what it used there."""
    started: datetime | None = None
    finished: datetime | None = None

    @property
    def rank(self) -> tuple[float, str, int]:
        """The order of single runs: best first, and the earliest of equals."""
        return (float("inf") if self.cost is None else self.cost, self.tiebreak, self.number)

    def score(self, values: Sequence[float]) -> None:
        """Take a place in the order, by objectives of which more is better."""
        self.cost = -values[0]
        self.tiebreak = "".join(_sortable(0.0 - value) for value in values[1:])


def _sortable(number: float) -> str:
    (bits,) = struct.unpack(">Q", struct.pack(">d", number))
    return f"{bits ^ (2**64 - 1 if bits >> 63 else 2**63):016x}"
