"""The private names of Ray that `sweepd.ray_backend` rests on. If this fails, Ray has changed."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

import sweepd

RAY = Path(find_spec("ray").origin).parent
TUNE = [
    "tune/execution/tune_controller.py",
    "tune/experiment/trial.py",
    "air/execution/_internal/actor_manager.py",
]
ELSEWHERE = ["_private/worker.py", "_private/node.py", "experimental/internal_kv.py"]
BACKEND = sorted((Path(sweepd.__file__).parent / "ray_backend").glob("*.py"))
OUR_OWN = {"_asdict", "_replace", "_exit", "_private"}


def defined(*files):
    text = "\n".join((RAY / file).read_text() for file in files)
    return {*re.findall(r"(?:def |self\.|^)(_\w+)", text, re.MULTILINE)}


@pytest.mark.parametrize("path", BACKEND, ids=lambda path: path.name)
def test_rays_private_names_are_still_there(path):
    """Each private attribute is set in the file or is Ray's, and so is each private method that
    the file does not call itself, since that one overrides Ray's."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    private = [n for n in nodes if isinstance(n, ast.Attribute) and re.match("_[a-z]", n.attr)]
    used = {node.attr for node in private}
    own = {node.attr for node in private if isinstance(node.ctx, ast.Store)} | OUR_OWN
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    methods = {
        m.name for c in classes for m in c.body if re.match("_[a-z]", getattr(m, "name", ""))
    }
    expected = (used - own - methods) | (methods - used)
    missing = expected - defined(*TUNE, *ELSEWHERE)
    assert not missing, f"{path.name} rests on names that this Ray does not have: {missing}"
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and re.match(r"ray\.(.*\.)?_", node.module or ""):
            module = RAY.joinpath(*node.module.split(".")[1:])
            assert module.is_dir() or any(module.parent.glob(f"{module.name}.*")), (
                f"{node.module} is gone"
            )
