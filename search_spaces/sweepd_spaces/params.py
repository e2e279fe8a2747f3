"""Declaring a trainer's hyperparameters, once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import Field

from sweepd_spaces.backbones import extraction_bytes
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Condition, Dimension, Value, holds
from sweepd_spaces.strict import Strict


@dataclass(frozen=True)
class Tuning:
    """How a parameter is searched by default, and when it has any effect."""

    search: Dimension | None = None
    when: Condition | None = None


def hyper(
    default: Value,
    description: str,
    *,
    search: Dimension | None = None,
    when: Condition | None = None,
    **bounds: Any,
) -> Any:
    """Declare a parameter. `bounds` are pydantic's: `gt`, `ge`, `lt`, `le`, `pattern`.

    `when` names parameters declared above this one; while it does not hold, this parameter must
    have no effect on training, and is left out of trials.
    """
    field = Field(default, description=description, **bounds)
    field.metadata.append(Tuning(search, when))
    return field


class Params(Strict):
    """The base of each trainer's parameters. Subclasses override the hooks that they need."""

    shared: ClassVar[tuple[str, ...]] = ()
    """The parameters on which costly preparation depends. `Context.reuse` tells a trainer how many
    other trials are expected to have the same values of them."""
    noted: ClassVar[tuple[str, ...]] = ()
    """The parameters that a trainer may settle from `Context.reuse`. It gives the value in its
    note of that name, so that the trial can be repeated alone."""

    @classmethod
    def defaults(cls, given: Mapping[str, Value], data: DataProfile | None) -> dict[str, Value]:
        """Defaults that follow from the data or from given values, such as a recipe's."""
        return {}

    @classmethod
    def default_space(
        cls, given: Mapping[str, Value], data: DataProfile | None
    ) -> dict[str, Dimension]:
        """The space searched when a spec gives none. The caller drops what `given` fixes."""
        return {name: how.search for name, how in cls.tuning().items() if how.search}

    @classmethod
    def starts(cls, given: Mapping[str, Value], data: DataProfile | None) -> list[dict[str, Value]]:
        """Settings to try right after the defaults, each as the values that it changes.

        They may lie outside the space. The caller drops those that contradict `given`.
        """
        return []

    def check(self, data: DataProfile | None) -> None:
        """Raise `FieldError` if these values cannot train on such data."""

    def steps(self) -> int:
        """How many times the loop calls `Trainer.step`."""
        return 1

    def frozen_backbone(self) -> str | None:
        """The network that turns images into features before the trainer sees them, if any."""
        return None

    def memory(self, data: DataProfile | None) -> int:
        """The most bytes that a trial needs beyond an idle worker's; 0 if it is little."""
        return 0

    def device_memory(self, data: DataProfile | None) -> int:
        """The most bytes that a trial holds on a GPU, beyond an idle worker's CUDA context."""
        return self._reserved(self.memory(data) * 3 // 2)  # torch factorises a copy

    def _reserved(self, tensors: int) -> int:
        """With a frozen backbone, the allocator's gaps, and the workspaces of cuBLAS and cuDNN."""
        return (tensors + extraction_bytes(self.frozen_backbone(), on_gpu=True)) * 5 // 4 + 2**28

    @classmethod
    @cache
    def tuning(cls) -> dict[str, Tuning]:
        return {
            name: next((m for m in field.metadata if isinstance(m, Tuning)), Tuning())
            for name, field in cls.model_fields.items()
        }

    @classmethod
    def resolve(cls, given: Mapping[str, Value], data: DataProfile | None) -> Self:
        """Complete `given` with the defaults for this data, and check the result."""
        params = cls.model_validate({**cls.defaults(given, data), **given})
        params.check(data)
        return params

    @classmethod
    def in_effect(cls, values: Mapping[str, Value]) -> dict[str, Value]:
        active: dict[str, Value] = {}
        for name, how in cls.tuning().items():
            if holds(how.when, active):
                active[name] = values[name]
        return active

    def active(self) -> dict[str, Value]:
        """The values that have an effect: equal for two configurations that train alike."""
        return self.in_effect(self.__dict__)
