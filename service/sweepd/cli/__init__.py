"""The `sweepd` command. Its commands import what they need when run, so that help is quick."""

import os
import sys
from typing import Annotated

import typer

import sweepd
from sweepd.cli import (
    convert,
    datasets,
    doctor,
    exits,
    experiments,
    labels,
    node,
    papers,
    results,
    scripts,
    startup,
    system,
    team,
)
from sweepd.cli.parsing import StrictGroup

app = typer.Typer(
    cls=StrictGroup,
    help="Hyperparameter search for multi-task learning and domain adaptation.",
    epilog="Start with `sweepd demo`. SWEEPD_HOME holds all state; SWEEPD_URL and SWEEPD_TOKEN "
    "choose another server.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (papers, experiments, convert, results, labels, system, doctor, team):
    app.add_typer(module.app)
app.add_typer(papers.figures, name="figures")
app.add_typer(datasets.app, name="datasets")
app.add_typer(scripts.app, name="scripts")
app.add_typer(team.tokens, name="tokens")
app.add_typer(node.app, name="node")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sweepd {sweepd.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    startup.hurry()
    if not {"-h", "--help"} & set(sys.argv):
        startup.defer_models()  # before Typer, which imports pydantic to read the flags
    exits.catch_signals()
    try:
        sys.exit(app(prog_name="sweepd", standalone_mode=False) or 0)
    except exits.Stopped as stop:
        sys.exit(stop.code)
    except Exception as error:
        if isinstance(error, typer.TyperException) and error.message.startswith("Usage:"):
            print(error.message, file=sys.stderr)  # a group was named with no command
            sys.exit(exits.USAGE)
        if os.environ.get("SWEEPD_DEBUG"):
            raise
        from sweepd.cli.output import note

        code, message = exits.explain(error)
        note(f"error: {message}", "red")
        sys.exit(code)
