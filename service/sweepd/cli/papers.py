"""Commands that run many experiments: the demo, and the papers' tables and figures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from sweepd.cli import exits
from sweepd.cli.options import Flags, Json, Out, Param, check_writable, fixed, given, refuse_beside

if TYPE_CHECKING:
    from sweepd.client.batch import Batch

app = Typer()
figures = Typer(help="Draw one of the papers' figures as an HTML page.", no_args_is_help=True)

Seeds = Annotated[int, Option(min=1, max=100, help="Runs of each stochastic trainer.")]
Dataset = Annotated[str, Option(metavar="NAME", help="The data set.")]
Domain = Annotated[str | None, Option(metavar="DOMAIN", help="Needed with your own data set.")]
Size = Annotated[float | None, Option(help="Training rows of each task: a count or a fraction.")]
BUILT_IN = "mini-digits"


@app.command()
def demo(json: Json = False) -> None:
    """Tune both methods on built-in data."""
    from sweepd.cli.demo import demo

    demo(json)


@app.command()
def compare(
    specs: Annotated[list[Path], Argument(metavar="SPEC_OR_FOLDER...")],
    seeds: Annotated[
        int | None,
        Option(min=1, max=100, help="Runs of each stochastic trainer: 3, or 1 on each split."),
    ] = None,
    splits: Annotated[
        int, Option(min=1, max=100, help="Draw the splits so many times, and pair the results.")
    ] = 1,
    metric: Annotated[str, Option(metavar="NAME", help="Such as auc or f1.")] = "accuracy",
    format: Annotated[Literal["markdown", "csv", "latex"], Option()] = "markdown",
    reuse: Annotated[bool, Option(help="Whether identical stored experiments count.")] = True,
    out: Out = None,
    json: Json = False,
) -> None:
    """Run specs side by side, and tabulate their test scores."""
    from sweepd.cli import output
    from sweepd.reports.compare import compare, read_group

    if json:
        refuse_beside("with --json", format=format != "markdown")
    group = read_group(specs)
    with _batch(out, reuse) as batch:
        comparison = compare(batch, group, seeds or (3 if splits == 1 else 1), splits, metric)
    output.write(output.to_json(comparison) if json else getattr(comparison, format)(), out)
    if failed := [row.method for row in comparison.rows if row.failure]:
        output.note(f"error: no result for {', '.join(failed)}", "red")
        raise Exit(exits.FAILED)


@figures.command()
def boundaries(param: Param = None, out: Out = None) -> None:
    """ARRLS against mtUDA-RLS on two Gaussians."""
    from sweepd.reports.figures.adaptation import boundaries

    with _batch(out) as batch:
        page = boundaries(batch, fixed(param))
    _save(page, out or Path("boundaries.html"))


@figures.command()
def sensitivity(
    dataset: Dataset = BUILT_IN,
    source: Domain = None,
    target: Domain = None,
    param: Param = None,
    out: Out = None,
) -> None:
    """mtUDA-RLS's accuracy as each gamma moves alone."""
    from sweepd.reports.figures.adaptation import sensitivity

    if dataset == BUILT_IN:
        source, target = source or "plain", target or "noisy"
    data = given({"dataset": dataset, "source": source, "target": target})
    with _batch(out) as batch:
        page = sensitivity(batch, data, fixed(param))
    _save(page, out or Path("sensitivity.html"))


@figures.command()
def temperature(
    dataset: Dataset = BUILT_IN,
    train_size: Size = None,
    seeds: Seeds = 1,
    param: Param = None,
    out: Out = None,
) -> None:
    """Epi-ConMTL's accuracy at temperatures 0.1 to 0.9."""
    from sweepd.reports.figures.multitask import temperature

    with _batch(out) as batch:
        page = temperature(batch, _data(dataset, train_size), fixed(param), seeds)
    _save(page, out or Path("temperature.html"))


@figures.command()
def tsne(
    id: Annotated[
        str | None, Argument(metavar="ID", help="An experiment; left out, Epi-ConMTL is trained.")
    ] = None,
    dataset: Dataset = BUILT_IN,
    train_size: Size = None,
    param: Param = None,
    out: Out = None,
) -> None:
    """A model's features by task and by class."""
    from sweepd.cli.session import CommandSession
    from sweepd.reports.figures.multitask import trained, tsne

    if id:
        refuse_beside("with an ID", dataset=dataset != BUILT_IN, train_size=train_size, param=param)
        check_writable(out)
        with CommandSession() as session:
            page = tsne(session, session.experiment(session.find(id)))
    else:
        with _batch(out) as batch:
            page = tsne(batch.client, trained(batch, _data(dataset, train_size), fixed(param)))
    _save(page, out or Path("tsne.html"))


def _data(dataset: str, size: float | None) -> Flags:
    count = int(size) if size and size > 1 and size.is_integer() else size
    return given({"dataset": dataset, "train_size": count})


def _save(page: str, file: Path) -> None:
    from sweepd.cli import output

    output.write(page, file)


@contextmanager
def _batch(out: Path | None, reuse: bool = True) -> Iterator["Batch"]:
    from sweepd.cli import progress
    from sweepd.cli.session import CommandSession
    from sweepd.client.batch import Batch

    check_writable(out)
    with CommandSession("trials") as session:
        session.status()
        with progress.experiments(forget=True) as shown:
            batch = Batch(session, shown, reuse)
            with session.pausing(batch.active, "the same command goes on"):
                yield batch
