"""What `sweepd doctor` found."""

from pydantic import Field

from sweepd.views.base import View


class TrialCheckup(View):
    kind: str
    trainer: str
    device: str
    seconds: float
    accuracy: float | None = None
    agreement: float | None = None
    """The share of its answers that are the CPU's."""
    notes: dict[str, str] = Field(default_factory=dict)
    problem: str | None = None


class NodeCheckup(View):
    node: str
    cpus: float
    memory_gb: float | None = None
    free_memory_gb: float | None = None
    gpus: list[str] = Field(default_factory=list)
    versions: dict[str, str] = Field(default_factory=dict)
    trials: list[TrialCheckup] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)


class Checkup(View):
    ok: bool
    problems: list[str]
    """Everything to fix, each with its node."""
    nodes: list[NodeCheckup]
