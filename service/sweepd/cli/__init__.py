"""The `sweepd` command."""

import signal
import sys
import threading
from contextlib import suppress

import typer

app = typer.Typer()


@app.callback()
def _root() -> None:
    """Hyperparameter search for multi-task learning and domain adaptation."""


@app.command()
def serve(port: int = 8470) -> None:
    from sweepd.server import running
    from sweepd.settings import Settings

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with suppress(KeyboardInterrupt), running(Settings(port=port)) as server:
        print(f"sweepd: {server.url}\nRay dashboard: {server.dashboard}", flush=True)
        threading.Event().wait()


def main() -> None:
    app()
