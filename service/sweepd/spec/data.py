"""The `data` section of an experiment spec."""

from typing import Annotated, Literal

from pydantic import Field

from sweepd_spaces.strict import Strict


class DataSpec(Strict):
    dataset: str = Field(description="The name of a stored or built-in data set.")
    source: str | Annotated[list[str], Field(min_length=1)] | None = Field(
        None,
        description="Adaptation: the labelled domain, or several; left out beside a `target`, "
        "every other labelled domain.",
    )
    target: str | None = Field(None, description="Adaptation: the domain to predict.")
    pairs: Literal["all"] | None = Field(
        None, description="Adaptation: every ordered pair of domains, in place of one."
    )
    tasks: list[str] | None = Field(
        None, min_length=1, description="Multi-task: the domains to learn; left out, all of them."
    )
    train_size: int | float | None = Field(
        None, gt=0, description="Training rows of each task or source: a count or a fraction."
    )
    validation_size: int | float | None = Field(
        None, gt=0, description="Validation rows of each task or target: a count or a fraction."
    )
    folds: int | None = Field(
        None,
        ge=1,
        le=20,
        description="Select by cross-validation with this many folds; 1 is one validation split. "
        "Left out, small tables get cross-validation.",
    )
    task_labels: Literal["given", "random"] = Field(
        "given", description="Multi-task: `random` gives each training row a random task index."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the splits and subsamples.")
