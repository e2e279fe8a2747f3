"""The base of every model that users write, and the error that points into one."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class FieldError(ValueError):
    """A fault in one field of a spec. The message says how to mend it."""

    def __init__(self, field: str, value: object, message: str) -> None:
        super().__init__(message)
        self.field = field
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.field, self.value, str(self))


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the nearest name or else all of them."""
    names = list(known)
    shown = str(name)[:100]
    if nearest := get_close_matches(shown.lower(), names, n=1):
        return f"unknown {kind} {shown!r}; did you mean {nearest[0]!r}?"
    options = f"use one of {', '.join(names[:30])}" if names else "there are none"
    return f"unknown {kind} {shown!r}; {options}"


class Strict(BaseModel):
    """Immutable, finite, and refuses unknown keys and booleans in place of numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            fields = cls.model_fields
            for key, value in given.items():
                if key not in fields:
                    raise FieldError(str(key), value, unknown("key", key, fields))
                if isinstance(value, bool) and fields[key].annotation in _NUMBERS:
                    raise FieldError(key, value, "give a number, not true or false")
        return given


_NUMBERS = (int, float, int | None, float | None, int | float, int | float | None)
