"""Checking a user's fixed values and space against a trainer's parameters."""

import random
from collections.abc import Mapping, Sequence
from functools import cache
from graphlib import CycleError
from itertools import islice
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from sweepd_spaces.params import Params
from sweepd_spaces.profile import DataProfile
from sweepd_spaces.ranges import Choices, Constraint, Dimension, Range, Value, ValueOrRange
from sweepd_spaces.space import Config, Space, random_value
from sweepd_spaces.strict import FieldError, unknown

DRAWS = 5000
"""A space in which this many random draws find nothing allowed counts as empty."""


def build_space(
    params: type[Params],
    fixed: Mapping[str, Value],
    dimensions: Mapping[str, Dimension] | None = None,
    constraints: Sequence[Constraint] = (),
    data: DataProfile | None = None,
) -> Space:
    """Raises `FieldError`. With no `dimensions`: the default space, less what is fixed."""
    fixed = check_values(params, fixed, data, "params")
    chosen = dimensions is not None
    if dimensions is None:
        dimensions = {k: d for k, d in params.default_space(fixed, data).items() if k not in fixed}
    typed = {name: _dimension(params, name, d) for name, d in dimensions.items()}
    for name in typed.keys() & fixed.keys():
        raise FieldError(f"space.{name}", fixed[name], "params fixes it too; remove one of them")
    for i, constraint in enumerate(constraints):
        _check_constraint(params, constraint, f"constraints.{i}")
    try:
        space = Space(params, fixed, typed, constraints, data)
    except CycleError as error:
        message = "these conditions depend on each other; remove one `when`"
        raise FieldError("space", error.args[1], message) from None
    drawn = _drawn_names(space)
    for name in typed.keys() - drawn if chosen else ():
        condition = {**(params.tuning()[name].when or {}), **(typed[name].when or {})}
        message = f"it has an effect only when {condition}, which never holds here; remove it"
        raise FieldError(f"space.{name}", typed[name].model_dump(exclude_defaults=True), message)
    space = Space(params, fixed, {k: d for k, d in typed.items() if k in drawn}, constraints, data)
    allowed = space.grid() if space.size_bound() <= DRAWS else space.sample(random.Random(0), DRAWS)
    if not list(islice(allowed, 1)):
        check_values(params, fixed | _random_draw(space, random.Random(0)), data, "space")
        message = "no configuration in the space meets them; loosen them or widen the space"
        raise FieldError("constraints", [rule.model_dump() for rule in constraints], message)
    return space


def check_values(
    params: type[Params], values: Mapping[str, Value], data: DataProfile | None, where: str
) -> Config:
    """The values in their parameters' own types, if they can train together on this data."""
    typed = {name: _value(params, name, value, f"{where}.{name}") for name, value in values.items()}
    try:
        params.resolve(typed, data)
    except FieldError as error:
        field = f"{where}.{error.field.removeprefix('params.')}"
        raise FieldError(field, error.value, str(error)) from None
    except ValidationError as error:
        raise FieldError(where, typed, error.errors()[0]["msg"]) from None
    return typed


@cache
def _adapter(params: type[Params], name: str) -> TypeAdapter[Any]:
    field = params.model_fields[name]
    return TypeAdapter(Annotated[field.annotation, None, *field.metadata])  # type: ignore[arg-type]


def _kinds(params: type[Params], name: str, field: str, value: object) -> tuple[Any, ...]:
    if name not in params.model_fields:
        raise FieldError(field, value, unknown("parameter", name, params.model_fields))
    annotation = params.model_fields[name].annotation
    if get_origin(annotation) is Literal:
        return (annotation,)
    return get_args(annotation) or (annotation,)


def _value(params: type[Params], name: str, value: Value, field: str) -> Value:
    kinds = _kinds(params, name, field, value)
    if isinstance(value, bool) and bool not in kinds and (int in kinds or float in kinds):
        raise FieldError(field, value, "give a number, not true or false")
    try:
        return _adapter(params, name).validate_python(value)
    except ValidationError as error:
        if get_origin(kinds[0]) is Literal:
            raise FieldError(
                field, value, unknown(name, value, map(str, get_args(*kinds)))
            ) from None
        message = error.errors()[0]["msg"].replace("Input", name, 1)
        raise FieldError(field, value, message) from None


def _dimension(params: type[Params], name: str, dimension: Dimension) -> Dimension:
    field = f"space.{name}"
    _kinds(params, name, field, dimension.model_dump(exclude_defaults=True))
    for other, wanted in (dimension.when or {}).items():
        for value in wanted if isinstance(wanted, list) else [wanted]:
            _value(params, other, value, f"{field}.when.{other}")
    if isinstance(dimension, Choices):
        values = [_value(params, name, value, f"{field}.choices") for value in dimension.choices]
        return Choices(choices=list(dict.fromkeys(values)), when=dimension.when)
    if isinstance(dimension, ValueOrRange):
        value = _value(params, name, dimension.value, f"{field}.value")
        otherwise = _range(params, name, dimension.otherwise, f"{field}.otherwise")
        return dimension.model_copy(update={"value": value, "otherwise": otherwise})
    return _range(params, name, dimension, field)


def _range(params: type[Params], name: str, span: Range, field: str) -> Range:
    kinds = _kinds(params, name, field, None)
    if int not in kinds and float not in kinds:
        shown = span.model_dump(exclude_defaults=True)
        raise FieldError(field, shown, f"{name} is not a number; give {{choices: [...]}}")
    number = float if float in kinds else int
    for end in ("low", "high"):
        _value(params, name, getattr(span, end), f"{field}.{end}")
    if span.step is not None and number(span.step) != span.step:
        raise FieldError(f"{field}.step", span.step, f"{name} is an integer; give a whole step")
    if span.step is not None and (span.high - span.low) / span.step > 1e9:
        raise FieldError(f"{field}.step", span.step, "over a billion steps; leave step out")
    step = span.step and number(span.step)
    return span.model_copy(
        update={"low": number(span.low), "high": number(span.high), "step": step}
    )


def _check_constraint(params: type[Params], constraint: Constraint, field: str) -> None:
    for side in ("left", "right"):
        if isinstance(name := getattr(constraint, side), str):
            kinds = _kinds(params, name, f"{field}.{side}", name)
            if not {int, float} & set(kinds) or set(kinds) - {int, float, type(None)}:
                raise FieldError(f"{field}.{side}", name, "constraints compare numeric parameters")


def _random_draw(space: Space, rng: random.Random) -> Config:
    return space.draw(lambda _, dimension: random_value(dimension, rng))


def _drawn_names(space: Space) -> set[str]:
    rng, names = random.Random(0), set[str]()
    for _ in range(500):
        names |= _random_draw(space, rng).keys()
        if len(names) == len(space.dimensions):
            break
    return names
