"""An experiment as its user writes it."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from sweepd import limits
from sweepd.spec.data import DataSpec
from sweepd_spaces import Dimension, Objective, Value
from sweepd_spaces.declaration import Selection
from sweepd_spaces.ranges import Constraint
from sweepd_spaces.strict import Strict

AUTO = "auto"

Sampler = Literal["auto", "tpe", "gp", "cma-es", "random", "quasi-random", "grid", "nsga-ii"]
Text = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Seconds = Annotated[float, Field(gt=0, le=1e9)]


class Search(Strict):
    sampler: Sampler = Field(
        "auto",
        description="How trials are chosen; `auto` is `gp`, or `tpe` for several objectives.",
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the sampler and the training.")
    parallel: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="The most trials at once; left out, a sampler that learns runs a sixth of the "
        "budget, or at least 4.",
    )
    first: list[dict[str, Value]] = Field(
        [], max_length=1000, description="Configurations to run right after the defaults."
    )
    warm_start: Text | None = Field(
        None, description="An experiment whose trials inform the sampler, where they still apply."
    )


class Budget(Strict):
    trials: int | None = Field(
        None,
        ge=1,
        le=limits.TRIALS,
        description="Confirmation runs count. Left out: 30, or the whole grid, or as many as "
        "`seconds` allows.",
    )
    seconds: Seconds | None = Field(
        None, description="Running time; time spent paused or waiting does not count."
    )
    target: float | None = Field(None, description="Stop searching once a trial scores this.")
    trial_seconds: Seconds | None = Field(
        None, description="A trial is killed after this long, not counting imports and loading."
    )
    failures: int = Field(
        5, ge=1, le=limits.TRIALS, description="This many failures in a row end the experiment."
    )


class Stopping(Strict):
    rule: Literal["asha", "hyperband", "median", "none"] = Field(
        "asha", description="Applies to trainers with several steps."
    )
    min_steps: int = Field(1, ge=1, le=10**6, description="No trial stops before this step.")
    reduction: int = Field(3, ge=2, le=100, description="One trial in this many passes a rung.")


class Confirm(Strict):
    top: int | None = Field(
        None, ge=1, le=20, description="Trials to re-run beside the defaults; left out, by budget."
    )
    seeds: int | None = Field(
        None, ge=0, le=50, description="Fresh seeds for each; 0 turns it off; left out, by budget."
    )

    @field_validator("seeds")
    @classmethod
    def _enough_for_an_interval(cls, seeds: int | None) -> int | None:
        if seeds == 1:
            raise ValueError("one seed gives no interval; use 2 or more, or 0 for no confirmation")
        return seeds


class Resources(Strict):
    cpu: float = Field(
        1,
        ge=0.01,
        le=1024,
        description="Cores, and threads, for each trial. Left out, trials on photographs share the "
        "cores that they would leave idle, up to 8 each.",
    )
    gpu: float | None = Field(
        None,
        ge=0,
        le=64,
        description="A share of one GPU, or several for a script; left out, as suits the trainer.",
    )
    gpu_type: Annotated[str, Field(pattern=r"^[\w.-]{1,60}$")] | None = Field(
        None, description="Only GPUs of this type, such as H100; `sweepd status` lists the types."
    )
    memory_gb: float | None = Field(
        None, gt=0, le=1e5, description="GiB to reserve; left out, the trainer's estimate."
    )

    @field_validator("gpu")
    @classmethod
    def _large_enough_to_place(cls, gpu: float | None) -> float | None:
        if gpu and gpu < 0.01:
            raise ValueError("give 0, or a share of at least 0.01")
        if gpu and gpu > 1 and gpu != int(gpu):
            raise ValueError("give a share of one GPU, or a whole number of them")
        return gpu


class Spec(Strict):
    name: Text | None = Field(None, description="Left out, the trainer and the data set.")
    tags: list[Text] = Field([], max_length=50, description="Words to find it by.")
    trainer: Text = Field(
        AUTO, description="A name from the catalog, or `auto` for one search across trainers."
    )
    candidates: list[Text] | None = Field(
        None,
        min_length=1,
        max_length=50,
        description="The trainers that `auto` searches; left out, those that suit the data.",
    )
    data: DataSpec | None = Field(None, description="Optional only for your own code.")
    params: dict[str, Value] = Field({}, description="Values held fixed.")
    space: dict[str, Dimension] | None = Field(
        None, description="Left out, the trainer's default space, less what `params` fixes."
    )
    constraints: list[Constraint] = Field(
        [], max_length=50, description="Rules between parameters."
    )
    selection: Selection | None = Field(
        None, description="What scores a trial; left out, as the data's labels allow."
    )
    objectives: list[Objective] | None = Field(
        None,
        min_length=1,
        max_length=4,
        description="Left out, accuracy. The first picks the winner; several give a Pareto front.",
    )
    search: Search = Field(default_factory=Search)
    stopping: Stopping = Field(default_factory=Stopping)
    confirm: Confirm = Field(default_factory=Confirm)
    budget: Budget = Field(default_factory=Budget)
    resources: Resources = Field(default_factory=Resources)
    priority: float = Field(1, ge=0.01, le=100, description="Its weight in the fair share.")
    keep_models: int = Field(3, ge=1, le=100, description="Models kept, from the best down.")
    baselines: bool = Field(True, description="Whether the result is set beside standard models.")
    refit: bool | None = Field(
        None,
        description="Whether the winner trains again with the validation rows too; left out, "
        "where that is safe and helps.",
    )

    @field_validator("name", mode="before")
    @classmethod
    def _number_as_name(cls, name: Any) -> Any:
        return str(name) if type(name) in (int, float) else name

    def written(self) -> dict[str, Any]:
        """Only what its user gave."""
        return self.model_dump(mode="json", exclude_unset=True)


class Extension(Strict):
    trials: int = Field(0, ge=0, le=limits.TRIALS, description="The number of trials to add.")
    seconds: float = Field(0, ge=0, le=1e9, description="Running time to add to a time budget.")
