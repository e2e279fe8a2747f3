"""A user's own program, stored as a trainer."""

import warnings
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, create_model

from sweepd.spec import Spec
from sweepd_spaces import DataProfile, Dimension, Params, Range, Value, ValueOrRange


class Argument(BaseModel):
    """What a Python script's source says of one of its argparse options."""

    flag: str
    aliases: list[str] = []
    kind: Literal["int", "float", "str", "bool", "switch", "negatable"] | None = None
    default: Value = None
    choices: list[Value] = []
    required: bool = False
    description: str = ""


class Script(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    name: str
    version: str
    """A hash of its files, command, packages and seed parameter."""
    command: list[str]
    packages: list[str]
    seed_parameter: str | None
    arguments: list[Argument]
    files: int
    size: int
    """In bytes, unpacked."""
    submitted_by: str
    created: datetime

    def argument(self, name: str) -> Argument | None:
        """`batch_size` and `batch-size` name the same one."""
        for argument in self.arguments:
            flags = {flag.replace("-", "_") for flag in (argument.flag, *argument.aliases)}
            if name.replace("-", "_") in flags:
                return argument
        return None

    def command_line(self, params: Mapping[str, Value]) -> list[str]:
        """Each value is one word with its name, so none can be taken for an option."""
        words = list(self.command)
        for name, value in params.items():
            known = self.argument(name) or Argument(flag=name)
            if known.kind == "switch":  # giving it turns its default round
                words += [f"--{known.flag}"] if bool(value) != bool(known.default) else []
            elif known.kind == "negatable":
                words.append(f"--{'' if value else 'no-'}{known.flag}")
            elif known.kind == "bool":  # `type=bool` takes any text but the empty one for true
                words.append(f"--{known.flag}={'1' if value else ''}")
            elif value is not None:
                words.append(
                    f"--{known.flag}={str(value).lower() if type(value) is bool else value}"
                )
        return words

    def params(self, spec: Spec) -> type[Params]:
        """Those that the spec names, with the types and defaults that the source gives them."""
        space, fields = spec.space or {}, dict[str, Any]()
        for name in (
            *spec.params,
            *space,
            *(name for given in spec.search.first for name in given),
        ):
            known = self.argument(name) or Argument(flag=name)
            fields[name] = _TYPES.get(known.kind) or _type_of(space.get(name)), known.default
        with warnings.catch_warnings(action="ignore"):  # that a name such as `steps` is a method's
            return create_model("ScriptParams", __base__=_ScriptParams, **fields)


_TYPES: dict[str | None, Any] = {"int": int | None, "float": float | None}
_TYPES |= dict.fromkeys(("bool", "switch", "negatable"), bool | None)


def _type_of(dimension: Dimension | None) -> Any:
    span = dimension.otherwise if isinstance(dimension, ValueOrRange) else dimension
    if isinstance(span, Range):
        whole = all(isinstance(number, int) for number in (span.low, span.high, span.step or 1))
        return int | None if whole and span.high - span.low > 1 else float | None
    values = dimension.choices if dimension and hasattr(dimension, "choices") else ()
    numbers = values and all(type(value) in (int, float) for value in values)
    return int | float | None if numbers else bool | int | float | str | None


class _ScriptParams(Params):
    @classmethod
    def resolve(cls, given: Mapping[str, Value], data: DataProfile | None) -> Self:
        return cls.model_validate(given)

    def active(self) -> dict[str, Value]:
        """A null is not passed, which leaves the script its own default."""
        return {name: value for name, value in self.__dict__.items() if value is not None}
