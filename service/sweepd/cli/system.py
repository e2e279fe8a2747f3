"""Commands about the server itself."""

import sys
from typing import Annotated

from typer import Argument, Option, Typer

from sweepd.cli import exits, startup
from sweepd.cli.options import Json, Out, given, refuse_beside

app = Typer()


@app.command()
def serve(
    port: Annotated[int | None, Option(help="8470 unless set; 0 takes a free one.")] = None,
    host: Annotated[str | None, Option(help="The address to listen on; loopback.")] = None,
    ray_address: Annotated[str | None, Option(help="HOST:PORT of a Ray cluster to join.")] = None,
    autoscaling: Annotated[bool | None, Option(help="Whether that cluster can grow.")] = None,
    database_url: Annotated[str | None, Option(help="PostgreSQL, in place of SQLite.")] = None,
    cpus: Annotated[int | None, Option(help="Cores for the embedded Ray; all.")] = None,
    gpus: Annotated[int | None, Option(help="GPUs for the embedded Ray; all.")] = None,
    allow_code: Annotated[
        bool | None, Option("--allow-code", help="Store and run users' scripts.")
    ] = None,
    dashboard: Annotated[bool | None, Option(help="Whether to serve Ray's dashboard.")] = None,
) -> None:
    """Run the API, the web pages and Ray, until Ctrl-C.

    A flag that is left out takes its SWEEPD_* variable, such as SWEEPD_PORT.
    """
    flags = given(locals())
    import threading
    from contextlib import suppress

    startup.build_models()
    from sweepd.app.serve import running
    from sweepd.config.settings import Settings

    settings = Settings(**flags)
    if settings.ray_address:
        own = {"dashboard": dashboard, "no_dashboard": dashboard is False}
        refuse_beside("with a cluster, whose nodes have their own", cpus=cpus, gpus=gpus, **own)
    elif autoscaling:
        refuse_beside("without --ray-address", autoscaling=autoscaling)
    for unused in settings.unused_variables():
        print(unused, file=sys.stderr)
    with suppress(exits.Stopped), running(settings) as server:
        from sweepd.client import Client

        print(f"sweepd: {server.url}")
        if sys.stdout.isatty():  # anything else may be a log, and the address holds a key
            with Client(server.url, server.service.token) as client:
                print(f"Open in a browser, once: {client.sign_in_url()}")
        print("`sweepd sign-in` prints an address that signs a browser in.")
        if server.dashboard:
            print(f"Ray dashboard: {server.url}/ray/")
        print(f"State is kept in {settings.home}. Ctrl-C stops the server.", flush=True)
        threading.Event().wait()


@app.command()
def sign_in(json: Json = False) -> None:
    """Print an address that signs one browser in as you."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession("server") as session:
        url = session.sign_in_url()
    output.result({"url": url}, json, lambda _: output.say(url))


@app.command()
def status(
    id: Annotated[str | None, Argument(metavar="ID", help="An id, or `last`.")] = None,
    json: Json = False,
) -> None:
    """Show the running server, or an experiment."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession
    from sweepd.client.connection import redacted

    with CommandSession("results" if id else "server") as session:
        if id:
            output.result(session.experiment(session.find(id)), json, show.experiment)
        else:
            url = redacted(session.url)
            output.result(session.status(), json, lambda found: show.status(found, url))


@app.command()
def trainers(name: Annotated[str | None, Argument()] = None, json: Json = False) -> None:
    """List the trainers, or show one's parameters."""
    from sweepd.cli import output, show_catalog
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        if name:
            output.result(session.trainer(name), json, show_catalog.trainer)
        else:
            output.result(session.trainers(), json, show_catalog.trainers)


@app.command()
def schema(out: Out = None, json: Annotated[bool, Option("--json", hidden=True)] = True) -> None:
    """Print the JSON Schema of a spec, for editors."""
    from sweepd.cli import output
    from sweepd.spec import Spec

    output.write(output.to_json(Spec.model_json_schema()), out)


@app.command()
def metrics(json: Json = False) -> None:
    """Print the running server's Prometheus metrics."""
    from prometheus_client.parser import text_string_to_metric_families as families

    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession("server") as session:
        text = session.metrics()
    samples = [sample for family in families(text) for sample in family.samples]
    shown = [{"name": s.name, "labels": s.labels, "value": s.value} for s in samples]
    output.result(shown, json, lambda _: output.write(text))
