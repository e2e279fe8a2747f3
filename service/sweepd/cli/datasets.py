"""Commands for data sets."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from sweepd.cli.options import Flags, Json, group, read_flags, refuse_beside

if TYPE_CHECKING:
    from sweepd.cli.session import CommandSession
    from sweepd.data.parts import Upload

app = Typer(help="Add, fetch, list, show and delete data sets.", no_args_is_help=True)


@app.command()
@group("options", read_flags)
def add(
    options: Flags,
    name: str,
    parts: Annotated[list[str], Argument(metavar="PART...")],
    json: Json = False,
) -> None:
    """Store tables, arrays or image folders as a data set.

    PART is DOMAIN=PATH, DOMAIN:SPLIT=PATH (train, val, test), or a PATH that holds several
    domains. Most files need no flag; a message names the one that settles a doubt.
    """
    from sweepd.cli.session import CommandSession
    from sweepd.data.parts import parse_part

    uploads = [parse_part(part) for part in parts]
    with CommandSession() as session:
        _add(session, name, uploads, options, json)


@app.command()
def fetch(
    name: Annotated[str | None, Argument(help="Left out, they are listed.")] = None,
    folder: Annotated[Path | None, Option(help="Keeps the downloads; in the home.")] = None,
    json: Json = False,
) -> None:
    """Download a public benchmark, and store it."""
    from sweepd.cli import output, progress
    from sweepd.cli.session import CommandSession
    from sweepd.data.benchmarks.fetch import BENCHMARKS, fetch

    if name is None:
        refuse_beside("without a NAME", folder=folder)
        rows = [
            {"name": n, "summary": b.summary, "credit": b.credit} for n, b in BENCHMARKS.items()
        ]
        table = list(rows[0]), [list(row.values()) for row in rows]
        output.result(rows, json, lambda _: output.table(*table))
        return
    with CommandSession() as session:
        session.home.create()
        with progress.transfer(name) as bar:
            place = (folder or session.home.root / "downloads" / name).expanduser()
            uploads = fetch(name, place, lambda file, done, total: bar(done, total, file))
        if unverified := BENCHMARKS[name].unverified:
            output.note(f"No checksum is known for {', '.join(unverified)}.", "yellow")
        _add(session, name, uploads, {"credit": BENCHMARKS[name].credit}, json)


@app.command("list")
def list_datasets(json: Json = False) -> None:
    """List the stored and built-in data sets."""
    from sweepd.cli import output, show_catalog
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        output.result(session.datasets(), json, show_catalog.datasets)
        show_catalog.damaged(session.damaged_datasets())


@app.command()
def show(name: str, json: Json = False) -> None:
    """Show what was understood of a data set."""
    from sweepd.cli import output, show_catalog
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        output.result(session.dataset(name), json, show_catalog.dataset)


@app.command()
def delete(name: str) -> None:
    """Remove a data set that no experiment uses."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        session.delete_dataset(name)
        output.note(f"Deleted {name}")


def _add(
    session: "CommandSession", name: str, uploads: Sequence["Upload"], options: Flags, json: bool
) -> None:
    from sweepd.cli import output, progress, show_catalog

    session.status()  # a wrong token is found out before the upload, not after it
    with progress.upload("Reading") as sent:
        manifest = session.add_dataset(name, *uploads, progress=sent, **options)
    output.result(manifest, json, show_catalog.dataset)
    output.note(f"Next: {show_catalog.first_command(manifest)}")
