"""Commands that start experiments, steer them and follow them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from sweepd.cli import exits
from sweepd.cli.options import (
    Flags,
    Id,
    Json,
    Wait,
    check_writable,
    given,
    group,
    overlaid,
    refuse_beside,
    spec_flags,
)
from sweepd.cli.scripts import with_script
from sweepd.errors import Invalid

if TYPE_CHECKING:
    from sweepd.cli.session import CommandSession
    from sweepd.views import Experiment

app = Typer()

SpecFile = Annotated[
    Path | None, Argument(metavar="SPEC", help="A YAML or JSON file, or - for standard input.")
]
ScriptFile = Annotated[Path | None, Option(help="Store this file or folder, and tune it.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only check it, and show what it comes to.")]


@app.command()
@group("flags", spec_flags)
def run(
    flags: Flags,
    spec: SpecFile = None,
    script: ScriptFile = None,
    model: Annotated[Path | None, Option(help="Save the best model to this file.")] = None,
    dry_run: DryRun = False,
    json: Json = False,
) -> None:
    """Run an experiment and show its best; needs no server.

    Give a spec file, or at least --dataset. Flags override the file.
    """
    from sweepd.cli.session import CommandSession

    document = _spec(spec, flags, script)
    if dry_run:
        refuse_beside("with --dry-run", model=model)
        _dry_run(document, script, json)
        return
    check_writable(model)
    with CommandSession("trials") as session:
        document = with_script(session, document, script)
        finish(session, session.submit(document).id, json, model=model, pause=True)


@app.command()
@group("flags", spec_flags)
def submit(
    flags: Flags,
    spec: SpecFile = None,
    script: ScriptFile = None,
    wait: Wait = False,
    dry_run: DryRun = False,
    key: Annotated[str | None, Option(help="Submitting again with it makes nothing new.")] = None,
    json: Json = False,
) -> None:
    """Queue an experiment on the running server, and print its id.

    Give a spec file, or at least --dataset. Flags override the file.
    """
    from sweepd.cli.session import CommandSession

    document = _spec(spec, flags, script)
    if dry_run:
        refuse_beside("with --dry-run", wait=wait, key=key)
        _dry_run(document, script, json)
        return
    with CommandSession("server") as session:
        _started(session, session.submit(with_script(session, document, script), key), wait, json)


@app.command("list")
def list_experiments(
    state: Annotated[str | None, Option(help="Only those in this state.")] = None,
    dataset: Annotated[str | None, Option(help="Only those on this data set.")] = None,
    trainer: Annotated[str | None, Option(help="Only those of this trainer.")] = None,
    tag: Annotated[list[str] | None, Option(help="Only those with it; repeatable.")] = None,
    name: Annotated[str | None, Option(help="Only those with this in their name.")] = None,
    submitted_by: Annotated[str | None, Option(help="Only those of this token.")] = None,
    limit: Annotated[int, Option(min=1, help="The most to show.")] = 50,
    json: Json = False,
) -> None:
    """List experiments, the newest first."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    filters = given({"state": state, "dataset": dataset, "trainer": trainer, "tag": tag})
    filters |= {"name": name, "submitted_by": submitted_by}
    with CommandSession() as session:
        output.result(session.experiments(**filters, limit=limit), json, show.experiments)


@app.command()
def wait(
    id: Id,
    timeout: Annotated[float | None, Option(min=0, help="Give up after these seconds.")] = None,
    json: Json = False,
) -> None:
    """Wait for an experiment to end, and show its best."""
    from sweepd.cli.session import CommandSession

    with CommandSession("trials") as session:
        finish(session, session.find(id), json, timeout=timeout)


@app.command()
def watch(
    id: Id,
    after: Annotated[int, Option(help="The last event already seen.")] = 0,
    json: Annotated[bool, Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Print an experiment's events as they happen."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    with CommandSession("trials") as session:
        experiment = session.experiment(session.find(id))
        show.warn(experiment)
        for event in session.events(experiment, after):
            if json:
                output.write(output.to_json(event._asdict(), indent=None))
            else:
                output.say(f"{event.id} {event.kind} {output.cell(given(event.data))}")


@app.command()
def pause(id: Id, json: Json = False) -> None:
    """Start no more of an experiment's trials."""
    _steer(id, lambda session, key: session.pause(key), False, json)


@app.command()
def resume(id: Id, wait: Wait = False, json: Json = False) -> None:
    """Go on with a paused experiment."""
    _steer(id, lambda session, key: session.resume(key), wait, json)


@app.command()
def cancel(id: Id, json: Json = False) -> None:
    """End an experiment for good; its finished trials stay."""
    _steer(id, lambda session, key: session.cancel(key), False, json)


@app.command()
def extend(
    id: Id,
    trials: Annotated[int, Option(help="Trials to add.")] = 0,
    seconds: Annotated[float, Option(help="Running time to add.")] = 0,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Add to an experiment's budget."""
    if not (trials or seconds):
        raise Invalid("say how much to add: --trials N, --seconds S or both")
    _steer(id, lambda session, key: session.extend(key, trials, seconds), wait, json)


@app.command()
@group("flags", spec_flags)
def fork(
    flags: Flags,
    id: Id,
    changes: Annotated[Path | None, Argument(help="A file with the keys to replace.")] = None,
    wait: Wait = False,
    json: Json = False,
) -> None:
    """Start a changed experiment from what this one learned."""

    def forked(session: "CommandSession", key: str) -> "Experiment":
        parent = session.experiment(key).spec
        kept = {name: parent[name] for name in flags if name in parent}
        return session.fork(key, overlaid(kept | _mapping(changes), flags))

    _steer(id, forked, wait, json)


@app.command()
def delete(id: Id) -> None:
    """Remove an ended experiment, with its trials and models."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        session.delete(key := session.find(id))
        output.note(f"Deleted {key}")


def _bytes(file: Path) -> bytes:
    import sys

    from sweepd import limits
    from sweepd.client.experiments import spec_bytes

    return sys.stdin.buffer.read(limits.BODY_BYTES + 1) if str(file) == "-" else spec_bytes(file)


def _mapping(file: Path | None) -> Flags:
    from sweepd.spec.parsing import parse

    if file is None:
        return {}
    if not isinstance(document := parse(_bytes(file)), dict):
        raise Invalid(f"{file} is not a mapping with the keys of a spec")
    return document


def _spec(file: Path | None, flags: Flags, script: Path | None) -> bytes | Flags:
    """Its form is checked here, so that a slip is reported before any server starts."""
    from sweepd.client.experiments import read_spec

    if not (file or script or flags.keys() & {"trainer", "data"}):
        raise Invalid("give a spec file, --script, or --dataset and, if you like, --trainer")
    document = _bytes(file) if file and not (flags or script) else overlaid(_mapping(file), flags)
    read_spec(document)
    return document


def _dry_run(document: Any, script: Path | None, json: bool) -> None:
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        output.result(session.dry_run(with_script(session, document, script)), json, show.dry_run)


def _steer(
    id: str, act: Callable[["CommandSession", str], "Experiment"], wait: bool, json: bool
) -> None:
    from sweepd.cli.session import CommandSession

    with CommandSession("trials" if wait else "results") as session:
        _started(session, act(session, session.find(id)), wait, json)


def _started(session: "CommandSession", experiment: "Experiment", wait: bool, json: bool) -> None:
    from sweepd.cli import output

    if wait:
        finish(session, experiment.id, json)
        return
    output.note(f"{experiment.name} is {experiment.state}.")
    if session.private and experiment.state in ("queued", "running"):
        output.note(f"No server is running: `sweepd wait {experiment.id}` runs it.")
    output.result(experiment, json, lambda _: output.say(experiment.id))


def finish(
    session: "CommandSession",
    key: str,
    json: bool,
    model: Path | None = None,
    timeout: float | None = None,
    pause: bool = False,
) -> None:
    """Wait, and show the best. Stopping pauses an experiment that this command alone runs."""
    from contextlib import nullcontext, suppress

    from sweepd.cli import output, progress, show_best

    experiment = session.experiment(key)
    output.note(f"Experiment {experiment.id}", "dim")
    advice = f"`sweepd resume {key} --wait` goes on"
    guard = session.pausing([key], advice) if pause or session.private else nullcontext()
    with guard, progress.experiments() as shown:
        experiment = session.wait(key, timeout, shown)
    if experiment.state != "completed":
        output.result(experiment, json, lambda _: None)
        output.note(f"error: experiment {key} {experiment.state}: {experiment.reason}", "red")
        raise Exit(exits.FAILED)
    best, written = session.best(key), None
    try:
        written = model and session.download_model(key, model)
    finally:
        # Last, since `| head` ends the command here; and that must not hide a failed download.
        with suppress(BrokenPipeError) if model and not written else nullcontext():
            output.result(best, json, lambda _: show_best.best(best, experiment))
    if written:
        output.note(f"Wrote {written}")
