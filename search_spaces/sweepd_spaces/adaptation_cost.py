"""Which solver a kernel method gets, and the memory that it takes. Trainers follow this plan."""

from dataclasses import dataclass
from typing import Literal

EXACT_ROWS = 20_000
"""The most rows, source and target together, whose kernel matrix is factorised."""
RANK = 3072
"""The landmarks of the low-rank solver that takes over from there."""
SINGLE_PRECISION = 1e6
"""The bound on the condition number up to which float32 is accurate."""


@dataclass(frozen=True)
class SolverPlan:
    solver: Literal["dual", "primal", "low-rank"]
    rank: int
    """The features that a primal or low-rank solver works with."""
    double: bool


def kernel_plan(
    source: int, target: int, linear_features: int | None, stiffness: float
) -> SolverPlan:
    """`stiffness` times the number of rows bounds the condition number of the system."""
    rows = source + target
    if linear_features is not None and linear_features <= (
        RANK if rows > EXACT_ROWS else min(rows // 4, RANK)
    ):
        return SolverPlan("primal", linear_features + 1, double=True)
    # Small problems take float64 too: it costs them a few milliseconds, and there one near tie
    # that rounding turns can move the accuracy by a point.
    double = rows * stiffness > SINGLE_PRECISION or (rows <= 2000 and target <= 400)
    return (
        SolverPlan("low-rank", RANK, double) if rows > EXACT_ROWS else SolverPlan("dual", 0, double)
    )


def kernel_bytes(plan: SolverPlan, source: int, target: int, joint_graph: bool) -> int:
    rows = source + target
    if plan.solver != "dual":
        numbers = rows * plan.rank + 12 * plan.rank**2
    elif joint_graph:
        numbers = 2 * rows**2
    else:
        numbers = source**2 + source * target + 2 * target**2
    return numbers * (8 if plan.double else 4)


def subspace_bytes(rows: int, features: int) -> int:
    rank = min(rows, features)
    return 8 * (3 * rows * rank + 2 * features * rank + 24 * rank**2)
