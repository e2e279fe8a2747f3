"""The trials that a chart shows, each kind with its own mark."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

from sweepd.records import Candidate, ExperimentRecord, TrialRecord
from sweepd.results import formatting
from sweepd.results.importance import BROKEN
from sweepd.server.service import Service
from sweepd.store import trials
from sweepd.store.database import Connection
from sweepd.views import Best
from sweepd.web.charts.figure import GOLD, GREEN, GREY, PALETTE, RED, Json, plain, trace
from sweepd.web.wording import kind
from sweepd_spaces.metrics import Metric

LEADERS = 30
FAILED = "failed or diverged"
_TRAINER_COLOURS = [colour for colour in PALETTE if colour not in (GOLD, GREY, RED)]

Place = Callable[[TrialRecord], float | None]


@dataclass(frozen=True)
class Survey:
    service: Service
    connection: Connection
    record: ExperimentRecord
    best: Best | None
    trainer: str | None = None
    """The one whose parameters are drawn, if not the winner's."""

    @cached_property
    def metric(self) -> Metric:
        return self.record.resolved.metric()

    @property
    def several(self) -> bool:
        return len(self.record.resolved.candidates) > 1

    @cached_property
    def candidate(self) -> Candidate:
        candidates = self.record.resolved.candidates
        name = self.trainer or (self.best and self.best.trainer)
        return next((each for each in candidates if each.trainer == name), candidates[0])

    def sample(self, size: int, also: Sequence[int] = ()) -> list[TrialRecord]:
        """Every trial, or about `size` of them, with the best and the defaults. One is drawn from
        each stretch, since even gaps would fall in step with a grid."""
        key, stride, rng = self.record.id, self._stride(size), random.Random(0)
        numbers = {start + rng.randrange(stride) for start in range(0, self.record.size, stride)}
        numbers |= {trial.number for trial in trials.leaders(self.connection, key, LEADERS)}
        if self.best:
            numbers |= {one.trial for one in (*self.best.by_trainer, self.best.defaults) if one}
        found = trials.numbered(self.connection, key, {*numbers, *also})
        return sorted(found.values(), key=by_number)

    def searched(self, size: int, also: Sequence[int] = ()) -> list[TrialRecord]:
        """Those of the sample that the search ran, and that have ended in a way of their own."""
        ended = ("completed", "stopped", *BROKEN)
        return [t for t in self.sample(size, also) if t.confirms is None and t.state in ended]

    def of_candidate(self, size: int) -> list[TrialRecord]:
        return [trial for trial in self.searched(size) if trial.trainer == self.candidate.trainer]

    def thinned(self, size: int) -> str:
        """A sentence that says so, if the sample leaves trials out."""
        if (stride := self._stride(size)) == 1:
            return ""
        total = self.record.size
        return f" Of {total:,} trials, one in {stride:,} is shown, and the best {LEADERS}."

    def _stride(self, size: int) -> int:
        return max(1, -(-self.record.size // size))

    def score(self, trial: TrialRecord) -> float | None:
        return trial.metrics.get(self.metric.name)

    def caption(self, trial: TrialRecord) -> str:
        what = f"trial {trial.number}" + f", {plain(trial.trainer)}" * self.several
        if trial.confirms is not None:
            what += f", confirming {trial.confirms}"
        if trial.state != "completed":
            what += f", {trial.state}" + (f" at step {trial.steps}" if trial.steps else "")
        if trial.state in BROKEN:
            return f"{what}<br>{plain(trial.reason or '')}"
        score = formatting.score(self.metric, self.score(trial))
        return f"{what}<br>{plain(self.metric.label)}: {score}"

    def dots(
        self,
        name: str,
        shown: Sequence[TrialRecord],
        x: Place,
        y: Place,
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

    def scatter(self, shown: Sequence[TrialRecord], x: Place, y: Place) -> list[Json]:
        """Of the trials that have a score. With several trainers, each has its colour."""
        size = 8 if len(shown) < 200 else 5

        def dots(name: str, wanted: str, trainer: str | None = None, **marker: str) -> Json:
            own = [t for t in shown if kind(t) == wanted and trainer in (None, t.trainer)]
            return self.dots(name, own, x, y, {"size": size, **marker})

        traces = [dots("stopped early", "stopped", color=GREY, symbol="circle-open")]
        for candidate, colour in zip(self.record.resolved.candidates, cycle(_TRAINER_COLOURS)):
            name = candidate.trainer if self.several else "completed"
            # A see-through colour paints in one pass; `opacity` would make a layer of each dot.
            traces.append(dots(name, "completed", candidate.trainer, color=f"{colour}cc"))
        traces.append(dots("confirmation run", "confirmation", color=GREEN, symbol="diamond-open"))
        if self.best:
            winner = [trial for trial in shown if trial.number == self.best.trial]
            star = {"color": GOLD, "symbol": "star", "size": 15}
            traces.append(self.dots(f"best: trial {self.best.trial}", winner, x, y, star))
        return traces

    def with_failures(self, drawn: Json, shown: Sequence[TrialRecord], x: Place) -> Json:
        """The figure with a strip under it, for the trials that have no score to stand at."""
        if broken := [trial for trial in shown if trial.state in BROKEN]:
            cross = {"color": RED, "symbol": "x-thin-open", "size": 7, "line": {"width": 1.5}}
            drawn["data"].append(self.dots(FAILED, broken, x, lambda _: 0, cross, yaxis="y2"))
            layout = drawn["layout"]
            strip = 20 / (layout["height"] - 80)
            layout["yaxis"] = layout["yaxis"] | {"domain": [strip, 1]}
            layout["yaxis2"] = {"domain": [0, strip], "visible": False, "fixedrange": True}
            layout["xaxis"] = layout["xaxis"] | {"anchor": "y2"}
        return drawn


def by_number(trial: TrialRecord) -> int:
    return trial.number
