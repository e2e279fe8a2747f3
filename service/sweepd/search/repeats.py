"""Which trials share costly preparation, so that a trainer knows when preparing will pay."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from sweepd.records import TrialRecord


class Repeats:
    def __init__(self, names: Mapping[str, Sequence[str]], trials: Iterable[TrialRecord]) -> None:
        """`names` has each trainer's `Params.shared`."""
        self._names = names
        self._counts = Counter(map(self._key, trials))
        self._total = self._counts.total()

    def add(self, trial: TrialRecord) -> None:
        self._counts[self._key(trial)] += 1
        self._total += 1

    def expected(self, trial: TrialRecord, left: int) -> int:
        """How many other trials have its values, or will if the rest are like those so far.

        Two imagined trials with other values keep one early coincidence from counting for much.
        """
        others = self._counts[self._key(trial)] - 1
        return others + left * others // (self._total + 1)

    def _key(self, trial: TrialRecord) -> Hashable:
        return trial.trainer, *(trial.params.get(name) for name in self._names[trial.trainer])
