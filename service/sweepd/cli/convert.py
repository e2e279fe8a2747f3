"""Bringing a search over from another tool."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from sweepd.cli.options import Json

app = Typer()


@app.command()
def convert(
    file: Annotated[Path, Argument(metavar="FILE", help="A W&B sweep, as YAML or JSON.")],
    trainer: Annotated[
        str | None, Option(help="Left out, the script named as the file's program.")
    ] = None,
    json: Json = False,
) -> None:
    """Print a Weights & Biases sweep file as a spec; needs no server."""
    from sweepd.cli import output, show
    from sweepd.client.experiments import spec_bytes
    from sweepd.spec import parsing, wandb

    spec, notes = wandb.convert(parsing.parse(spec_bytes(file)), trainer)
    output.result(spec, json, show.yaml)
    for note in notes:
        output.note(f"note: {note}")
