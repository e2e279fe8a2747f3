"""Fair shares: which experiment gets the next free slot, and which must give one up."""

import bisect
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sweepd.records import Cluster, TrialResources

SLICE = 10.0
"""Changing resource shape costs new workers, and interrupting a trial a checkpoint, so neither
happens until another experiment is owed this many seconds of the cluster."""


class Claim(NamedTuple):
    """What an experiment has and wants, as of now."""

    wanted: TrialResources | None = None
    held: tuple[tuple[TrialResources, int], ...] = ()
    working: int = 0
    """Of the trials that it holds resources for, those that have a worker."""
    trial_seconds: float = 1.0
    priority: float = 1.0
    submitter: str = ""
    max_share: float | None = None


class _Place(NamedTuple):
    due: float
    served: bool
    negative_priority: float
    arrival: int
    key: str


@dataclass
class _Account:
    charged: float
    since: float
    arrival: int
    claim: Claim = field(default_factory=Claim)
    served: bool = False
    place: _Place | None = None


class FairShare:
    """Each experiment is charged its share of the cluster over time, divided by its priority,
    and the least charged goes first. Those that wait lie in sorted lines, one for each resource
    shape, so that no step's cost grows with their number."""

    def __init__(self) -> None:
        self._cluster = Cluster()
        self._total, self._workers = self._cluster.total(), 0
        self._slots: dict[TrialResources, int] = {}
        self._accounts: dict[str, _Account] = {}
        self._lines: dict[TrialResources, list[_Place]] = {}
        self._held: Counter[TrialResources] = Counter()
        self._held_by: dict[str, Counter[TrialResources]] = defaultdict(Counter)
        self._blocked: _Place | None = None
        self._arrivals = itertools.count()

    def resize(self, cluster: Cluster) -> None:
        if cluster != self._cluster:
            self._cluster, self._slots = cluster, {}
            self._total, self._workers = cluster.total(), cluster.workers()

    def update(self, key: str, claim: Claim, now: float) -> None:
        """Charge for the time since the last update. Nobody saves up credit: a newcomer starts
        level with the least charged that competes."""
        if (account := self._accounts.get(key)) is None:
            account = self._accounts[key] = _Account(self._level(), now, next(self._arrivals))
        before = account.claim
        if running := sum(count for _, count in before.held):
            account.charged += (now - account.since) * self._rate(before) * before.working / running
        self._leave_line(account)
        account.claim, account.since = claim, now
        for sign, each in ((-1, before), (1, claim)):
            for resources, count in each.held:
                self._held[resources] += sign * count
                self._held_by[each.submitter][resources] += sign * count
        if claim.wanted:
            if self._lines:
                account.charged = max(account.charged, self._level() - SLICE)
            due = account.charged + claim.trial_seconds * self._rate(claim)
            account.place = _Place(due, account.served, -claim.priority, account.arrival, key)
            bisect.insort(self._lines.setdefault(claim.wanted, []), account.place)

    def remove(self, key: str) -> None:
        if account := self._accounts.get(key):
            self.update(key, Claim(), account.since)
            del self._accounts[key]

    def allot(self, idle: list[TrialResources], start: Callable[[str], bool]) -> None:
        """Call `start` for each job whose resources are free. It must `update` the claim."""
        free, self._blocked = self._total, None
        for resources, count in self._held.items():
            free = _less(free, resources, count)
        closed: set[TrialResources] = set()
        while heads := [(self._turn(p, r, idle), p, r) for p, r in self._heads(closed)]:
            _, place, resources = min(heads)
            slots = self._slots_for(resources)
            fits = all(a <= b + 1e-9 for a, b in zip(resources.amounts, free.amounts, strict=True))
            if fits and self._held[resources] < slots and self._held.total() < self._workers:
                self._accounts[place.key].served = True
                if start(place.key):
                    free = _less(free, resources, 1)
                    if resources in idle:
                        idle.remove(resources)
            else:
                closed.add(resources)
                if slots:
                    # What it needs is held back for it, or narrower trials would starve it.
                    self._blocked, free = self._blocked or place, _less(free, resources, 1)

    def is_owed_elsewhere(self, key: str) -> bool:
        """Whether this experiment should give up a slot for one that waits."""
        if self._blocked is None or self._blocked.key == key:
            return False
        mine, theirs = self._accounts[key], self._accounts.get(self._blocked.key)
        if theirs is None or (wanted := theirs.claim.wanted) is None:
            return False
        # Giving up a core would do nothing for one that lacks only a GPU.
        if wanted.gpu and not any(resources.gpu for resources, _ in mine.claim.held):
            busy = sum(resources.cpu * count for resources, count in self._held.items())
            if busy + wanted.cpu <= self._total.cpu:
                return False
        return mine.charged > self._blocked.due + SLICE

    def waits_for(self, key: str) -> str | None:
        account = self._accounts.get(key)
        if account is None or (wanted := account.claim.wanted) is None:
            return None
        if not self._slots_for(wanted):
            return f"waiting for a node with {wanted} to join the cluster"
        if self._capped(account.claim):
            share = f"{account.claim.max_share:.0%} of the cluster"
            return f"waiting, since its submitter's experiments may hold only {share}"
        return f"waiting for {wanted}, which other experiments are using"

    def _heads(self, closed: set[TrialResources]) -> Iterator[tuple[_Place, TrialResources]]:
        for resources, line in self._lines.items():
            if resources not in closed:
                free = (p for p in line if not self._capped(self._accounts[p.key].claim))
                if (place := next(free, None)) is not None:
                    yield place, resources

    def _turn(self, place: _Place, resources: TrialResources, idle: list[TrialResources]) -> float:
        return place.due + SLICE * bool(place.served and idle and resources not in idle)

    def _leave_line(self, account: _Account) -> None:
        if account.place and (wanted := account.claim.wanted):
            line = self._lines[wanted]
            del line[bisect.bisect_left(line, account.place)]
            if not line:
                del self._lines[wanted]
        account.place = None

    def _level(self) -> float:
        if heads := [self._accounts[place.key].charged for place, _ in self._heads(set())]:
            return min(heads)
        return max((account.charged for account in self._accounts.values()), default=0)

    def _capped(self, claim: Claim) -> bool:
        """A submitter always gets one slot, however small the share."""
        if claim.max_share is None or claim.wanted is None:
            return False
        held = sum(n * self._share(r) for r, n in self._held_by[claim.submitter].items())
        return held > 0 and held + self._share(claim.wanted) > claim.max_share + 1e-9

    def _rate(self, claim: Claim) -> float:
        return sum(n * self._share(resources) for resources, n in claim.held) / claim.priority

    def _share(self, resources: TrialResources) -> float:
        return 1 / max(1, self._slots_for(resources))

    def _slots_for(self, resources: TrialResources) -> int:
        if resources not in self._slots:
            self._slots[resources] = self._cluster.slots(resources)
        return self._slots[resources]


def _less(free: TrialResources, resources: TrialResources, count: int) -> TrialResources:
    both = zip(free.amounts, resources.amounts, strict=True)
    return TrialResources.of(max(0, have - each * count) for have, each in both)
