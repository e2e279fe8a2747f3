"""How much of a budget goes to re-running the best configurations on fresh seeds."""

from typing import NamedTuple

from sweepd.spec import Confirm

SMALLEST_BUDGET = 8
"""With fewer trials, confirming two configurations on two seeds would leave little search."""


class Round(NamedTuple):
    configurations: int = 0
    """The defaults count as one."""
    seeds: int = 0

    @property
    def trials(self) -> int:
        return self.configurations * self.seeds


def plan_round(confirm: Confirm, budget: int, earlier_seeds: int = 0) -> Round:
    """About a third of `budget`, and at most 20 trials, unless the spec asks for more.

    After an extension, the new configurations run on the `earlier_seeds` of the first round.
    """
    share = min(20, max(4, budget // 3))
    seeds = earlier_seeds or confirm.seeds or min(5, max(2, int(share**0.5) + (share == 20)))
    least = 1 if earlier_seeds else 2
    if confirm.seeds == 0:
        return Round()
    if confirm.top is None and confirm.seeds is None and not earlier_seeds:
        return Round(share // seeds, seeds) if budget >= SMALLEST_BUDGET else Round()
    wanted = confirm.top + least - 1 if confirm.top else max(least, min(4, share // seeds))
    # Each configuration takes one trial of the search as well.
    configurations = min(wanted, budget // (seeds + 1))
    return Round(configurations, seeds) if configurations else Round()
