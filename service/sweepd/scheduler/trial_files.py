"""The models, outputs and checkpoints that one experiment's trials have on disk."""

from collections.abc import Sequence

from sweepd.records import ExperimentRecord, TrialRecord
from sweepd.results.ranking import Ranking
from sweepd.results.retention import Retention
from sweepd.scheduler.pending_writes import PendingWrites
from sweepd.store.files import CHECKPOINT, MODEL, OUTPUTS, ExperimentFiles


class TrialFiles:
    def __init__(
        self, experiment: ExperimentRecord, files: ExperimentFiles, pending: PendingWrites
    ) -> None:
        self.retention = Retention(experiment)
        self._files, self._pending = files, pending
        self._held = {kind: files.trials_with(kind) for kind in (MODEL, OUTPUTS, CHECKPOINT)}

    def put(self, number: int, kind: str, content: bytes | None) -> None:
        if content is not None:
            self._held[kind].add(number)
            self._pending.put(self._files.of_trial(number, kind), content)

    def checkpoint(self, number: int) -> bytes | None:
        held = number in self._held[CHECKPOINT]
        return self._pending.read(self._files.of_trial(number, CHECKPOINT)) if held else None

    def drop_checkpoints(self, *numbers: int) -> None:
        """With no numbers, all of them."""
        self._keep(CHECKPOINT, self._held[CHECKPOINT] - set(numbers) if numbers else set())

    def prune(self, ranking: Ranking, reruns: Sequence[TrialRecord]) -> None:
        kept = self.retention.kept(ranking, reruns)
        self._keep(MODEL, kept.models)
        self._keep(OUTPUTS, kept.outputs)

    def _keep(self, kind: str, numbers: set[int]) -> None:
        self._pending.discard(*(self._files.of_trial(n, kind) for n in self._held[kind] - numbers))
        self._held[kind] &= numbers
