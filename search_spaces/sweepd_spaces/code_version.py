"""Telling one version of a trainer's code from another, without importing it."""

import ast
import hashlib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from sweepd_spaces.declaration import Declaration
from sweepd_spaces.strict import FieldError

_OURS = ("sweepd_spaces", "sweepd_trainers")
_loaded: dict[str, str] = {}


def of(declaration: Declaration) -> str:
    """A hash of its source files, as they were when this process first asked."""
    if declaration.name not in _loaded:
        _loaded[declaration.name] = _on_disk(declaration)
    return _loaded[declaration.name]


def check(declaration: Declaration, expected: str | None = None) -> None:
    """Refuse a plug-in whose code is not what this process loaded, or not the `expected` version:
    a score from one version says nothing of another's model. sweepd's own trainers keep their
    meaning from release to release."""
    name = declaration.name
    if not _plug_in_modules(declaration):
        return
    if _on_disk(declaration) != of(declaration):
        message = f"the code of {name} has changed since it was loaded; restart the server"
        raise FieldError("trainer", name, message)
    if expected not in (None, of(declaration)):
        message = (
            f"the code of {name} is not the version that this experiment began with; install the "
            "same code on every node, restart the server, and fork the experiment"
        )
        raise FieldError("trainer", name, message)


def _plug_in_modules(declaration: Declaration) -> set[str]:
    named = declaration.implementation.partition(":")[0], declaration.params.__module__
    return {name.partition(".")[0] for name in named} - {*_OURS, "__main__"}


def _on_disk(declaration: Declaration) -> str:
    files = {path for name in _plug_in_modules(declaration) or _OURS for path in _sources(name)}
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in files)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:12]


def _sources(module: str) -> Iterator[Path]:
    if (spec := find_spec(module)) is None:
        return
    for folder in spec.submodule_search_locations or ():
        yield from (path for path in Path(folder).rglob("*.py") if path.is_file())
    if spec.origin and not spec.submodule_search_locations and Path(spec.origin).is_file():
        yield from _with_siblings(Path(spec.origin), set())


def _with_siblings(file: Path, seen: set[Path]) -> set[Path]:
    """A lone module, and those beside it that it imports."""
    seen.add(file)
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return seen
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    for sibling in (file.with_name(f"{name}.py") for name in names):
        if sibling not in seen and sibling.is_file():
            _with_siblings(sibling, seen)
    return seen
