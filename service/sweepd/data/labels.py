"""One list of classes for all the domains, matched by the users' own labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sweepd.data import limits
from sweepd.data.blocks import Block, Labels, Reading, listed
from sweepd.data.manifest import Label
from sweepd.errors import Invalid
from sweepd_trainers.contract import Array

# Text that often stands for a missing value, yet may be the name of a class.
MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "none", "null", "?", "-", "."})
# "007" is a name, since as a number it would come back spelled another way.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")


def encode(blocks: Sequence[Block], reading: Reading) -> tuple[list[Label], Array]:
    """The classes, and every row's position among them or -1."""
    by_domain: dict[str, set[Label | None]] = defaultdict(set)
    rows = sum(len(block) for block in blocks if block.labels)
    for block in blocks:
        if block.labels:
            _check_count(block, block.labels.values, rows, reading)
            by_domain[block.domain].update(map(tidy, block.labels.values))
    for block in blocks:
        if block.folder and any(tidy(block.folder) in labels for labels in by_domain.values()):
            block.labels = Labels.of([block.folder] * len(block))
            by_domain[block.domain].add(tidy(block.folder))
    missing = _missing(by_domain, reading, guess=not all(isinstance(b.x, list) for b in blocks))
    found = {label for labels in by_domain.values() for label in labels if label is not None}
    final = _typed(found - missing)
    classes = sorted(set(final.values()))
    if len(classes) < 2:
        held = f"only the class {listed(classes)}" if classes else "no labels"
        raise Invalid(
            f"found {held} in {listed(dict.fromkeys(b.file for b in blocks))}; a data set needs "
            "labelled rows of two classes or more: name their column or variable with `label`, "
            "or put images in one folder a class"
        )
    limits.check("the data set", len(classes), limits.MAX_CLASSES, "classes")
    refuse_near_twins(classes, "the classes")
    index = {label: i for i, label in enumerate(classes)}
    position: dict[Label | None, int] = {label: index[name] for label, name in final.items()}
    codes = []
    for block in blocks:
        if block.labels is None:
            codes.append(np.full(len(block), -1, np.int32))
            continue
        table = [position.get(tidy(value), -1) for value in block.labels.values]
        codes.append(np.array(table, np.int32)[block.labels.codes])
    held_by = {d: {final[v] for v in final.keys() & labels} for d, labels in by_domain.items()}
    reading.notes += _remarks(classes, held_by)
    return classes, np.concatenate(codes)


def _typed(found: set[Label]) -> dict[Label, Label]:
    """Each tidied label as its class: all booleans, all numbers, or else all names."""
    if not any(isinstance(label, str) for label in found):
        return {label: label for label in found}
    if found <= {"True", "False", 0, 1}:
        return {label: label in ("True", 1) for label in found}
    return {label: str(label) for label in found}


def refuse_near_twins(names: Sequence[Label], what: str) -> None:
    """Refuse 'Cat' beside 'cat' or 'cat.', which is a slip far more often than not."""
    seen: dict[str, str] = {}
    for name in names:
        if isinstance(name, str) and len(name) > 1:
            plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
            if seen.setdefault(plain, name) != name:
                raise Invalid(
                    f"{what} {listed([seen[plain], name])} are spelled almost alike; spell them "
                    "the same if they are one, or rename one if they are two"
                )


def tidy(label: Label | None) -> Label | None:
    """A label as it was meant: 3 for "3.0", None for a blank."""
    if isinstance(label, bool):
        return str(label)
    if isinstance(label, str):
        label = " ".join(unicodedata.normalize("NFC", label).replace("\0", "").split())
        if label.lower() in ("true", "false"):
            return label.capitalize()
        if not _NUMBER.fullmatch(label):
            return label or None
        label = int(label) if label.lstrip("+-").isdigit() else float(label)
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _check_count(block: Block, values: Sequence[Label | None], rows: int, reading: Reading) -> None:
    sample = [tidy(value) for value in values[: limits.MAX_CLASSES]]
    if any(isinstance(value, float) and not np.isfinite(value) for value in sample):
        raise Invalid(f"{block.file} has an infinite label")
    fractions = any(isinstance(value, float) for value in sample)
    mostly_unique = len(values) > max(50, 0.8 * rows) and not block.is_images
    if len(values) > (20 if fractions else limits.MAX_CLASSES + 1) or mostly_unique:
        column = f" in column {reading.label_column!r}" if reading.label_column else ""
        raise Invalid(
            f"{block.file} has {len(values):,} different labels{column} for {len(block):,} rows "
            f"({listed(sample[:3])}, ...), which look like measurements or ids. sweepd classifies, "
            f"into at most {limits.MAX_CLASSES:,} classes, and does no regression: name the "
            "classes' column with `label`, or put the values into bins"
        )


def _missing(by_domain: dict[str, set[Label | None]], reading: Reading, guess: bool) -> set[Label]:
    """The labels that stand for no label."""
    if (given := reading.options.unlabelled) is not None:
        return {label for text in given if text != "blank" and (label := tidy(text)) is not None}
    if not guess:
        return set()
    found = {label for labels in by_domain.values() for label in labels if label is not None}
    words: set[Label] = {v for v in found if isinstance(v, str) and v.lower() in MISSING}
    rest = found - words
    numbered = len(rest) > 1 and not any(isinstance(label, str) for label in rest)
    missing = set(words) if numbered else set()
    doubtful = words - missing
    if numbered and -1 in rest and len(rest) > 2:
        doubtful.add(-1)
    for label in sorted(doubtful, key=str):
        holders = [domain for domain, labels in by_domain.items() if label in labels]
        without = [d for d, labels in by_domain.items() if not labels & {label, None}]
        if all(by_domain[domain] <= {label, None} for domain in holders):
            missing.add(label)
        elif without and not any(None in by_domain[domain] for domain in holders):
            raise Invalid(
                f"the label {label!r} is in domain {holders[0]!r} but not in {without[0]!r}; "
                f"give `unlabelled={label}` if it means no label, or `unlabelled=blank` if it "
                "is a class"
            )
    if missing:
        reading.notes.append(f"Rows labelled {listed(sorted(missing, key=str))} have no label.")
    return missing


def _remarks(classes: list[Label], held_by: dict[str, set[Label]]) -> list[str]:
    partial = [domain for domain, held in held_by.items() if 0 < len(held) < len(classes)]
    if len(partial) > 3:
        return [f"The domains {listed(partial)} each lack some of the {len(classes):,} classes."]
    return [
        f"Domain {d!r} has no labelled row of {listed(c for c in classes if c not in held_by[d])}."
        for d in partial
    ]
