"""The whole job on built-in data, through the HTTP API."""

import os
import tempfile
from contextlib import ExitStack

from sweepd.cli import output, progress, show_best
from sweepd.cli.session import CommandSession
from sweepd.client.batch import Batch
from sweepd.client.experiments import read_spec

SPECS = (
    {
        "name": "demo-mtuda",
        "trainer": "mtuda-rls",
        "data": {"dataset": "mini-digits", "source": "plain", "target": "noisy"},
        "budget": {"trials": 40},
    },
    {
        "name": "demo-epi-conmtl",
        "trainer": "epi-conmtl",
        "data": {"dataset": "mini-digits"},
        "params": {"epochs": 4, "channels": 16},
        "confirm": {"top": 1, "seeds": 3},
        "budget": {"trials": 14},
    },
)
NEXT = {
    "sweepd datasets add mine source=a.csv target=b.csv": "your tables or image folders",
    "sweepd run --trainer mtuda-rls --dataset mine --model m.zip": "tune, and keep the model",
    "sweepd predict m.zip new.csv": "classify new rows",
    "sweepd serve": "the API, and pages with plots",
}
_ELSEWHERE = ("SWEEPD_URL", "SWEEPD_DATABASE_URL", "SWEEPD_RAY_ADDRESS")


def demo(as_json: bool) -> None:
    output.note("Two sweeps on handwritten digits in three styles: plain, coloured and noisy.")
    output.note("  mtUDA-RLS learns from the plain ones, and adapts to the noisy with no labels.")
    output.note("  Epi-ConMTL learns all three as tasks of one network.")
    with ExitStack() as stack:
        if not os.environ.get("SWEEPD_HOME"):
            home = stack.enter_context(tempfile.TemporaryDirectory(prefix="sweepd-demo-"))
            os.environ.update(dict.fromkeys(_ELSEWHERE, ""), SWEEPD_HOME=home)
        session = stack.enter_context(CommandSession("trials"))
        session.status()
        with progress.experiments() as shown:
            batch = Batch(session, shown, reuse=False)
            with session.pausing(batch.active):
                experiments = batch.complete(list(map(read_spec, SPECS)))
        bests = list(map(session.best, experiments))
    if as_json:
        output.write(output.to_json(bests))
        return
    for best, experiment in zip(bests, experiments, strict=True):
        output.say()
        show_best.best(best, experiment)
    output.say()
    output.say("What to try next", "bold")
    output.table(None, NEXT.items())
