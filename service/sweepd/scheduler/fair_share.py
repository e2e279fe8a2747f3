"""Fair shares: which experiment gets the next free slot, and what the others wait for."""

from collections.abc import Callable, Collection
from typing import Protocol

from sweepd.records import Cluster, TrialResources

SLICE = 10.0
"""A change of resource shape costs new workers, so a shape keeps the cluster until another is
owed this many seconds of it."""


class Tenant(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def demand(self) -> TrialResources: ...
    @property
    def priority(self) -> float: ...
    @property
    def running(self) -> int: ...
    @property
    def working(self) -> int:
        """Of the running trials, those that have a worker."""

    @property
    def trial_seconds(self) -> float: ...
    def wants_slot(self) -> bool: ...


class FairShare:
    """Each experiment is charged its share of the cluster over time, divided by its priority,
    and the least charged goes first. A trial starts only when its resources are free."""

    def __init__(self) -> None:
        self.cluster = Cluster()
        self._charged: dict[str, float] = {}
        self._held: dict[str, int] = {}
        self._served: set[str] = set()

    def hold(self, tenants: Collection[Tenant]) -> None:
        """Note who works as an interval begins, since a short trial is gone by its end."""
        self._held = {t.id: t.working for t in tenants}

    def charge(self, tenants: Collection[Tenant], seconds: float) -> None:
        """Nobody saves up credit: a newcomer starts level with the least charged that competes."""
        known = {t.id: self._charged[t.id] for t in tenants if t.id in self._charged}
        competing = [known[t.id] for t in tenants if t.id in known and t.wants_slot()]
        level = min(competing or [max(known.values(), default=0)])
        self._charged = {
            t.id: max(known.get(t.id, level), level - SLICE)
            + seconds * self._held.get(t.id, 0) * self._rate(t)
            for t in tenants
        }
        self._served &= self._charged.keys()

    def allot(
        self, tenants: Collection[Tenant], idle: list[TrialResources], start: Callable[[str], bool]
    ) -> dict[str, str]:
        """Call `start` for each trial that may run now. Returns what the others wait for."""
        waits: dict[str, str] = {}
        wanting = {t.id: t for t in tenants if t.wants_slot()}
        if not wanting:
            return waits
        free = self.cluster.total()
        for tenant in tenants:
            free = _less(free, tenant.demand, tenant.running)
        holders = ", ".join([t.id for t in tenants if t.running][:3])
        while wanting and free.cpu > 1e-9:
            tenant = min(wanting.values(), key=lambda t: self._turn(t, idle))
            slots = self.cluster.slots(tenant.demand)
            alike = sum(t.running for t in tenants if t.demand == tenant.demand)
            if alike < slots and all(
                a <= b + 1e-9 for a, b in zip(tenant.demand, free, strict=True)
            ):
                if start(tenant.id):
                    self._served.add(tenant.id)
                    free = _less(free, tenant.demand, 1)
                    if tenant.demand in idle:
                        idle.remove(tenant.demand)
                    if tenant.wants_slot():
                        continue
            else:
                waits[tenant.id] = self._wait(tenant, holders)
                # What it needs is held back for it, or narrower trials would starve it.
                free = _less(free, tenant.demand, min(slots, 1))
            del wanting[tenant.id]
        return waits | {key: self._wait(tenant, holders) for key, tenant in wanting.items()}

    def _wait(self, tenant: Tenant, holders: str) -> str:
        if not self.cluster.slots(tenant.demand):
            return f"waiting for a node with {tenant.demand} to join the cluster"
        return f"waiting for {tenant.demand}" + (f", in use by {holders}" if holders else "")

    def _rate(self, tenant: Tenant) -> float:
        return 1 / max(1, self.cluster.slots(tenant.demand)) / tenant.priority

    def _turn(self, tenant: Tenant, idle: list[TrialResources]) -> tuple[float, bool, float]:
        served = tenant.id in self._served
        committed = tenant.running * tenant.trial_seconds * self._rate(tenant)
        switch = SLICE if served and idle and tenant.demand not in idle else 0
        return self._charged.get(tenant.id, 0) + committed + switch, served, -tenant.priority


def _less(free: TrialResources, demand: TrialResources, count: int) -> TrialResources:
    return TrialResources(*(max(0, a - b * count) for a, b in zip(free, demand, strict=True)))
