"""Arguments and flags that several commands take. Nothing here imports more than Typer."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sweepd.errors import Invalid

Command = Callable[..., None]
Flags = dict[str, Any]

Id = Annotated[str, Argument(metavar="ID", help="An experiment's id, or `last` for your newest.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Wait = Annotated[bool, Option("--wait", help="Wait for its end, and show the best.")]
Out = Annotated[Path | None, Option("--out", "-o", help="Write to this file.")]
Param = Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="Hold it fixed; repeatable.")]


def group(name: str, gather: Callable[..., Flags]) -> Callable[[Command], Command]:
    """Give a command the flags of `gather`, whose result it receives as the argument `name`."""
    flags = inspect.signature(gather).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**given: Any) -> None:
            values = gather(**{flag: given.pop(flag) for flag in flags})
            command(**given, **{name: values})

        own = [p for p in inspect.signature(command).parameters.values() if p.name != name]
        every = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *flags.values())]
        gathered.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
        gathered.__annotations__ = {p.name: p.annotation for p in every}
        return gathered

    return decorate


def given(flags: Flags) -> Flags:
    return {name: value for name, value in flags.items() if value is not None}


def refuse_beside(other: str, **flags: object) -> None:
    """The flags have no effect beside `other`. None or False means that one was left out."""
    for name, value in flags.items():
        if value is not None and value is not False:
            raise Invalid(f"--{name.replace('_', '-')} has no effect {other}; leave one out")


def _text(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help)


def read_flags(
    label: Annotated[str | None, Option("--label", help="The labels' column or variable.")] = None,
    domain_column: Annotated[str | None, _text("COLUMN", "Names each row's domain.")] = None,
    group: Annotated[str | None, _text("COLUMN", "Rows of one value are never split.")] = None,
    id: Annotated[str | None, _text("COLUMN", "Comes back beside predictions.")] = None,
    ignore: Annotated[list[str] | None, _text("COLUMN", "Not a feature; repeatable.")] = None,
    keep: Annotated[list[str] | None, _text("COLUMN", "Make it a feature; repeatable.")] = None,
    kind: Annotated[
        list[str] | None, _text("COLUMN=KIND", "number, category, boolean or date; repeatable.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None, _text("TEXT", "A label that means none, or `blank`; repeatable.")
    ] = None,
    sheet: Annotated[str | None, _text("NAME", "A workbook's sheet.")] = None,
    header: Annotated[
        bool | None, Option(help="Whether a table names its columns; if not, they are 1, 2, ...")
    ] = None,
    delimiter: Annotated[str | None, _text("CHAR", "Between cells; \\t is a tab.")] = None,
    decimal: Annotated[str | None, _text(".|,", "A table's decimal mark.")] = None,
    dates: Annotated[str | None, _text("ORDER", "day-first or month-first.")] = None,
    encoding: Annotated[str | None, _text("NAME", "Of text, such as cp1252.")] = None,
    features: Annotated[str | None, _text("NAME", "The variable of the samples.")] = None,
    samples: Annotated[
        str | None, _text("rows|columns", "Where a square matrix has its samples.")
    ] = None,
    pixels: Annotated[bool | None, Option(help="Whether a deep array holds pictures.")] = None,
    layout: Annotated[
        str | None, _text("domains|classes", "What the top folders of images are.")
    ] = None,
    credit: Annotated[str | None, _text("TEXT", "Who made the data.")] = None,
) -> Flags:
    """The fields of `ReadOptions`."""
    delimiter = "\t" if delimiter == "\\t" else delimiter
    return given(locals())


def spec_flags(
    trainer: Annotated[
        str | None, _text("NAME", "One of `sweepd trainers`; left out, auto.")
    ] = None,
    dataset: Annotated[str | None, _text("NAME", "One of `sweepd datasets list`.")] = None,
    source: Annotated[
        list[str] | None, _text("DOMAIN", "Adaptation: a labelled domain; repeatable.")
    ] = None,
    target: Annotated[str | None, _text("DOMAIN", "Adaptation: the domain to predict.")] = None,
    task_known: Annotated[
        bool | None, Option(help="Multi-task: whether new rows will come with their task.")
    ] = None,
    positive: Annotated[str | None, _text("CLASS", "Of two classes, the one F1 is of.")] = None,
    trials: Annotated[int | None, _text("N", "The budget in trials.")] = None,
    seconds: Annotated[float | None, _text("S", "The budget in running time.")] = None,
    param: Param = None,
    space: Annotated[
        list[str] | None, _text("NAME=RANGE", "Search LOW:HIGH, LOW:HIGH:log or A,B,C; repeatable.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        _text("NAME[=GOAL]", "An objective, such as auc or loss=minimize; repeatable."),
    ] = None,
    selection: Annotated[str | None, _text("RULE", "validation, label-free or oracle.")] = None,
    seed: Annotated[int | None, _text("N", "Seeds the sampler and the training.")] = None,
    name: Annotated[str | None, _text("TEXT", "The experiment's name.")] = None,
    tag: Annotated[list[str] | None, _text("TEXT", "A word to find it by; repeatable.")] = None,
    priority: Annotated[float | None, _text("P", "Its weight in the fair share.")] = None,
) -> Flags:
    """The part of a spec that the flags give."""
    sources = source[0] if source and len(source) == 1 else source or None
    data = {"dataset": dataset, "source": sources, "target": target}
    sections = {
        "data": given(data | {"task_known": task_known, "positive": positive}),
        "params": fixed(param),
        "space": _searched(space or []),
        "search": given({"seed": seed}),
        "budget": given({"trials": trials, "seconds": seconds}),
    }
    lists = {"objectives": list(map(_objective, metric or ())), "tags": tag}
    filled = {key: section for key, section in (sections | lists).items() if section}
    values = {"name": name, "trainer": trainer, "selection": selection, "priority": priority}
    return given(values) | filled


def _objective(text: str) -> Flags:
    name, _, goal = text.rpartition("=")
    return {"metric": name, "goal": goal} if goal in ("maximize", "minimize") else {"metric": text}


def _searched(settings: list[str]) -> Flags:
    from sweepd.spec.parsing import parse

    space: Flags = {}
    for name, _, text in (setting.partition("=") for setting in settings):
        if (name := name.strip()) in space or not text:
            raise Invalid(f"give --space {name} once, as {name}=LOW:HIGH[:log] or {name}=A,B,C")
        low, high, *more = (*text.split(":"), None)
        if text.lstrip().startswith("{"):
            space[name] = parse(text)
        elif high is None or "," in text:
            space[name] = {"choices": [parse(choice) for choice in text.split(",")]}
        elif more[:-1] in ([], ["log"]):
            space[name] = {"low": parse(low or ""), "high": parse(high), "log": "log" in more}
        else:
            raise Invalid(f"--space {name}: write a range as LOW:HIGH or LOW:HIGH:log")
    return space


def fixed(settings: list[str] | None) -> Flags:
    values: Flags = {}
    for name, value in map(_setting, settings or ()):
        if name in values:
            raise Invalid(f"--param {name} is given twice; keep one, or search it under `space`")
        values[name] = value
    return values


def _setting(text: str) -> tuple[str, Any]:
    from sweepd.spec.parsing import parse

    name, equals, value = text.partition("=")
    if not equals:
        raise Invalid(f"--param takes NAME=VALUE, not {text!r}")
    return name.strip(), parse(value)


def overlaid(document: Flags, flags: Flags) -> Flags:
    """`document` with the flags' values, each section keeping its other keys."""
    return document | {
        key: old | new if isinstance(old := document.get(key), dict) else new
        for key, new in flags.items()
    }


def check_writable(file: Path | None) -> None:
    """Before the work whose result it is to hold."""
    if file and (file.is_dir() or not os.access(file.parent, os.W_OK)):
        raise Invalid(f"cannot write {file}; name a file in a folder that exists")
