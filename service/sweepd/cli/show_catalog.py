"""What a server has, for people to read: data sets, trainers and tokens."""

import shlex
from typing import Any

from sweepd.cli.output import cell, fields, say, some, table
from sweepd.data.manifest import Manifest
from sweepd.views import TrainerInfo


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
    fields(
        {
            f"{len(manifest.classes)} classes": some(manifest.classes),
            "features": some(manifest.columns or []),
            "label column": manifest.label_column,
            "domain column": manifest.domain_column,
            "set aside": "; ".join(f"{name} ({why})" for name, why in manifest.set_aside.items()),
            "repeated rows": manifest.duplicates or None,
            "notes": " ".join(manifest.notes),
            "credit": manifest.credit,
        }
    )


def first_command(manifest: Manifest) -> str:
    """Adaptation if a domain lacks labels or is called the target, or else multi-task learning."""
    domains = sorted(manifest.domains, key=lambda d: (d.labelled / d.rows, d.name != "target"))
    target, others = domains[0], domains[1:]
    words = ["--trainer", "epi-conmtl", "--dataset", manifest.name]
    if others and (target.labelled < target.rows or target.name == "target"):
        source = max(others, key=lambda domain: domain.labelled)
        words[1:2] = ["mtuda-rls"]
        words += ["--source", source.name, "--target", target.name]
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
