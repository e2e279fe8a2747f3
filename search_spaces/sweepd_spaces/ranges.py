"""The dimensions of a search space, and constraints between them. All are plain data."""

import operator
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from sweepd_spaces.strict import FieldError, Strict

Value = bool | int | float | str | None
Condition = dict[str, Value | list[Value]]


def holds(condition: Condition | None, values: Mapping[str, Value]) -> bool:
    """Whether each named parameter has the given value, or one of the listed values."""
    return all(
        name in values and values[name] in (wanted if isinstance(wanted, list) else [wanted])
        for name, wanted in (condition or {}).items()
    )


_FORMS = "give {low, high}, {choices: [...]} or {value, otherwise}; a fixed value goes under params"
_OUR_WORDS = {
    **dict.fromkeys(["values", "options", "categories", "grid"], "choices: [...]"),
    **dict.fromkeys(["min", "minimum", "lower", "start"], "low"),
    **dict.fromkeys(["max", "maximum", "upper", "stop", "end"], "high"),
    **dict.fromkeys(["distribution", "scale"], "log: true for a log scale, or else leave it out"),
    "q": "step",
}
"""For the keys of other tools."""


class _Dimension(Strict):
    when: Condition | None = Field(
        None, description="Search it only while these parameters have these values."
    )

    @model_validator(mode="before")
    @classmethod
    def _check_form(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in (key for key in given if key in _OUR_WORDS):
            raise FieldError(key, given[key], f"unknown key {key!r}; write {_OUR_WORDS[key]}")
        if cls is ValueOrRange and given.keys() <= {"value", "when"}:
            message = "a fixed value goes under params; to search it or a range, add otherwise"
            raise FieldError("value", given.get("value"), message)
        for key in (k for k in given if k in ("low", "high") and k not in cls.model_fields):
            if cls is ValueOrRange:
                raise FieldError(key, given[key], "beside a value, the range goes under otherwise")
            raise FieldError(key, given[key], "give choices or a range, not both")
        return given


class Range(_Dimension):
    """Numbers from `low` to `high`, both included; integers if the parameter is one."""

    low: int | float
    high: int | float
    log: bool = Field(False, description="Draw evenly in the logarithm.")
    step: int | float | None = Field(None, gt=0, description="Draw only low + k × step.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if max(abs(self.low), abs(self.high)) > 1e15:
            raise FieldError("high", self.high, "keep a range within ±1e15")
        if self.low > self.high:
            raise FieldError("low", self.low, f"low is above high ({self.high}); swap them")
        if self.log and self.low <= 0:
            raise FieldError(
                "low",
                self.low,
                "a log range must start above 0; give the values themselves, not their "
                "exponents (low: 1e-4, not low: -4)",
            )
        if self.log and self.step is not None:
            raise FieldError("step", self.step, "a log range takes no step; drop step or log")
        return self


class Choices(_Dimension):
    """One of a list of values."""

    choices: list[Value] = Field(min_length=1, max_length=1000)


class ValueOrRange(_Dimension):
    """One special value, or else a range: for weights that may be switched off."""

    value: Value
    otherwise: Range
    probability: float = Field(0.25, gt=0, lt=1, description="The prior chance of `value`.")


def _form(given: Any) -> str | None:
    keys = type(given).model_fields if isinstance(given, _Dimension) else given
    if not isinstance(keys, dict) or not keys:
        return None
    if "choices" in keys:
        return "<choices>"
    if "value" in keys or "otherwise" in keys:
        return "<value-or-range>"
    return "<choices>" if any(str(key).startswith("cho") for key in keys) else "<range>"


Dimension = Annotated[
    Annotated[Range, Tag("<range>")]
    | Annotated[Choices, Tag("<choices>")]
    | Annotated[ValueOrRange, Tag("<value-or-range>")],
    Discriminator(_form, custom_error_type="dimension", custom_error_message=_FORMS),
]

_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Constraint(Strict):
    """`left op factor × right`, between two numeric parameters or one and a number."""

    left: str
    op: Literal["<", "<=", ">", ">=", "==", "!="]
    right: float | str
    factor: float = 1.0

    def allows(self, values: Mapping[str, Any]) -> bool:
        """A constraint on a parameter that this configuration does not use is met."""
        left = values.get(self.left)
        right = values.get(self.right) if isinstance(self.right, str) else self.right
        return left is None or right is None or _OPERATORS[self.op](left, self.factor * right)
