"""Writes the pages in reference/ from the declarations, so that nothing is described twice."""

import inspect
from collections import defaultdict
from pathlib import Path
from typing import Literal, get_args, get_origin

import typer
from pydantic import BaseModel

from sweepd import Client, errors, limits
from sweepd.api.context import PREFIX
from sweepd.app.http import create_app
from sweepd.cli import app, exits, options
from sweepd.config.settings import Settings
from sweepd.data import limits as data_limits
from sweepd.data.benchmarks.built_in import BUILT_IN
from sweepd.data.benchmarks.catalog import BENCHMARKS
from sweepd.data.splits.pairs import MAX_PAIRED_SCORES
from sweepd.spec import Spec
from sweepd.views import Best, TrainerInfo
from sweepd_spaces import adaptation, baselines, multitask

FOLDER = Path(__file__).with_name("reference")


def table(header, rows):
    lines = [
        " | ".join(" ".join(c.split()).replace("|", "\\|") for c in r) for r in [header, *rows]
    ]
    head, *body = (f"| {line} |" for line in lines)
    return "\n".join([head, "|---" * len(header) + "|", *body])


def shown(value):
    if isinstance(value, bool):
        return str(value).lower()
    return (
        "" if value in (None, [], {}) else f"{value:g}" if isinstance(value, float) else str(value)
    )


def coded(names):
    return ", ".join(f"`{name}`" for name in names)


def size(count):
    return f"{count // 2**30} GiB" if count >= 2**30 else f"{count // 2**20} MiB"


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def flag(option):
    return "/".join([option.opts[0], *option.secondary_opts])


def command_rows():
    groups = {
        "[spec flags](#spec-flags)": options.spec_flags,
        "[reading flags](data.md#reading-flags)": options.read_flags,
    }
    for name, command in commands():
        usage, flags = [name], {}
        for p in command.params:
            if p.param_type_name == "argument":
                word = p.metavar or p.name.upper()
                usage.append(word if p.required else f"[{word}]")
            elif p.name != "json":
                flags[p.name] = f"`{flag(p)}`"
        for link, gather in groups.items():
            if (names := inspect.signature(gather).parameters.keys()) <= flags.keys():
                flags = {k: v for k, v in flags.items() if k not in names} | {link: link}
        yield [f"`{' '.join(usage)}`", command.help.splitlines()[0], ", ".join(flags.values())]


def flag_table(command, gather):
    names = inspect.signature(gather).parameters
    flags = [p for p in dict(commands())[command].params if p.name in names]
    usage = [" ".join(filter(None, [flag(p), p.metavar])) for p in flags]
    return table(
        ["Flag", "Meaning"], [[f"`{u}`", p.help] for u, p in zip(usage, flags, strict=True)]
    )


def cli_page():
    yield "# Commands"
    yield (
        "`sweepd COMMAND --help` explains each flag. `ID` is an experiment's id, or `last` for "
        "your newest. Results go to standard output, as JSON with `--json`; progress and errors "
        "go to standard error. `SWEEPD_DEBUG=1` shows an error's traceback."
    )
    yield table(["Command", "Does", "Flags"], command_rows())
    yield "## Spec flags"
    yield "They override the same keys of a spec file. The file `-` is standard input."
    yield flag_table("run", options.spec_flags)
    yield "## Exit codes"
    meanings = {
        exits.FAILED: "An experiment failed or was cancelled, or another error",
        exits.USAGE: "A bad flag, setting, spec or file",
        exits.CODES[errors.NotFound]: "No such experiment, trial, data set, trainer or token",
        exits.CODES[errors.Conflict]: "Not possible in the present state",
        exits.CODES[errors.Forbidden]: "The token is missing, wrong or not allowed to do it",
        exits.CODES[errors.Unavailable]: "The server is away, busy or out of disk; try again later",
        exits.TIMED_OUT: "`wait --timeout` ran out",
        "128 + N": "Stopped by signal N, though `serve` then exits with 0",
    }
    yield table(["Code", "Meaning"], ([str(code), text] for code, text in meanings.items()))


def methods():
    """Each public method's call, and its docstring."""
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    for owner in reversed(Client.__mro__[:-1]):
        for name, method in vars(owner).items():
            if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
                _, *given = inspect.signature(method).parameters.values()
                words = [
                    stars.get(p.kind, "") + p.name + "=" * (p.default is not p.empty) for p in given
                ]
                call = f"{name.replace('__init__', 'Client')}({', '.join(words)})"
                yield call, " ".join((method.__doc__ or "").split())


def described(fields):
    """A table of those that have a description, and the rest in a sentence."""
    header, *fields = fields
    yield table(header, ([f"`{name}`", text] for name, text in fields if text))
    yield f"There are also {coded(name for name, text in fields if not text)}."


def client_page():
    yield "# Python client"
    yield (
        "The methods of `sweepd.Client` return the pydantic models of `sweepd.views`, and raise "
        "[`sweepd.errors`](http.md#errors). An `experiment` is an `Experiment` or its id. A `spec` "
        "is a mapping, a `sweepd.spec.Spec`, a file's path, or YAML or JSON as bytes. `options` "
        "(`ReadOptions`) are the [reading flags](data.md#reading-flags). "
        "An argument with `=` is optional."
    )
    yield from described([["Method", "Notes"], *methods()])
    yield "## The result"
    yield "These are the fields of `best`, in Python, over HTTP and with `--json`."
    fields = ((name, field.description) for name, field in Best.model_fields.items())
    yield from described([["Field", "Meaning"], *fields])


def http_page():
    yield "# HTTP API"
    yield (
        f"Routes are under `{PREFIX}`, and all but `/health` and `/spec-schema` take "
        "`Authorization: Bearer TOKEN`. Each does what the [client's method](client.md) does, and "
        "a running server's `/docs` has its description and bodies. `...` stands for "
        "`/experiments/{id}`. Lists come as `{items, total}`, and a table's `format` is `csv`, "
        "`xlsx` or `json`. An upload is multipart, with each file in a field named `DOMAIN`, "
        "`DOMAIN:SPLIT` or `file`."
    )
    routes = defaultdict(list)
    for path, verbs in create_app(None).openapi()["paths"].items():
        for verb, route in verbs.items():
            query = "&".join(p["name"] for p in route.get("parameters", ()) if p["in"] == "query")
            short = path.removeprefix(PREFIX).replace("/experiments/{id}/", ".../")
            routes[route["tags"][0]].append(f"{verb.upper()} {short}?{query}".removesuffix("?"))
    rows = ([tag.capitalize(), "<br>".join(f"`{r}`" for r in own)] for tag, own in routes.items())
    yield table(["About", "Routes"], rows)
    yield "## Errors"
    yield "An error is `{detail, problems}`; each problem has a `field`, `value` and `message`."
    meanings = {
        errors.Unauthorized: "The token is missing or wrong",
        errors.Forbidden: "The token is read-only or capped, or the thing is another's",
        errors.NotFound: "No such thing",
        errors.Conflict: "Not possible in the present state, or a stored file is damaged",
        errors.TooLarge: "Past a [limit](settings.md#limits)",
        errors.Invalid: "Bad input, including an unknown or repeated query parameter",
        errors.Busy: "Too many experiments or requests",
        errors.Unavailable: "Ray or the database is away",
        errors.DiskFull: "The disk is full",
    }
    rows = ([str(kind.status), f"`{kind.__name__}`", text] for kind, text in meanings.items())
    yield table(["Status", "`SweepdError`", "Meaning"], rows)


def spec_rows(model, prefix=""):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None)
        choices = [c for k in kinds if get_origin(k) is Literal for c in get_args(k)]
        if field.description:
            default = "" if field.is_required() else shown(field.default)
            legal = f" Takes {coded(choices)}." if choices else ""
            yield [f"`{prefix}{name}`", default, field.description + legal]
        if inner and name not in ("constraints", "objectives"):
            yield from spec_rows(inner, f"{name}.")


def spec_page():
    yield "# Spec keys"
    yield (
        "[Setting up a search](../search.md) explains them. YAML is read as version 1.2, so `1e-4` "
        "is a number; aliases work, but merge keys (`<<`) do not. A spec never holds code, a path "
        "or an address. For completion in an editor, run `sweepd schema --out sweepd.json` and "
        "begin a spec with `# yaml-language-server: $schema=sweepd.json`."
    )
    yield table(["Key", "Default", "Meaning"], spec_rows(Spec))


def span(dimension):
    if "choices" in dimension:
        return ", ".join(map(shown, dimension["choices"]))
    if "otherwise" in dimension:
        return f"{shown(dimension['value'])}, or {span(dimension['otherwise'])}"
    step = f" by {dimension['step']}" if "step" in dimension else ""
    return f"{dimension['low']:g}..{dimension['high']:g}{step}{' log' * bool(dimension.get('log'))}"


def legal(schema):
    if "enum" in schema:
        return ", ".join(schema["enum"])
    if "maximum" not in schema:
        return ""
    low = f"{schema['minimum']:g}" if "minimum" in schema else f">{schema['exclusiveMinimum']:g}"
    return f"{low}..{schema['maximum']:g}"


def meaning(schema):
    text = schema["description"]
    for other, value in schema.get("when", {}).items():
        *some, last = map(shown, value if isinstance(value, list) else [value])
        text += f" Only if `{other}` is {', '.join(some)}{' or ' * bool(some)}{last}."
    return text


def usual(values):
    """The commonest of the trainers' values, and then each exception."""
    holders = defaultdict(list)
    for trainer, value in values.items():
        holders[value].append(trainer)
    first, *others = sorted(holders, key=lambda value: -len(holders[value]))
    return "; ".join([first, *(f"{v or 'none'} in {coded(holders[v])}" for v in others)])


def parameter_tables(declarations):
    """One row for each parameter, however many of the trainers have it."""
    found = defaultdict(dict)
    for declared in declarations:
        info = TrainerInfo.of(declared)
        for name, schema in info.parameters.items():
            searched = span(info.default_space[name]) if name in info.default_space else ""
            cells = shown(schema["default"]), legal(schema), searched
            found[name, meaning(schema)][declared.name] = cells
    groups = defaultdict(list)
    for (name, text), cells in found.items():
        columns = (usual({trainer: c[i] for trainer, c in cells.items()}) for i in range(3))
        groups[tuple(cells)].append([f"`{name}`", *columns, text])
    for trainers in sorted(groups, key=len, reverse=True):
        lacking = [d.name for d in declarations if d.name not in trainers]
        most = f"all but {coded(lacking)}" if lacking else "all"
        yield f"**Parameters of {most if len(lacking) < 2 else coded(trainers)}**"
        yield table(["Name", "Default", "Legal", "Searched", "Meaning"], groups[trainers])


def trainers_page():
    yield "# Trainers"
    yield (
        "Many defaults and searched ranges follow the data and the recipe. Those here are the "
        "starting values, and `sweepd run --dry-run` shows them for your data. `rtn` is among the "
        "networks, but it is a method of adaptation."
    )
    families = {"Adaptation": adaptation, "Networks": multitask, "Baselines": baselines}
    for title, family in families.items():
        yield f"## {title}"
        rows, sources = [], {}
        for declared in family.TRAINERS:
            first = sources.setdefault(declared.citation, declared.name)
            again = declared.citation and first != declared.name
            source = f"As `{first}`" if again else declared.citation
            rows.append([f"`{declared.name}`", declared.summary, source])
        yield table(["Trainer", "Method", "Source"], rows)
        yield from parameter_tables(family.TRAINERS)


def data_page():
    most = data_limits
    yield "# Data sets"
    yield "[Adding data](../data.md) has the formats."
    yield "## Reading flags"
    yield (
        "Over HTTP and in Python they are written as in `domain_column` and `header=false`. One "
        "that applies to no file is an error."
    )
    yield flag_table("datasets add", options.read_flags)
    yield "## Built-in and public data sets"
    unverified = [name for name, benchmark in BENCHMARKS.items() if benchmark.unverified]
    yield (
        "`sweepd datasets fetch NAME` downloads a public one; use it for research, with credit. "
        "The addresses are third-party mirrors that **have not been tried**. Downloads are "
        f"verified by checksum, except for {coded(unverified)}."
    )
    rows = []
    for name, (make, credit) in BUILT_IN.items():
        rows.append([f"`{name}`", f"Built in: {coded(b.domain for b in make())}", credit])
    rows += ([f"`{name}`", b.summary, b.credit] for name, b in BENCHMARKS.items())
    yield table(["Name", "Contents", "Credit"], rows)
    yield "## Limits"
    sizes = {
        "Domains": f"{most.MAX_DOMAINS:,}",
        "Classes": f"{most.MAX_CLASSES:,}",
        "Rows": f"{most.MAX_ROWS:,}",
        "Features": f"{most.MAX_FEATURES:,}, or {most.MAX_TABLE_COLUMNS:,} in a table",
        "Values in one upload, zeros included": f"{most.MAX_VALUES:,}",
        "A stored data set": size(most.MAX_STORED_BYTES),
        "A CSV ([memory](../../benchmarks/upload_memory.md)) or svmlight file": size(
            most.MAX_TEXT_BYTES
        ),
        "A JSON or ARFF file": size(most.MAX_RECORD_BYTES),
        "A workbook": f"{size(most.MAX_WORKBOOK_BYTES)} unpacked; "
        f"{most.MAX_WORKBOOK_CELLS:,} cells a sheet",
        "A Parquet file, unpacked": size(most.MAX_PARQUET_BYTES),
        "One array": size(most.MAX_ARRAY_BYTES),
        "An archive": f"{most.MAX_ARCHIVE_MEMBERS:,} members; {size(most.MAX_ARCHIVE_BYTES)} "
        f"unpacked; past {size(most.FREE_EXPANSION_BYTES)}, {most.MAX_EXPANSION} times its size",
        "An image": f"{most.MAX_PIXELS:,} pixels",
        "`pairs: all`": f"{most.MAX_PAIRED_ROWS:,} target rows; "
        f"{MAX_PAIRED_SCORES:,} rows × classes",
    }
    yield table(["On", "Limit"], sizes.items())
    yield (
        "A data set's name has up to 64 letters, digits, `.`, `_` and `-`. Archives with links, "
        "passwords or paths that lead outside them are refused, as are `.mat` and HDF5 files that "
        "point to other files."
    )


def settings_page():
    yield "# Settings and limits"
    yield "## Settings"
    rows = [
        [f"`SWEEPD_{name.upper()}`", shown(field.default), field.description]
        for name, field in Settings.model_fields.items()
    ]
    yield table(["Variable", "Default", "Meaning"], rows)
    yield "## Limits"
    yield "Data sets have [their own](data.md#limits)."
    sizes = {
        "A spec, or another request without data": size(limits.BODY_BYTES),
        "A spec's contents": f"{limits.SPEC_DEPTH} levels; {limits.SPEC_VALUES:,} values, with "
        "aliases written out",
        "Rows sent as JSON for prediction": f"{size(limits.ROWS_BODY_BYTES)}; "
        f"{size(limits.ROW_CHARACTERS)} each",
        "An upload": f"`SWEEPD_UPLOAD_LIMIT_MB`, in {limits.UPLOAD_PARTS:,} parts",
        "An experiment's trials": f"{limits.TRIALS:,}",
        "A grid's points": f"{limits.GRID_POINTS:,}",
        "Experiments that are queued, running or paused": f"{limits.ACTIVE_EXPERIMENTS:,}",
        "Target labels": f"{limits.QUESTIONS} asked at once; {limits.LABELS:,} an experiment",
        "A script": f"{size(limits.SCRIPT_BYTES)}, in {limits.SCRIPT_FILES:,} files",
        "Files kept from a script's trial": size(limits.SCRIPT_OUTPUT_BYTES),
        "A trial's log": f"The last {limits.LOG_CHARACTERS:,} characters",
        "Items on a page": f"{limits.PAGE:,}",
    }
    yield table(["On", "Limit"], sizes.items())


def render():
    """Each page's text, by its path."""
    pages = [cli_page, client_page, http_page, spec_page, trainers_page, data_page, settings_page]
    return {
        FOLDER / f"{page.__name__.removesuffix('_page')}.md": "\n\n".join(
            ["<!-- Written by docs/make_reference.py. -->", *page()]
        )
        + "\n"
        for page in pages
    }


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text)
