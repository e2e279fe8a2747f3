"""Reading JSON and YAML into checked models, with errors that name the field, value and fix."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from sweepd import limits
from sweepd.errors import Invalid
from sweepd.spec.experiment import Spec
from sweepd_spaces.strict import FieldError, unknown

M = TypeVar("M", bound=BaseModel)

_COMMENT = re.compile(rb"(?:^|[\s,{\[])(?://|/\*)")
_NO_COMMENTS = "has a comment of a kind that JSON and YAML lack; remove it, or start it with #"
_NOT_A_NUMBER = ("int_type", "int_parsing", "float_type", "float_parsing")


def parse(text: bytes | str) -> Any:
    """JSON, or else YAML 1.2, in which `1e-4` is a number."""
    try:
        try:
            document = json.loads(text, object_pairs_hook=_without_repeats)
        except (ValueError, RecursionError) as error:
            _refuse_comment(error)
            document = _parse_yaml(text)
    except (ValueError, TypeError, AssertionError, LookupError) as error:
        raise Invalid(f"not valid JSON or YAML: {str(error)[:200]}") from None
    _check_contents(document)
    return document


def _refuse_comment(error: Exception) -> None:
    """YAML would take it for part of a key or a value."""
    if isinstance(error, json.JSONDecodeError) and error.doc.startswith(("//", "/*"), error.pos):
        raise Invalid(f"line {error.lineno} {_NO_COMMENTS}")


def _fix(text: bytes | str, cause: str) -> str:
    """For the faults that an editor does not show."""
    saved = text.encode() if isinstance(text, str) else text
    before, space, _ = saved.partition("\N{NO-BREAK SPACE}".encode())
    if space:
        return f"; line {len((before + space).splitlines())} has a no-break space, so retype it"
    if comment := _COMMENT.search(saved):
        return f"; line {len(saved[: comment.end()].splitlines())} {_NO_COMMENTS}"
    if "'\\t'" in cause:
        return "; indent with spaces, not tabs"
    return "; save it as UTF-8" if "unacceptable character" in cause else ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise Invalid(f"the key {key[:100]!r} is given twice; keep one")
        mapping[key] = value
    return mapping


def _parse_yaml(text: bytes | str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent

    depth, yaml = 0, YAML(typ="safe", pure=True)
    yaml.Constructor = _constructor()
    try:
        for count, event in enumerate(YAML(typ="safe", pure=True).parse(text)):
            depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
            _check_size(count // 2, depth)
            if getattr(event, "value", None) == "<<":
                # Merges copy at load time, so nested ones grow exponentially before any check.
                raise Invalid("YAML merge keys (<<) are not accepted; write the values out")
        return yaml.load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise Invalid(f"not valid JSON or YAML{place}: {cause[:200]}{_fix(text, cause)}") from None


@cache
def _constructor() -> Any:
    """It leaves `name: 2024-05-01` as text."""
    from ruamel.yaml.constructor import SafeConstructor

    class Constructor(SafeConstructor):
        pass

    Constructor.add_constructor("tag:yaml.org,2002:timestamp", Constructor.construct_yaml_str)
    return Constructor


def _check_size(values: int, depth: int) -> None:
    if depth > limits.SPEC_DEPTH:
        raise Invalid(f"nested more than {limits.SPEC_DEPTH} levels deep")
    if values > limits.SPEC_VALUES:
        raise Invalid(f"more than {limits.SPEC_VALUES} values, with aliases written out")


def _check_contents(document: Any) -> None:
    stack, count, characters = [(document, 0)], 0, 0
    while stack:
        value, depth = stack.pop()
        _check_size(count := count + 1, depth)
        if isinstance(value, dict | list):
            children = [*value, *value.values()] if isinstance(value, dict) else value
            stack += [(child, depth + 1) for child in children]
        elif isinstance(value, str):
            if (characters := characters + len(value)) > limits.BODY_BYTES:
                raise Invalid(f"more than {limits.BODY_BYTES} characters, with aliases written out")
            if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in value):
                raise Invalid(f"the text {value[:100]!a} holds a NUL or half a character")
        elif isinstance(value, int) and abs(value) > 2**63:
            raise Invalid("an integer is beyond ±2^63")
        elif not isinstance(value, int | float | None):
            raise Invalid(f"a value of type {type(value).__name__} is not plain data")


def validate(model: type[M], document: Any) -> M:
    if not isinstance(document, dict):
        keys = ", ".join(list(model.model_fields)[:3])
        got = "it is empty" if document is None else f"got {_shown(document)!r}"
        raise Invalid(f"expected a mapping with keys such as {keys}; {got}")
    if model is Spec and "parameters" in document and document.keys() & {"program", "method"}:
        message = "this is a W&B sweep file; `sweepd convert FILE` prints it as a spec"
        raise from_fields([FieldError("parameters", None, message)])
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise invalid(error.errors(), _sections(model)) from None


def _sections(model: type[BaseModel]) -> dict[str, list[str]]:
    """The keys of the model, under "", and those of each model that it holds."""
    sections = {"": list(model.model_fields)}
    for name, field in model.model_fields.items():
        kinds = [field.annotation]
        while kinds:
            if isinstance(kind := kinds.pop(), type) and issubclass(kind, BaseModel):
                sections[name] = list(kind.model_fields)
            elif get_origin(kind) is not dict:
                kinds += get_args(kind)
    return sections


def invalid(
    errors: Iterable[Mapping[str, Any]], sections: Mapping[str, list[str]] | None = None
) -> Invalid:
    """pydantic's errors, one a field."""
    problems: dict[str, FieldError] = {}
    sections = sections or {}
    for error in errors:
        path = [str(part) for part in error["loc"] if not _is_union_branch(part)]
        value, message = error.get("input"), error["msg"].removeprefix("Value error, ")
        context = error.get("ctx", {})
        keys = sections.get("".join(path[:1]), [])
        if isinstance(cause := context.get("error"), FieldError):
            path, value = [*path, cause.field], cause.value
            homes = [name for name, theirs in sections.items() if cause.field in theirs]
            if homes and keys and cause.field not in (*keys, "name"):
                places = " or ".join(f"under {home}" if home else "at the top" for home in homes)
                message = f"unknown key {cause.field!r} here; it goes {places}"
        elif error["type"] == "missing":
            value, message = None, "this is required; add it"
        elif error["type"] == "literal_error":
            message = unknown(path[-1], value, context["expected"].split("'")[1::2])
        elif error["type"] == "string_pattern_mismatch" and path[-1] == "name":
            message = "use one line of text, without control characters"
        elif error["type"] in ("model_type", "dict_type"):
            message = "give a mapping" + (f" with keys among {', '.join(keys)}" if keys else "")
        elif error["type"] == "too_short" and not value:
            message = "it is empty; give at least one"
        elif error["type"] == "list_type":
            message = "give a list, in square brackets"
        elif error["type"] == "dimension" and isinstance(value, list):
            message = "write a list of values as {choices: [...]}, and a range as {low, high}"
        elif len(path) < len(error["loc"]) and error["loc"][-1] == "bool":
            hint = "; a range or choices go under space" * (path[0] == "params")
            message = f"give one finite number, text, true or false{hint}"
        elif error["type"] in _NOT_A_NUMBER and (value is None or error["loc"][-1] == "int"):
            message = "give a number" + ("; it is empty" if value is None else ", such as 0.5")
        field = ".".join(path)
        problems.setdefault(field, FieldError(field, value, message))
    return from_fields(list(problems.values())[:20])


def from_fields(errors: list[FieldError]) -> Invalid:
    problems = [{"field": e.field, "value": _shown(e.value), "message": str(e)} for e in errors]
    lines = [
        f"{p['field']}: {p['message']}" + ("" if p["value"] is None else f" (got {p['value']!r})")
        for p in problems
    ]
    return Invalid("; ".join(lines), problems)


@contextmanager
def field_errors() -> Iterator[None]:
    try:
        yield
    except FieldError as error:
        raise from_fields([error]) from None


def _is_union_branch(part: str | int) -> bool:
    starts = ("<", "constrained-", "list[")
    return part in ("bool", "int", "float", "str") or str(part).startswith(starts)


def _shown(value: Any) -> Any:
    """Short, and always valid JSON."""
    if isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)[:200].encode(errors="replace").decode()
