"""Writes reference.md from the declarations, so that nothing is described twice."""

import inspect
from pathlib import Path
from typing import get_args

import typer
from pydantic import BaseModel

from sweepd import Client, limits
from sweepd.cli import app, options
from sweepd.config.settings import Settings
from sweepd.spec import Spec
from sweepd.views import TrainerInfo
from sweepd_spaces import catalog

PAGE = Path(__file__).with_name("reference.md")
LIMITS = {
    "A spec, or another request without data": f"{limits.BODY_BYTES // 2**20} MiB",
    "A spec's nesting": f"{limits.SPEC_DEPTH} levels",
    "A spec's values, with aliases written out": f"{limits.SPEC_VALUES:,}",
    "Rows sent as JSON for prediction": f"{limits.ROWS_BODY_BYTES // 2**20} MiB",
    "One of those rows": f"{limits.ROW_CHARACTERS // 2**20} MiB",
    "An upload": f"`SWEEPD_UPLOAD_LIMIT_MB`, in {limits.UPLOAD_PARTS:,} parts",
    "An experiment's trials": f"{limits.TRIALS:,}",
    "A grid's points": f"{limits.GRID_POINTS:,}",
    "Experiments that are queued, running or paused": f"{limits.ACTIVE_EXPERIMENTS:,}",
    "Items on a page": f"{limits.PAGE:,}",
    "A trial's stored output": f"The last {limits.LOG_CHARACTERS:,} characters",
}


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )


def shown(value):
    if isinstance(value, bool):
        return str(value).lower()
    return (
        "" if value in (None, [], {}) else f"{value:g}" if isinstance(value, float) else str(value)
    )


def spec_rows(model, prefix=""):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None)
        if field.description:
            default = "" if field.is_required() else shown(field.default)
            yield [f"`{prefix}{name}`", default, field.description]
        if inner and name not in ("constraints", "objectives"):
            yield from spec_rows(inner, f"{name}.")


def span(dimension):
    if "choices" in dimension:
        return ", ".join(map(shown, dimension["choices"]))
    if "otherwise" in dimension:
        return f"{shown(dimension['value'])}, or {span(dimension['otherwise'])}"
    how = (
        ", log"
        if dimension.get("log")
        else f" by {dimension['step']}"
        if "step" in dimension
        else ""
    )
    return f"{dimension['low']:g} to {dimension['high']:g}{how}"


def parameter_rows(info):
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    for name, schema in info.parameters.items():
        legal = schema.get("enum") or [
            f"{s} {schema[k]:g}" for k, s in signs.items() if k in schema
        ]
        when = [
            f" Only if `{other}` is {' or '.join(map(shown, v if isinstance(v, list) else [v]))}."
            for other, v in schema.get("when", {}).items()
        ]
        searched = span(info.default_space[name]) if name in info.default_space else ""
        meaning = schema["description"] + "".join(when)
        yield [
            f"`{name}`",
            shown(schema["default"]),
            ", ".join(map(shown, legal)),
            searched,
            meaning,
        ]


def trainers():
    """A trainer that has all of an earlier one's parameters lists only what differs."""
    earlier = {}
    for declared in catalog.BUILT_IN:
        rows = list(parameter_rows(TrainerInfo.of(declared)))
        names = {row[0] for row in rows}
        bases = [n for n, theirs in earlier.items() if {row[0] for row in theirs} <= names]
        base = max(bases, key=lambda n: sum(row in rows for row in earlier[n]), default=None)
        earlier[declared.name] = rows
        own = [row for row in rows if not base or row not in earlier[base]]
        like = f" It has the parameters of `{base}`{', and these:' if own else '.'}" if base else ""
        yield f"### {declared.name}\n\n{declared.summary}{like}"
        if own:
            yield table(["Parameter", "Default", "Legal", "Searched", "Meaning"], own)


FLAG_GROUPS = {"spec flags": options.spec_flags, "reading flags": options.read_flags}


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def flag(option):
    return f"`{'/'.join([option.opts[0], *option.secondary_opts])}`"


def command_rows():
    for name, command in commands():
        usage, flags = [name], {}
        for p in command.params:
            if p.param_type_name == "argument":
                word = p.metavar or p.name.upper()
                usage.append(word if p.required else f"[{word}]")
            elif p.name != "json":
                flags[p.name] = flag(p)
        for title, gather in FLAG_GROUPS.items():
            if (names := inspect.signature(gather).parameters.keys()) <= flags.keys():
                flags = {k: v for k, v in flags.items() if k not in names} | {title: f"the {title}"}
        yield [f"`{' '.join(usage)}`", command.help.splitlines()[0], ", ".join(flags.values())]


def flag_rows(command, gather):
    for p in dict(commands())[command].params:
        if p.name in inspect.signature(gather).parameters:
            yield [flag(p), p.help]


def method_rows():
    for owner in reversed(Client.__mro__[:-1]):
        for name, method in vars(owner).items():
            if inspect.isfunction(method) and not name.startswith("_"):
                _, *given = inspect.signature(method).parameters.values()
                stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
                words = [
                    stars.get(p.kind, "") + p.name + "=" * (p.default is not p.empty) for p in given
                ]
                summary = (inspect.getdoc(method) or "").partition("\n\n")[0].replace("\n", " ")
                yield [f"`{name}({', '.join(words)})`", summary]


def render():
    settings = [
        [f"`SWEEPD_{name.upper()}`", shown(field.default), field.description]
        for name, field in Settings.model_fields.items()
    ]
    sections = [
        "# Reference\n\n<!-- Written by make_reference.py. -->",
        "## Spec keys\n\n[spec.md](spec.md) explains them.",
        table(["Key", "Default", "Meaning"], spec_rows(Spec)),
        "## Commands\n\n[cli.md](cli.md) explains them, as does `--help`. Most take `--json`.",
        table(["Command", "Does", "Flags"], command_rows()),
        table(["Spec flag", "Meaning"], flag_rows("run", options.spec_flags)),
        table(["Reading flag", "Meaning"], flag_rows("datasets add", options.read_flags)),
        "## Client\n\nThe methods of `sweepd.Client`, which [client.md](client.md) explains.",
        table(["Method", ""], method_rows()),
        "## Settings",
        table(["Variable", "Default", "Meaning"], settings),
        "## Limits\n\nThose on data sets are in [data.md](data.md).",
        table(["On", "Limit"], LIMITS.items()),
        "## Trainers\n\nThe defaults and ranges here are for a small table of features. Many "
        "follow the data and the recipe, as [adaptation.md](adaptation.md) and "
        "[multitask.md](multitask.md) describe; a dry run shows them resolved.",
        *trainers(),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
