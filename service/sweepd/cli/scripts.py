"""Commands for users' own programs."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from sweepd.cli.options import Json

if TYPE_CHECKING:
    from sweepd.cli.session import CommandSession
    from sweepd.records.script import Script

app = Typer(help="Store your own programs as trainers.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    path: Annotated[Path, Argument(help="A file, or a folder.")],
    command: Annotated[str | None, Option(help="How to run it, if that is not plain.")] = None,
    package: Annotated[list[str] | None, Option(help="One more for pip; repeatable.")] = None,
    seed_parameter: Annotated[str | None, Option(help="It gets each trial's seed.")] = None,
    json: Json = False,
) -> None:
    """Store a file or a folder as the trainer NAME, or as a new version of it."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession(code=True) as session:
        script = session.add_script(name, path, command, package or (), seed_parameter)
    output.result(script, json, lambda added: _show([added]))


@app.command("list")
def list_scripts(
    name: Annotated[str | None, Argument(help="Show this one's versions.")] = None,
    json: Json = False,
) -> None:
    """List the scripts."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        output.result(session.script_versions(name) if name else session.scripts(), json, _show)


@app.command()
def delete(name: str) -> None:
    """Delete every version of a script. Its experiments keep their own copy."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        session.delete_script(name)
    output.note(f"Deleted {name}")


def with_script(session: "CommandSession", document: Any, path: Path | None) -> Any:
    """The spec, with the file or folder at `path`, if one is given, stored as its trainer. Call it
    before any request: a private server runs code only for a command that names a script."""
    from sweepd.client.experiments import read_spec

    trainer = read_spec(document).trainer.partition("@")[0]
    session.code = path is not None or trainer in (p.name for p in session.home.scripts.glob("*"))
    if path is None:
        return document
    own = re.sub(r"[^A-Za-z0-9._-]+", "-", path.resolve().stem).strip("._-")[:50] or "script"
    taken = {trainer.name for trainer in session.trainers()} - {s.name for s in session.scripts()}
    name = document.get("trainer") or own + "-script" * (own in (*taken, "auto"))
    script = session.add_script(name, path)
    return document | {"trainer": f"{script.name}@{script.version}"}


def _show(scripts: list["Script"]) -> None:
    from sweepd.cli.output import table

    rows = (
        [s.name, s.version, shlex.join(s.command), s.files, s.seed_parameter, s.submitted_by]
        for s in scripts
    )
    table(["script", "version", "command", "files", "seed parameter", "added by"], rows)
