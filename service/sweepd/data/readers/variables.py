"""Which variables of an array file are samples, labels, domains, groups and ids."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from sweepd.data.blocks import Reading, listed, parsing
from sweepd.data.parts import SPLIT_WORDS, Upload
from sweepd.data.readers import containers, numpy_files
from sweepd.data.readers.numpy_files import Shapes
from sweepd.errors import Invalid
from sweepd_spaces.strict import unknown

FORMATS = {".mat": "a MATLAB file"} | dict.fromkeys([".npz", ".npy"], "a NumPy file")
FORMATS |= dict.fromkeys([".h5", ".hdf5", ".hdf"], "HDF5")
DOMAINS = dict.fromkeys(["s", "src", "source"], "source")
DOMAINS |= dict.fromkeys(["t", "tar", "tgt", "target"], "target")
_SAMPLES = "x|fts|feas?|feats?|features?|data|images?|inputs?"
_LABELS = "y|labels?|gnd|targets?|class|classes"
_TAGS = "|".join([*DOMAINS, *SPLIT_WORDS])
_BY_ROW = {
    "domain_column": "domains?|task|sample_domain",
    "group": "groups|(subject|patient|speaker|participant)(s|_?ids?)?",
    "id": "ids?",
}


@dataclass(frozen=True)
class Samples:
    """One matrix, and the variables that have a value for each of its rows."""

    tags: tuple[str, ...]
    """What its name and place say of its domain and split."""
    name: str
    labels: str | None
    by_row: dict[str, str]
    """By the option that names them."""

    @property
    def variables(self) -> list[str]:
        return [self.name, *filter(None, [self.labels]), *self.by_row.values()]


@contextmanager
def source_of(upload: Upload) -> Iterator[Any]:
    """The module with `shapes` and `load` for such a file. What it raises names the file."""
    suffix = PurePath(upload.filename).suffix.lower()
    with parsing(upload.path, upload.filename, FORMATS[suffix]):
        yield numpy_files if suffix in (".npy", ".npz") else containers


def find(file: str, shapes: Shapes, reading: Reading, with_domains: bool) -> list[Samples]:
    places = _places(shapes)
    leaves = {
        place: {leaf: shapes[n] for leaf, n in names.items()} for place, names in places.items()
    }
    if wanted := reading.options.features:
        holding = [p for p, names in places.items() if wanted in (*names, *names.values())]
        if not holding:
            raise Invalid(f"`features`: {file} has an {unknown('variable', wanted, shapes)}")
    else:
        matrices = {p: [n for n, s in found.items() if len(s) > 1] for p, found in leaves.items()}
        holding = [place for place in places if _tagged(matrices[place], _SAMPLES)]
        holding = holding or [place for place in places if matrices[place]] or [*places][:1]
    if not holding:
        raise Invalid(f"{file} has no variables")
    found = []
    for place in holding:
        options = {name: leaf for leaf, name in places[place].items()} | {
            leaf: leaf for leaf in places[place]
        }
        scope = _Scope(file, leaves[place], options, reading)
        for tag, x in scope.samples().items():
            by_row = scope.by_row(x, tag, with_domains)
            y = scope.labels(x, tag, taken=set(by_row.values()))
            full = {option: places[place][leaf] for option, leaf in by_row.items()}
            tags = (*place, tag) if tag else place
            found.append(Samples(tags, places[place][x], y and places[place][y], full))
    return sorted(found, key=lambda s: DOMAINS.get("".join(s.tags[-1:]).lower()) != "source")


def _places(shapes: Shapes) -> dict[tuple[str, ...], dict[str, str]]:
    """Variables by the group, struct or cell that they are in, and by their own names there."""
    paths = {name: re.split(r"[./]", re.sub(r"\{\d+\}", "", name)) for name in shapes}
    repeats = Counter(path[-1] for path in paths.values())
    places: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    role = re.compile(f"{_SAMPLES}|{_LABELS}", re.IGNORECASE)
    for name, (*outer, leaf) in paths.items():
        if outer and repeats[leaf] > 1 and role.fullmatch(outer[-1]) and not role.fullmatch(leaf):
            outer[-1], leaf = leaf, outer[-1]  # X/source and y/source
        if cell := re.findall(r"\{(\d+)\}", name):
            outer.append(f"task{'-'.join(cell)}")
        places[tuple(outer)][leaf] = name
    return places


def _tagged(names: list[str], role: str) -> dict[str, list[str]]:
    """The variables that have one of a role's names, by what else their name says."""
    forms = [f"(?:{role})()", f"(?:{role})({_TAGS})", f"(?:{role})_(.+)", f"({_TAGS})_?(?:{role})"]
    found: dict[str, list[str]] = {}
    for name in names:
        if match := next(filter(None, (re.fullmatch(f, name, re.I) for f in forms)), None):
            found.setdefault(match[1], []).append(name)
    return found


@dataclass
class _Scope:
    """The variables that lie side by side."""

    file: str
    shapes: Shapes
    spellings: dict[str, str]
    """How an option may name each."""
    reading: Reading
    alone: bool = True

    def samples(self) -> dict[str, str]:
        matrices = [name for name, shape in self.shapes.items() if len(shape) > 1]
        found = _tagged(matrices, _SAMPLES)
        if wanted := self.spellings.get(self.reading.options.features or ""):
            found = {next((tag for tag, names in found.items() if wanted in names), ""): [wanted]}
        elif "" in found:
            found = {"": found[""]}
        elif not found:
            found = {
                "": [name for name in matrices if min(self.shapes[name]) > 1] or [*self.shapes]
            }
        if any(len(names) != 1 for names in found.values()):
            raise Invalid(
                f"{self.file} has the variables {listed(self.shapes)}; name the one that holds the "
                "samples with `features`"
            )
        self.alone = len(found) == 1
        return {tag: names[0] for tag, names in found.items()}

    def by_row(self, x: str, tag: str, with_domains: bool) -> dict[str, str]:
        found, label = {}, self.spellings.get(self.reading.options.label or "")
        for option, role in _BY_ROW.items():
            known = self.reading.known
            own = known.domain_column if known and option == "domain_column" else None
            if given := getattr(self.reading.options, option) or own:
                names = [self.spellings[given]] if given in self.spellings else []
                names = _tagged([*self.shapes], re.escape(given)).get(tag, names)
            elif option == "domain_column" and not with_domains:
                continue
            else:
                names = _tagged([n for n in self._fitting(x) if n != label], role).get(tag, [])
            if len(names) == 1 and (option == "id" or not known or (given and option != "group")):
                found[option] = names[0]
        return found

    def labels(self, x: str, tag: str, taken: set[str]) -> str | None:
        given = self.reading.options.label
        found = _tagged([*self.shapes], _LABELS).get(tag, [])
        if self.reading.known:
            return None
        if self.alone and given in self.spellings:
            return self.spellings[str(given)]
        if given and (named := _tagged([*self.shapes], re.escape(given)).get(tag)):
            return named[0]
        if self.alone and (len(found) > 1 or not (found or tag)):
            fitting = [name for name in self._fitting(x) if name not in taken]
            found = [name for name in found if name in fitting] or found or fitting
        if found and given and given not in self.spellings:
            raise Invalid(f"`label`: {self.file} has an {unknown('variable', given, self.shapes)}")
        if len(found) > 1:
            raise Invalid(
                f"{self.file}: {listed(found)} could each be the labels; name one with `label`"
            )
        return next(iter(found), None)

    def _fitting(self, x: str) -> list[str]:
        sides = self.shapes[x][:1] + self.shapes[x][-1:]
        return [
            name for name, s in self.shapes.items() if name != x and s and math.prod(s) in sides
        ]
