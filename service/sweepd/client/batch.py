"""Running many specs, a few at a time, with no experiment run twice."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from sweepd.client import Client
from sweepd.errors import Invalid, SweepdError
from sweepd.records import ENDED
from sweepd.spec import Spec
from sweepd.views import Experiment

_RESOLVED = {"selection", "objectives", "candidates", "comparison", "budget"}


class Batch:
    def __init__(
        self,
        client: Client,
        progress: Callable[[Experiment], object] | None = None,
        reuse: bool = True,
    ) -> None:
        self.client, self._progress, self._reuse = client, progress, reuse
        self.active: dict[str, list[int]] = {}
        """The experiments under way, each with the positions of its specs."""

    def run(self, specs: Sequence[Spec]) -> list[Experiment | Invalid]:
        """Each spec's ended experiment, or why it was refused."""
        status, ends = self.client.status(), dict[int, Experiment | Invalid]()
        # All at once, they would share the cores and none would finish until the end.
        at_once = max(2, int(status.cluster.total().cpu) if status.cluster else 0)
        waiting = deque(enumerate(specs))
        while waiting or self.active:
            while waiting and len(self.active) < at_once:
                position, spec = waiting.popleft()
                try:
                    key = self._earlier(spec, status.user) or self.client.submit(spec).id
                    self.active.setdefault(key, []).append(position)
                except Invalid as error:
                    ends[position] = error
            for key in list(self.active):
                experiment = self.client.patiently(partial(self.client.experiment, key))
                if self._progress:
                    self._progress(experiment)
                if experiment.state in ENDED:
                    ends |= dict.fromkeys(self.active.pop(key), experiment)
            if len(self.active) == at_once or (self.active and not waiting):
                time.sleep(0.2)
        return [ends[position] for position in range(len(specs))]

    def complete(self, specs: Sequence[Spec]) -> list[Experiment]:
        """As `run`, but anything short of completion is an error."""
        for spec in specs:
            self.client.dry_run(spec)
        completed = []
        for end in self.run(specs):
            if isinstance(end, Invalid):
                raise end
            if end.state != "completed":
                raise SweepdError(f"{end.name} ({end.id}) {end.state}: {end.reason}")
            completed.append(end)
        return completed

    def _earlier(self, spec: Spec, user: str) -> str | None:
        """An experiment of the same spec: a completed one, or else the user's unfinished one."""
        if not self._reuse:
            return None
        stored = self.client.experiments(
            dataset=spec.data.dataset if spec.data else None, trainer=spec.trainer
        )
        same = [e for e in stored if Spec.model_validate(e.spec) == spec]
        if same:  # unless it was extended, or its splits or a trainer's code or defaults differ
            resolved = self.client.dry_run(spec).model_dump(include=_RESOLVED)
            same = [e for e in same if e.model_dump(include=_RESOLVED) == resolved]
        same = [experiment for experiment in same if not self._was_given_labels(experiment)]
        for experiment in sorted(same, key=lambda e: e.state != "completed"):
            if experiment.state == "completed":
                return experiment.id
            if experiment.state not in ENDED and experiment.submitted_by == user:
                return (
                    self.client.resume(experiment) if experiment.state == "paused" else experiment
                ).id
        return None

    def _was_given_labels(self, experiment: Experiment) -> bool:
        """Its test score is then not one that its spec gives."""
        takes = experiment.family == "adaptation" and experiment.selection != "oracle"
        return takes and bool(self.client.labels(experiment).items)
