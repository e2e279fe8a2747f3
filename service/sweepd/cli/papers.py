"""Commands that run many experiments: the demo, and the papers' tables and figures."""

from typer import Typer

app = Typer()
