"""The trials that a chart shows, each kind with its own mark."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sweepd.records import ExperimentRecord, TrialRecord
from sweepd.server.service import Service
from sweepd.store import trials
from sweepd.store.database import Connection
from sweepd.views import Best
from sweepd.web.charts.figure import BLUE, GOLD, GREEN, GREY, Json, plain, trace
from sweepd.web.wording import Measure, kind

LEADERS = 30
_MARKS: dict[str, tuple[str, Json]] = {
    "stopped": ("stopped early", {"color": GREY, "symbol": "circle-open"}),
    # A see-through colour paints in one pass; `opacity` would make a layer of each dot.
    "completed": ("completed", {"color": f"{BLUE}b3"}),
    "confirmation": ("confirmation run", {"color": GREEN, "symbol": "diamond-open"}),
}


@dataclass(frozen=True)
class Survey:
    service: Service
    connection: Connection
    record: ExperimentRecord
    best: Best | None

    @cached_property
    def measure(self) -> Measure:
        return Measure.of(self.record)

    @property
    def total(self) -> int:
        return sum(self.record.counts.values())

    def sample(self, size: int, also: Sequence[int] = ()) -> list[TrialRecord]:
        """Every trial, or about `size` of them, with the best and the defaults. One is drawn from
        each stretch, since even gaps would fall in step with a grid."""
        key, stride, rng = self.record.id, self._stride(size), random.Random(0)
        numbers = {start + rng.randrange(stride) for start in range(0, self.total, stride)}
        numbers |= {0, *also}
        numbers |= {trial.number for trial in trials.leaders(self.connection, key, LEADERS)}
        numbers |= {self.best.trial} if self.best else set()
        return sorted(trials.numbered(self.connection, key, numbers).values(), key=by_number)

    def searched(self, size: int, also: Sequence[int] = ()) -> list[TrialRecord]:
        """Those of the sample that the search ran to their end or stopped early."""
        return [t for t in self.sample(size, also) if kind(t) in ("completed", "stopped")]

    def thinned(self, size: int) -> str:
        """A sentence that says so, if the sample leaves trials out."""
        if (stride := self._stride(size)) == 1:
            return ""
        return f" Of {self.total:,} trials, one in {stride:,} is shown, and the best {LEADERS}."

    def _stride(self, size: int) -> int:
        return max(1, -(-self.total // size))

    def score(self, trial: TrialRecord) -> float | None:
        return trial.metrics.get(self.measure.metric)

    def caption(self, trial: TrialRecord) -> str:
        what = f"trial {trial.number}"
        if trial.confirms is not None:
            what += f", confirming {trial.confirms}"
        if trial.state != "completed":
            what += f", {trial.state}" + (f" at step {trial.steps}" if trial.steps else "")
        return f"{what}<br>{plain(self.measure.label)}: {self.measure.show(self.score(trial))}"

    def dots(
        self,
        name: str,
        shown: Sequence[TrialRecord],
        x: Callable[[TrialRecord], float | None],
        y: Callable[[TrialRecord], float | None],
        marker: Json,
        **more: object,
    ) -> Json:
        """`customdata` holds the trials' numbers, so that a click opens one."""
        return trace(
            name,
            [x(trial) for trial in shown],
            [y(trial) for trial in shown],
            "markers",
            marker=marker,
            hovertext=[self.caption(trial) for trial in shown],
            customdata=[trial.number for trial in shown],
            **more,
        )

    def scatter(
        self,
        shown: Sequence[TrialRecord],
        x: Callable[[TrialRecord], float | None],
        y: Callable[[TrialRecord], float | None],
    ) -> list[Json]:
        size = 8 if len(shown) < 200 else 5
        traces = [
            self.dots(name, [t for t in shown if kind(t) == key], x, y, {"size": size, **marker})
            for key, (name, marker) in _MARKS.items()
        ]
        if self.best:
            winner = [trial for trial in shown if trial.number == self.best.trial]
            star = {"color": GOLD, "symbol": "star", "size": 15}
            traces.append(self.dots(f"best: trial {self.best.trial}", winner, x, y, star))
        return traces


def by_number(trial: TrialRecord) -> int:
    return trial.number
