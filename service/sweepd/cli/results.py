"""Commands that read an experiment's results, and use its model."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from sweepd.cli.options import (
    Flags,
    Id,
    Json,
    Out,
    check_writable,
    group,
    read_flags,
    refuse_beside,
)
from sweepd.errors import Invalid

app = Typer()

Number = Annotated[int | None, Argument(metavar="TRIAL", help="One trial's number.")]
Probabilities = Annotated[bool, Option("--probabilities", help="Add a column for each class.")]


@app.command()
def best(
    id: Annotated[str | None, Argument(metavar="ID", help="An id, or `last`.")] = None,
    spec: Annotated[bool, Option("--spec", help="Print a spec that trains it again.")] = False,
    dataset: Annotated[str | None, Option(help="Without ID: only on this data set.")] = None,
    trainer: Annotated[str | None, Option(help="Without ID: only of this trainer.")] = None,
    like: Annotated[str | None, Option(help="Without ID: only comparable with this one.")] = None,
    json: Json = False,
) -> None:
    """Show the best configuration, beside the defaults.

    Without ID, it is the best across the experiments whose scores can be compared.
    """
    from sweepd.cli import output, show, show_best
    from sweepd.cli.session import CommandSession

    if id and (dataset or trainer or like):
        raise Invalid("give an ID, or --dataset, --trainer and --like, but not both")
    with CommandSession() as session:
        if id:
            found = session.best(session.find(id))
        else:
            found = session.best_overall(dataset, trainer, like and session.find(like))
        if spec:
            show.warn(found)
            output.result(session.best_spec(found.experiment), json, show.yaml)
        else:
            experiment = session.experiment(found.experiment)
            output.result(found, json, lambda _: show_best.best(found, experiment))


@app.command()
def results(id: Id, json: Json = False) -> None:
    """List an experiment's results: its first, and each extension's."""
    from sweepd.cli import output, show, show_best
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        show.warn(experiment := session.experiment(session.find(id)))
        output.result(session.results(experiment), json, show_best.results)


@app.command()
def trials(
    id: Id,
    number: Number = None,
    state: Annotated[str | None, Option(help="Only those in this state.")] = None,
    top: Annotated[int | None, Option(min=1, help="Only this many of the best.")] = None,
    limit: Annotated[int | None, Option(min=1, help="The most to show.")] = None,
    offset: Annotated[int, Option(min=0, help="How many to skip.")] = 0,
    json: Json = False,
) -> None:
    """List an experiment's trials, or show one."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession
    from sweepd.client.connection import redacted

    if number is not None:
        refuse_beside("with a trial's number", state=state, top=top, limit=limit, offset=offset > 0)
    if top:
        refuse_beside("with --top", limit=limit)
    with CommandSession() as session:
        experiment = session.experiment(session.find(id))
        show.warn(experiment)
        if number is not None:
            one, cluster = session.trial(experiment, number), session.status().cluster
            url = redacted(session.url) if cluster and cluster.dashboard else None
            output.result(one, json, lambda _: show.trial(one, url))
            return
        only: Any = state
        found = session.trials(experiment, only, "score" if top else "number", top or limit, offset)
        output.result(found, json, lambda _: show.trials(found, experiment))


@app.command()
def logs(id: Id, number: Annotated[int, Argument(metavar="TRIAL")], json: Json = False) -> None:
    """Print what a trial printed, and its traceback."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        output.result(session.log(session.find(id), number), json, output.write)


@app.command()
def curves(id: Id, number: Number = None, json: Json = False) -> None:
    """Show the metrics at each epoch."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        show.warn(experiment := session.experiment(session.find(id)))
        output.result(session.curves(experiment, number), json, show.curves)


@app.command()
def export(
    id: Id,
    format: Annotated[
        Literal["csv", "xlsx", "json"] | None, Option(help="Left out: as --out ends, or csv.")
    ] = None,
    out: Out = None,
    json: Json = False,
) -> None:
    """Write every trial as CSV, xlsx or JSON."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    if json and format != "json":
        refuse_beside("with --json", format=format)
    with CommandSession() as session:
        show.warn(key := session.experiment(session.find(id)))
        match file_format(out, json, format):
            case "json":
                output.write(output.to_json(session.export(key)), out)
            case "xlsx":
                output.write(session.export_xlsx(key), out)
            case _:
                output.write(session.export_csv(key), out)


@app.command()
def model(id: Id, out: Out = None, json: Json = False) -> None:
    """Download the best model, as ID-model.zip or --out."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    check_writable(out)
    with CommandSession() as session:
        show.warn(experiment := session.experiment(session.find(id)))
        path = session.download_model(experiment, out or f"{Path(experiment.id).name}-model.zip")
        output.result({"path": path}, json, lambda _: output.say(str(path)))


@app.command()
def predictions(
    id: Id, probabilities: Probabilities = False, out: Out = None, json: Json = False
) -> None:
    """Write the target or test rows' predictions as CSV, or as --out ends: .xlsx or .json."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        show.warn(key := session.experiment(session.find(id)))
        match file_format(out, json):
            case "json":
                output.write(output.to_json(session.predictions(key, probabilities)), out)
            case "xlsx":
                output.write(session.predictions_xlsx(key, probabilities), out)
            case _:
                output.write(session.predictions_csv(key, probabilities), out)


@app.command()
@group("options", read_flags)
def predict(
    options: Flags,
    model: Annotated[str, Argument(metavar="MODEL", help="An id, `last`, or a model file.")],
    files: Annotated[list[Path], Argument(help="Tables, arrays, images, folders or archives.")],
    task: Annotated[
        str | None, Option(help="That of every row; left out, their domain column's.")
    ] = None,
    probabilities: Probabilities = False,
    out: Out = None,
    json: Json = False,
) -> None:
    """Classify new rows or images, and write CSV."""
    from sweepd.cli import output, progress, show
    from sweepd.cli.session import CommandSession

    check_writable(out)
    if Path(model).is_file() or "." in model or "/" in model:
        from sweepd.cli.offline import predict_files

        with output.busy("Predicting"):
            found = predict_files(Path(model), files, task, options, probabilities)
    else:
        with CommandSession() as session:
            show.warn(experiment := session.experiment(session.find(model)))
            with progress.upload("Predicting") as sent:
                found = session.predict(experiment, files, task, sent, probabilities, **options)
    if unknown := (found.tasks or []).count(None):
        why = "their domain is blank, or is none that the model learned"
        output.note(f"Rows answered with no task, since {why}: {unknown:,}", "yellow")
    if file_format(out, json) == "json":
        output.write(output.to_json(found), out)
    else:
        _write_table(*found.table(), out)


@app.command()
def embedding(id: Id, out: Out = None, json: Json = False) -> None:
    """Write the best model's t-SNE of test rows as CSV."""
    from sweepd.cli import output, show
    from sweepd.cli.session import CommandSession

    with CommandSession() as session:
        show.warn(experiment := session.experiment(session.find(id)))
        columns = session.embedding(experiment).model_dump()
    if file_format(out, json) == "json":
        output.write(output.to_json(columns), out)
    else:
        _write_table(list(columns), zip(*columns.values(), strict=True), out)


def file_format(out: Path | None, json: bool = False, given: str | None = None) -> str:
    ending = out.suffix.lower()[1:] if out else ""
    return "json" if json else given or (ending if ending in ("json", "xlsx") else "csv")


def _write_table(header: list[str], rows: Iterable[Sequence[object]], out: Path | None) -> None:
    from sweepd.cli import output
    from sweepd.results.exports import to_csv, to_xlsx

    output.write(to_xlsx(header, rows) if file_format(out) == "xlsx" else to_csv(header, rows), out)
