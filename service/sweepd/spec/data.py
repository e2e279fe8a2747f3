"""The `data` section of an experiment spec."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from sweepd_spaces.strict import Strict


class DataSpec(Strict):
    dataset: str = Field(description="The name of a stored or built-in data set.")
    source: str | list[str] | None = Field(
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
    task_known: bool = Field(
        True,
        description="Multi-task: whether new rows will come with their task. If not, every trial "
        "and baseline is scored and tested without it.",
    )
    positive: bool | int | float | str | None = Field(
        None,
        description="Of two classes, the one that F1 is of; left out, the one that their names "
        "point to, or the rarer.",
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the splits and subsamples.")

    @property
    def multitask_key(self) -> str | None:
        """One that is set, and means something only in multi-task learning."""
        keys = ("tasks", "task_labels", "task_known")
        return next((k for k in keys if getattr(self, k) != DataSpec.model_fields[k].default), None)

    @field_validator("source", mode="before")
    @classmethod
    def _check_source(cls, source: Any) -> Any:
        names = source if isinstance(source, list | tuple) else [source]
        if source is not None and not (names and all(isinstance(name, str) for name in names)):
            raise ValueError("give a domain's name as text, or a list of one or more")
        return source

    @field_validator("train_size", "validation_size", mode="before")
    @classmethod
    def _read_as_written(cls, size: Any) -> Any:
        """The text "1.0" is all the rows, as the number is; pydantic would make it one row."""
        return float(size) if isinstance(size, str) and re.fullmatch(r"\s*1\.0+\s*", size) else size
