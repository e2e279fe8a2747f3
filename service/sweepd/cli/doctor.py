"""The command that checks a cluster."""

from typing import TYPE_CHECKING

from typer import Exit, Typer

from sweepd.cli.options import Json

if TYPE_CHECKING:
    from sweepd.views import Checkup

app = Typer()


@app.command()
def doctor(json: Json = False) -> None:
    """Run a small trial of each kind on every node and device, and say what to fix."""
    from sweepd.cli import output
    from sweepd.cli.session import CommandSession

    with CommandSession() as session, output.busy("Running trials on every node"):
        found = session.checkup()
    output.result(found, json, _show)
    raise Exit(0 if found.ok else 1)


def _show(found: "Checkup") -> None:
    from sweepd.cli.output import fields, say, table
    from sweepd.results.formatting import duration, percent

    for node in found.nodes:
        say(node.node, "bold")
        memory = node.memory_gb and f"{node.memory_gb:g} GiB, {node.free_memory_gb:g} free"
        gpus = ", ".join(node.gpus)
        fields({"cores": node.cpus, "memory": memory, "GPUs": gpus, "versions": node.versions})
        say()
        rows = (
            [
                t.kind,
                t.device,
                *(share and percent(share) for share in (t.accuracy, t.agreement)),
                duration(t.seconds),
                "failed" if t.problem else "ok",
                t.notes,
            ]
            for t in node.trials
        )
        table(["trial", "device", "accuracy", "as on the CPU", "time", "", ""], rows)
        say()
    for problem in found.problems:
        say(problem, "red")
    if found.ok:
        say("Every node and device works.", "green")
