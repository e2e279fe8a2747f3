"""Progress bars on a terminal, and a line now and then anywhere else."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sweepd.cli import output
from sweepd.cli.output import clean, note
from sweepd.records import ENDED
from sweepd.results import formatting
from sweepd.views import Experiment

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn, TaskID

LINE_SECONDS = 30


def counted(experiment: Experiment) -> str:
    progress = experiment.progress
    return f"{progress.done}/{progress.total}" if progress.total else str(progress.done)


def _summary(experiment: Experiment) -> str:
    words, left = [f"{counted(experiment)} trials"], experiment.progress.seconds_left
    if experiment.score is not None:
        oracle = " (oracle)" * (experiment.selection == "oracle")
        words.append(f"best {formatting.score(experiment.metrics[0], experiment.score)}{oracle}")
    if experiment.state != "running":
        words.append(experiment.state)
    elif left and not experiment.reason:  # a phase gives its own
        words.append(f"{formatting.duration(left)} left")
    if experiment.reason and experiment.state not in ENDED:
        words.append(experiment.reason)
    return clean(", ".join(words))


@contextmanager
def _bars(last: "ProgressColumn", transient: bool) -> Iterator["Progress"]:
    from rich.progress import BarColumn, Progress, TextColumn
    from rich.table import Column

    name, console = Column(no_wrap=True, max_width=32), output.terminal(stderr=True)
    bars = Progress(
        TextColumn("{task.description}", markup=False, table_column=name),
        BarColumn(24),
        last,
        console=console,
        transient=transient,
        disable=console is None,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    # Some versions of Rich print an empty line when even a disabled one stops.
    with bars if console else nullcontext():
        yield bars


@contextmanager
def experiments(forget: bool = False) -> Iterator[Callable[[Experiment], None]]:
    """A function that shows an experiment's progress, with a bar for each.

    With `forget`, an ended experiment leaves a line in place of its bar.
    """
    from rich.progress import TextColumn

    tasks: dict[str, TaskID] = {}
    said: dict[str, tuple[str, float]] = {}

    def show(experiment: Experiment) -> None:
        key, state, name = experiment.id, experiment.state, clean(experiment.name)
        if key not in tasks:
            tasks[key] = bars.add_task(name, total=None, summary="")
        progress, summary = experiment.progress, _summary(experiment)
        bars.update(tasks[key], completed=progress.done, total=progress.total, summary=summary)
        before, when = said.get(key, ("queued", time.monotonic()))
        due = state != before or (state not in ENDED and time.monotonic() > when + LINE_SECONDS)
        gone = forget and state in ENDED
        if gone:
            bars.remove_task(tasks.pop(key))
        if gone or (due and bars.disable):
            note(f"{name}: {summary}")
        said[key] = state, time.monotonic() if due else when

    with _bars(TextColumn("{task.fields[summary]}", markup=False), transient=forget) as bars:
        yield show


def _transferred(done: int, total: int | None, seconds: float) -> str:
    if not done or done == total:
        return f"for {formatting.duration(seconds)}" if seconds >= 1 else ""
    if total is None:
        return f"{done / 1e6:,.1f} MB"
    left = max(1, (total - done) * seconds / done)
    paced = f", about {formatting.duration(left)} left" * (seconds >= 1)
    return f"{done / 1e6:,.1f} of {total / 1e6:,.1f} MB{paced}"


@dataclass
class _Transfer:
    """Rich words it anew for each frame, so its time runs on while no byte moves."""

    doing: str
    began: float
    done: int = 0
    total: int | None = None

    def __str__(self) -> str:
        return _transferred(self.done, self.total, time.monotonic() - self.began)


@contextmanager
def transfer(doing: str) -> Iterator[Callable[..., None]]:
    """A function that takes the bytes so far, their total, and what is being done if it changed."""
    from rich.progress import TextColumn

    current = _Transfer(doing, said := time.monotonic())
    with _bars(TextColumn("{task.fields[amount]}", markup=False), transient=True) as bars:
        task = bars.add_task(clean(doing), total=None, amount=current)

        def show(done: int, total: int | None, doing: str = doing) -> None:
            nonlocal current, said, task
            now = time.monotonic()
            if doing != current.doing:
                bars.remove_task(task)
                current = _Transfer(doing, now)
                task = bars.add_task(clean(doing), total=None, amount=current)
            current.done, current.total = done, total
            if done != total:  # else the bar of a new task goes on pulsing
                bars.update(task, completed=done, total=total)
            if bars.disable and now >= said + LINE_SECONDS and done != total:
                note(f"{doing}: {current}")
                said = now

        yield show


@contextmanager
def upload(afterwards: str) -> Iterator[Callable[[int, int], None]]:
    """For the client's `progress`. `afterwards` is what the server does once it has all."""
    with transfer("Packing") as show:
        yield lambda done, total: show(done, total, "Uploading" if done < total else afterwards)
