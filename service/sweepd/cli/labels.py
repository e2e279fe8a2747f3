"""Commands that ask for a few target labels, and take them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from sweepd.cli.experiments import finish
from sweepd.cli.options import Id, Json, Out, check_writable, given, refuse_beside
from sweepd.cli.results import file_format
from sweepd.errors import Invalid

app = Typer()

COUNT = 20


@app.command()
def questions(
    id: Id,
    count: Annotated[int, Option(min=1, help="How many rows to ask about.")] = COUNT,
    out: Out = None,
    json: Json = False,
) -> None:
    """Write the target rows whose labels would help most, as CSV or as --out ends.

    Fill in the column `label`, and give the file to `sweepd label`.
    """
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    check_writable(out)
    with CommandSession() as session:
        key, format = session.find(id), file_format(out, json)
        if format == "json":
            output.write(output.to_json(session.questions(key, count, details=True)), out)
        else:
            sheet = session.questions_sheet(key, count, format)
            output.write(sheet.decode() if format == "csv" else sheet, out)
            output.note(f"Fill in the column `label`, then run `sweepd label {key} FILE`.", "dim")


@app.command()
def labels(id: Id, out: Out = None, json: Json = False) -> None:
    """List the labels that were given, or write them to --out."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    check_writable(out)
    with CommandSession() as session:
        key, format = session.find(id), file_format(out, json)
        if format == "json":
            output.write(output.to_json(session.labels(key)), out)
        elif out:
            output.write(session.labels_sheet(key, format), out)
        elif items := session.labels(key).items:
            output.table(["task", "row", "label"], ([i.task, i.row, i.label] for i in items))
        else:
            output.note(f"None was given; `sweepd label {key}` asks for some.")


@app.command()
def label(
    id: Id,
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="From `sweepd questions`, filled in.")
    ] = None,
    count: Annotated[int | None, Option(min=1, help=f"How many to ask; {COUNT}.")] = None,
    set_: Annotated[
        list[str] | None, Option("--set", metavar="ROW=LABEL", help="Give or correct; repeatable.")
    ] = None,
    remove: Annotated[
        list[int] | None, Option(metavar="ROW", min=0, help="Take its label back; repeatable.")
    ] = None,
    clear: Annotated[bool, Option("--clear", help="Take every label back.")] = False,
    task: Annotated[str | None, Option(help="For --set and --remove, among several.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="A workbook's sheet.")] = None,
    delimiter: Annotated[str | None, Option(metavar="CHAR", help="Between FILE's cells.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="FILE's, if not UTF-8.")] = None,
    json: Json = False,
) -> None:
    """Label a few target rows, and show the model that they choose.

    With only an ID, it shows each row and asks for its label.
    """
    from sweepd.cli import asking, output
    from sweepd.cli.session import CommandSession

    ways = {"FILE": file, "--set": set_, "--remove": remove, "--clear": clear, "--count": count}
    if (named := [name for name, value in ways.items() if value])[1:]:
        raise Invalid(f"give {named[0]} or {named[1]}, but not both")
    if not (set_ or remove):
        refuse_beside("without --set or --remove", task=task)
    options = {"sheet": sheet, "delimiter": delimiter, "encoding": encoding}
    if not file:
        refuse_beside("without FILE", **options)
    typed = [_typed(task, text) for text in set_ or ()]
    with CommandSession("trials") as session:
        key = session.find(id)
        if file or typed:
            session.add_labels(key, file or typed, **given(options))
        elif clear:
            session.clear_labels(key)
        elif not remove:
            asking.ask(session, key, count or COUNT)
        for row in dict.fromkeys(remove or ()):
            session.remove_label(key, row, task)
        if (experiment := session.experiment(key)).state == "paused":
            output.result(experiment, json, lambda _: None)
            output.note(f"Stored. It is paused, and chooses after `sweepd resume {key}`.")
        else:
            finish(session, key, json)


def _typed(task: str | None, text: str) -> tuple[str | None, int, str]:
    row, _, label = text.partition("=")
    if not (row.strip().isdecimal() and label.strip()):
        raise Invalid(f"--set takes ROW=LABEL, such as 12=cat, not {text!r}")
    return task, int(row), label
