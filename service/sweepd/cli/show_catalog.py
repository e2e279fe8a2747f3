"""What a server has, for people to read: data sets, trainers and tokens."""

import shlex
from typing import Any

from sweepd.cli.output import cell, fields, note, say, some, table
from sweepd.data.manifest import DamagedDataset, Manifest
from sweepd.data.parts import as_flags
from sweepd.views import TrainerInfo
from sweepd_spaces.schema import Column

MOST_COLUMNS = 40


def _shape(manifest: Manifest) -> str:
    if manifest.kind == "images":
        return f"{manifest.shape[0]}×{manifest.shape[1]} images"
    return f"{manifest.shape[0]:,} features"


def datasets(found: list[Manifest]) -> None:
    table(
        ["name", "rows", "of", "classes", "domains"],
        (
            [m.name, f"{m.rows:,}", _shape(m), len(m.classes), some([d.name for d in m.domains])]
            for m in found
        ),
    )


def damaged(found: list[DamagedDataset]) -> None:
    for one in found:
        note(f"{one.name} is damaged: {one.reason}. `sweepd datasets delete` removes it.", "yellow")


def _columns(columns: list[Column]) -> None:
    """Of a wide table, those that are not plain features come first."""
    telling = sorted(columns, key=lambda c: (c.role == "feature", c.kind == "number", not c.blanks))
    shown = {column.name for column in telling[:MOST_COLUMNS]}
    table(
        ["column", "role", "kind", "blank", ""],
        (
            [c.name, c.role, c.kind, f"{c.blanks:,}" if c.blanks else "", _detail(c)]
            for c in columns
            if c.name in shown
        ),
    )
    if others := len(columns) - len(shown):
        say(f"and {others:,} more, which --json lists")
    say()


def _detail(column: Column) -> str:
    if column.reason:
        return as_flags(column.reason)
    few = len(column.categories) <= 4 and sum(map(len, column.categories)) < 60
    return ", ".join(column.categories) if few else f"{len(column.categories):,} categories"


def dataset(manifest: Manifest) -> None:
    say(f"{manifest.name}: {manifest.rows:,} rows of {_shape(manifest)}", "bold")
    table(
        ["domain", "split", "rows", "labelled", "from"],
        (
            [domain.name, split, f"{segment.rows:,}", f"{segment.labelled:,}", segment.file]
            for domain in manifest.domains
            for split, segment in domain.splits.items()
        ),
    )
    say()
    if manifest.table:
        _columns(manifest.table)
    undescribed = manifest.set_aside.keys() - {column.name for column in manifest.table}
    fields(
        {
            f"{len(manifest.classes)} classes": some(manifest.classes),
            "set aside": some(sorted(undescribed)),
            "repeated rows": manifest.duplicates or None,
            "notes": as_flags(" ".join(manifest.notes)),
            "credit": manifest.credit,
            "added by": manifest.submitted_by,
        }
    )


def first_command(manifest: Manifest) -> str:
    """Adaptation if a domain lacks labels or is called the target, or else multi-task learning."""
    domains = sorted(manifest.domains, key=lambda d: (d.labelled / d.rows, d.name != "target"))
    target, words = domains[0], ["--dataset", manifest.name]
    if domains[1:] and (target.labelled < target.rows or target.name == "target"):
        words += [f"--target={target.name}"] if target.name[0] == "-" else ["--target", target.name]
    return shlex.join(["sweepd", "run", *words, "--model", "model.zip"])


def trainers(found: list[TrainerInfo]) -> None:
    table(["name", "family", "summary"], ([t.name, t.family, t.summary] for t in found))


def trainer(info: TrainerInfo) -> None:
    say(f"{info.name}: {info.summary}", "bold")
    seeded = "changes the result" if info.stochastic else "changes nothing"
    fields({"family": info.family, "the seed": seeded, "from": info.citation})
    say()
    table(
        ["parameter", "default", "searched by default", "meaning"],
        (
            [name, schema.get("default"), info.default_space.get(name), _meaning(schema)]
            for name, schema in info.parameters.items()
        ),
    )
    say()
    table(["metric", "meaning"], info.metrics.items())
    say("Defaults and the space may follow the data; `sweepd run --dry-run` resolves them.", "dim")


def _meaning(schema: dict[str, Any]) -> str:
    choices = f" One of {cell(schema['enum'])}." if "enum" in schema else ""
    condition = f" Only with {cell(schema['when'])}." if "when" in schema else ""
    return f"{schema.get('description', '')}{choices}{condition}"
