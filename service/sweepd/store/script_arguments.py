"""A script's argparse options, read from its source. Nothing in it is run."""

import ast
import math
from contextlib import suppress
from typing import Any

from sweepd.records.script import Argument

_ACTIONS = {"store_true": False, "store_false": True}
SOURCE_BYTES = 2**20


def declared_arguments(source: bytes) -> list[Argument]:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        nodes = ast.walk(ast.parse(source)) if len(source) <= SOURCE_BYTES else ()
        calls = [node for node in nodes if isinstance(node, ast.Call)]
        added = (call for call in calls if getattr(call.func, "attr", None) == "add_argument")
        return [argument for call in added for argument in _arguments(call)]
    return []


def _arguments(call: ast.Call) -> list[Argument]:
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    default, action = _literal(given.get("default")), _literal(given.get("action"))
    kind: Any = getattr(given.get("type"), "id", None)
    if action in _ACTIONS:
        kind, default = "switch", _ACTIONS[action]
    elif "BooleanOptionalAction" in ast.dump(given.get("action", ast.Pass())):
        kind = "negatable"
    elif kind not in ("int", "float", "str", "bool") or "nargs" in given:
        # Another function's default is already converted, and may not be what it takes.
        kind, default = None, None if "type" in given or "nargs" in given else default
    if kind in ("int", "float") and default is not None:
        try:
            default = (int if kind == "int" else float)(default)
        except ValueError:
            default = None
    choices = [_literal(each) for each in getattr(given.get("choices"), "elts", ())]
    details = {
        "choices": [] if None in choices else choices,
        "kind": kind,
        "default": default,
        "required": _literal(given.get("required")) is True,
    }
    description = str(_literal(given.get("help")) or "")[:500]
    flags = [flag for flag in map(_literal, call.args) if isinstance(flag, str)]
    names = [flag[2:] for flag in flags if flag.startswith("--")]
    return [
        Argument(flag=n, aliases=names[1:], description=description, **details) for n in names[:1]
    ]


def _literal(node: ast.expr | None) -> Any:
    """A plain number, text or truth value; None for anything else."""
    with suppress(ValueError, TypeError):
        value = node and ast.literal_eval(node)
        if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            return value
    return None
