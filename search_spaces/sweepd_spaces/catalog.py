"""Every trainer: the built-in ones, and those that installed packages add."""

import logging
from functools import cache
from importlib.metadata import entry_points

from sweepd_spaces import adaptation, baselines, code_version, multitask
from sweepd_spaces.declaration import Declaration
from sweepd_spaces.strict import FieldError, unknown

ENTRY_POINTS = "sweepd.trainers"
BUILT_IN: tuple[Declaration, ...] = (*adaptation.TRAINERS, *multitask.TRAINERS, *baselines.TRAINERS)

log = logging.getLogger(__name__)


@cache
def trainers() -> dict[str, Declaration]:
    """A broken plug-in is logged and left out, so that it cannot stop the service."""
    found = {declaration.name: declaration for declaration in BUILT_IN}
    for point in entry_points(group=ENTRY_POINTS):
        try:
            declaration = point.load()
            if not isinstance(declaration, Declaration):
                raise TypeError(f"{point.value} is not a sweepd_spaces.Declaration")
            if declaration.name in (*found, "auto"):
                raise ValueError(f"the name {declaration.name!r} is taken")
            code_version.of(declaration)
            found[declaration.name] = declaration
        except Exception:
            log.exception("left out the trainer plug-in %s", point.name)
    return found


def find(name: str) -> Declaration:
    if name not in trainers():
        raise FieldError("trainer", name, unknown("trainer", name, trainers()))
    return trainers()[name]
