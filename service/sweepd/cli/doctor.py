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
    from sweepd.results.formatting import counted, duration, percent

    for node in found.nodes:
        say(f"Node {node.node}", "bold")
        memory = node.memory_gb and f"{node.memory_gb:g} GiB, {node.free_memory_gb:g} free"
        gpus = ", ".join(node.gpus) or ("none that torch can use" if node.versions else None)
        fields({"cores": node.cpus, "memory": memory, "GPUs": gpus, "versions": node.versions})
        say()
        rows = [
            {
                "trial": t.kind,
                "device": t.device,
                "accuracy": t.accuracy and percent(t.accuracy),
                "answers as on the CPU": t.agreement and percent(t.agreement),
                "time": duration(t.seconds),
                "check": "failed" if t.problem else "ok",
                "notes": t.notes,
            }
            for t in node.trials
        ]
        if rows:
            filled = [name for name in rows[0] if any(row[name] for row in rows)]
            table(filled, ([row[name] for name in filled] for row in rows))
            say()
    if found.ok:
        say("Every node and device works.", "green")
    else:
        say(f"{counted(len(found.problems), 'problem')} to fix:", "bold")
    for problem in found.problems:
        say(problem, "red")
