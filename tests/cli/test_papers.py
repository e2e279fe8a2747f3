"""Comparisons and figures."""

import base64
import csv
import io
import json
import re
import statistics
from pathlib import Path

import numpy as np
import pytest

from sweepd.client.batch import Batch
from sweepd.reports.compare import read_group
from sweepd.reports.compare.table import Comparison, Row, Score
from sweepd.spec import Spec

EXAMPLES = Path(__file__).parents[2] / "examples"
GAUSSIANS = {"data": {"dataset": "two-gaussians"}, "budget": {"trials": 1}}
TINY = ("--param", "epochs=1", "--param", "hidden=8")


def group(**specs):
    Path("group").mkdir()
    for name, spec in specs.items():
        Path("group", f"{name}.yaml").write_text(json.dumps(GAUSSIANS | spec))
    return "group"


def traces(file):
    page = Path(file).read_text()
    assert not re.search(r"<script[^>]* src=", page[: page.index("plotly.js")])
    start = page.index("[", page.rindex("Plotly.newPlot("))
    return json.JSONDecoder().raw_decode(page, start)[0]


def test_a_comparison_gives_spread_marks_and_reasons_and_is_reused(sweepd, client):
    folder = group(
        plain={"trainer": "jda", "selection": "oracle"},
        peeking={"trainer": "arrls", "selection": "oracle", "budget": {"trials": 2}},
        seeded={"trainer": "pooled", "params": {"epochs": 1, "hidden": 4}},
        refused={"trainer": "sa", "params": {"dimensons": 1}},
        broken={"trainer": "probe", "data": None, "params": {"fault": "raise"}},
    )
    ran = sweepd("compare", folder, "--seeds", 2, "--json")
    rows = {row["method"]: row for row in json.loads(ran.out)["rows"]}
    assert ran.code == 1
    assert [name for name, row in rows.items() if row["oracle"]] == ["peeking"]
    assert "did you mean 'dimensions'" in rows["refused"]["failure"]
    assert "the probe broke" in rows["broken"]["failure"]
    assert rows["plain"]["mean"]["spread"] is None
    bests = [client.best(key) for key in rows["seeded"]["experiments"]]
    scores = [best.test.accuracy for best in bests]
    assert len({best.seed for best in bests}) == 2
    assert rows["seeded"]["mean"] == pytest.approx(
        {"mean": statistics.mean(scores), "spread": statistics.stdev(scores)}
    )

    client.wait(client.extend(rows["peeking"]["experiments"][0], trials=1))
    again = sweepd("compare", folder, "--seeds", 2, "--format", "csv").out
    keys = {r["method"]: r["experiments"].split() for r in csv.DictReader(io.StringIO(again))}
    reused = [name for name, row in rows.items() if row["experiments"] == keys[name] != []]
    assert reused == ["plain", "seeded"]


def test_repeated_splits_give_paired_differences(sweepd, client):
    folder = group(linear={"trainer": "logistic"}, constant={"trainer": "commonest"})
    refused = sweepd("compare", folder, "--splits", 3)
    assert refused.code == 2 and "none of its rows by chance" in refused.err
    for file in Path(folder).iterdir():
        data = {"dataset": "two-gaussians", "tasks": ["source"]}
        file.write_text(
            json.dumps(json.loads(file.read_text()) | {"data": data, "baselines": False})
        )
    constant, linear = sweepd.json("compare", folder, "--splits", 3, "--metric", "auc")["rows"]
    assert [
        client.experiment(key).spec["data"].get("seed", 0) for key in linear["experiments"]
    ] == [0, 1, 2]
    scores = [client.best(key).test.get("auc") for key in linear["experiments"]]
    assert (linear["by_split"], linear["difference"]) == (scores, None)
    gap, half = (
        0.5 - statistics.mean(scores),
        4.303 * statistics.stdev(scores) * (1 / 3 + 1 / 4) ** 0.5,
    )
    assert constant["difference"]["interval"] == pytest.approx([gap - half, gap + half], abs=1e-3)
    table = sweepd("compare", folder, "--splits", 3).out
    assert "over 3 splits" in table and "Differences are from linear" in table


def test_results_of_other_code_are_not_reused(client, monkeypatch):
    spec = Spec.model_validate(GAUSSIANS | {"trainer": "commonest", "baselines": False})
    first, again = (Batch(client).complete([spec])[0].id for _ in range(2))
    checked = client.dry_run(spec)
    checked.candidates[0].code_version = "edited"
    monkeypatch.setattr(client, "dry_run", lambda _: checked)
    assert first == again != Batch(client).complete([spec])[0].id


def test_an_interrupted_comparison_goes_on(sweepd, client):
    spec = {"trainer": "probe", "data": None, "params": {"sleep": 0.5, "n": 77}}
    paused = client.pause(client.submit(GAUSSIANS | spec))
    row = json.loads(sweepd("compare", group(only=spec), "--json").out)["rows"][0]
    assert (row["experiments"], client.experiment(paused).state) == ([paused.id], "completed")


def test_names_stay_text_in_each_format():
    score = Score(mean=0.5, spread=0.012)
    name = "=a|b_\\input{x} <i>&%"
    rows = [
        Row(method=name, experiments=["a", "b"], tasks={"s->t": score}, mean=score, oracle=True),
        Row(method="[x]", experiments=[], failure="one\n# two"),
    ]
    table = Comparison(rows=rows, same_data=True)
    assert r"| =a\|b\_\\input{x} \<i\>\&%† | 50.0 ± 1.2 | 50.0 ± 1.2 |" in table.markdown()
    assert "\n# two" not in table.markdown()
    assert (
        r"=a\textbar{}b\_\textbackslash{}input\{x\} \textless{}i\textgreater{}\&\%$^\dagger$ & "
        r"50.0 $\pm$ 1.2"
    ) in table.latex()
    assert table.latex().isascii()
    assert list(csv.reader(io.StringIO(table.csv())))[1][:3] == [f"'{name}", "0.5", "0.012"]


def test_the_papers_groups_can_be_read():
    folders = {file.parent for file in EXAMPLES.glob("*/*/*.yaml")}
    assert folders
    for folder in folders:
        assert len(read_group([folder])) == len(list(folder.glob("*.yaml")))


def test_boundaries_put_the_targets_centres_in_their_classes(sweepd):
    sweepd.ok("figures", "boundaries")
    maps = [trace for trace in traces("boundaries.html") if trace["type"] == "heatmap"]
    assert len(maps) == 4
    for mtuda in maps[1::2]:
        side = np.frombuffer(base64.b64decode(mtuda["x"]["bdata"]))
        z = np.frombuffer(base64.b64decode(mtuda["z"]["bdata"]), "u1").reshape(len(side), -1)
        at = side.searchsorted
        assert (z[at(-1), at(-1)], z[at(0), at(2)]) == (0, 1)


def test_sensitivity_draws_each_gamma_and_says_that_it_is_an_oracle(sweepd):
    sweepd.ok("figures", "sensitivity", "--dataset", "two-gaussians", "--out", "s.html")
    curves = [trace for trace in traces("s.html") if trace["name"] == "mtUDA-RLS"]
    assert [len(curve["y"]) for curve in curves] == [13] * 4
    assert len({curve["y"][curve["x"].index(1)] for curve in curves[2:]}) == 1
    assert "(oracle)" in Path("s.html").read_text()


def test_the_multitask_figures_keep_names_as_text(sweepd, client):
    x, y = np.random.default_rng(0).normal(size=(2, 60, 3)), ["<b>", "plain"] * 30
    client.add_dataset("marked-up", {"<i>one": (x[0], y), "two": (x[1], y)})
    sweepd.ok("figures", "temperature", "--dataset", "marked-up", *TINY)
    lines = traces("temperature.html")
    assert [line["name"] for line in lines] == ["&lt;i&gt;one", "two", "mean"]
    assert lines[-1]["x"] == pytest.approx(np.arange(1, 10) / 10)
    sweepd.ok("figures", "tsne", "--dataset", "marked-up", *TINY)
    by_task = traces("tsne.html")[:2]
    assert [trace["name"] for trace in by_task] == ["&lt;i&gt;one", "two"]
    assert sum(len(trace["x"]) for trace in by_task) == len(sweepd.json("embedding", "last")["x"])
