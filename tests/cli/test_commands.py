"""The commands, against a running server."""

import csv
import hashlib
import inspect
import io
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from rich.console import Console

from sweepd.cli import output
from sweepd.cli.options import read_flags
from sweepd.data.benchmarks.catalog import BENCHMARKS, Benchmark, Source
from sweepd.data.parts import ReadOptions
from sweepd.views import ORACLE_WARNING

SLOW = ("--trainer", "probe", "--param", "sleep=0.2", "--trials", 1000)
HOSTILE = "[red]:smile:\x9b31m\u202e"


def table(name, classes=("a", "b"), header="x,y,label"):
    rows = [f"{i % 2 * 5 + i / 50},{i % 7},{classes[i % 2]}" for i in range(20)]
    Path(name).write_text("\n".join([header, *rows]))
    return name


def test_best_shows_the_winner_beside_the_defaults(sweepd):
    Path("spec.yaml").write_text("trainer: noisy-probe\nspace: {x: {low: 0, high: 0.5}}\n")
    key = sweepd.ok("submit", "spec.yaml", "--trials", 24, "--param", "n=3").strip()
    shown, best = sweepd.ok("wait", key), sweepd.json("best", "last")
    assert (best["experiment"], best["params"]["n"]) == (key, 3)
    assert shown == sweepd.ok("best", key)
    assert best["verdict"] in shown
    rows = [line.split() for line in shown.splitlines()]
    assert ["best", "defaults"] in rows
    assert ["value", f"{best['score']:.4g}", "0.51"] in rows
    assert "95% interval" in shown
    assert "x (high end)" in shown


def test_auto_on_several_sources_shows_every_metric_trainer_and_class(sweepd):
    sweepd.ok("datasets", "add", "sites", *(f"{site}={table('s.csv')}" for site in "abcd"))
    Path("spec.yaml").write_text("candidates: [logistic, nearest-neighbor]\n")
    flags = "--dataset sites --source a --source b --target c --metric auc --trials 3 --tag x"
    shown = sweepd.ok("run", "spec.yaml", *flags.split(), "--selection", "validation")
    experiment, best = sweepd.json("status", "last"), sweepd.json("best", "last")
    assert experiment["spec"]["data"]["source"] == ["a", "b"] and experiment["tags"] == ["x"]
    rows = [line.split() for line in shown.splitlines()]
    low, high = best["test"]["intervals"]["auc"]
    auc = ["test", "AUC", f"{best['test']['auc']:.3f}", f"({low:.3f}", "to", f"{high:.3f})"]
    assert auc in [row[:6] for row in rows]
    assert ["best", "defaults", *(b["trainer"] for b in best["baselines"])] in rows
    assert ["trainer", "best", "trial", "validation", "AUC"] in rows
    confusion = best["test"]["confusion"]["counts"]
    assert [list(map(int, row[-2:])) for row in rows[-2:]] == confusion
    assert all(name in sweepd.ok("trials", "last") for name in ("logistic", "nearest-neighbor"))


def test_probabilities_are_the_same_by_every_route(sweepd, client):
    sweepd.ok("datasets", "add", "odds", "source=" + table("s.csv", ("z", "b")), "target=s.csv")
    key = sweepd.json("run", "--trainer", "arrls", "--dataset", "odds", "--trials", 1)["experiment"]
    sweepd.ok("model", key, "--out", "m.zip")
    rows = [{"x": i % 2 * 5 + i / 50, "y": i % 7} for i in range(20)]
    sent = client.predict(key, rows, probabilities=True)
    assert sent.classes == ["b", "z"] and sum(sent.probabilities[0]) == pytest.approx(1)
    expected = pytest.approx([row[1] for row in sent.probabilities], abs=1e-4)
    assert [row.probabilities["z"] for row in client.predictions(key, True)] == expected
    for command in (("predict", key, "s.csv"), ("predict", "m.zip", "s.csv"), ("predictions", key)):
        written = csv.DictReader(io.StringIO(sweepd.ok(*command, "--probabilities")))
        assert [float(row["p:z"]) for row in written] == expected, command
    assert client.predict(key, rows).probabilities is None


def test_a_token_is_capped_and_renewed(sweepd):
    first = sweepd.ok("tokens", "add", "cli-capped", "--max-priority", 2)
    capped = sweepd.json("tokens", "cap", "cli-capped", "--max-share", 0.5)
    assert (capped["max_priority"], capped["max_share"]) == (2, 0.5)
    assert sweepd.json("tokens", "cap", "cli-capped", "--max-share", "none")["max_share"] is None
    assert "max_share" in sweepd("tokens", "cap", "cli-capped", "--max-share", 50).err
    assert sweepd.ok("tokens", "renew", "cli-capped") not in (first, "")


def test_ties_are_shown(sweepd):
    shown = sweepd.ok("run", "--trainer", "probe", "--param", "script='[0.5]'", "--trials", 3)
    assert ["tied", "trials", "1,", "2"] in [line.split() for line in shown.splitlines()]


def test_the_best_spec_trains_the_same_model(sweepd, tuned):
    Path("best.yaml").write_text(sweepd.ok("best", tuned, "--spec"))
    again, first = sweepd.json("run", "best.yaml"), sweepd.json("best", tuned)
    assert (again["params"], again["test"]) == (first["params"], first["test"])


def test_every_view_has_text_and_json(sweepd, tuned):
    expected = {
        ("list", "--trainer", "mtuda-rls", "--limit", 1000): tuned,
        ("status",): "owner",
        ("status", tuned): "label-free",
        ("trials", tuned, "--top", 2): "label_free_score",
        ("trials", tuned, 1): "label_free_score",
        ("best", "--like", tuned): "ranking",
        ("export", tuned): "gamma_d",
        ("predictions", tuned): "target",
        ("trainers",): "epi-conmtl",
        ("trainers", "mtuda-rls"): "gamma_m",
        ("datasets", "list"): "mini-digits",
        ("datasets", "show", "mini-digits"): "noisy",
        ("datasets", "fetch"): "office31",
        ("submit", "--trainer", "jda", "--dataset", "two-gaussians", "--dry-run"): "label-free",
        ("results", tuned): "mtuda-rls",
        ("changes", tuned): "submit",
        ("watch", tuned): "completed",
        ("metrics",): "sweepd_ready",
    }
    for command, word in expected.items():
        assert word in sweepd.ok(*command), command
        text = sweepd.ok(*command, "--json")
        last = text.splitlines()[-1] if command[0] == "watch" else text
        assert word in json.dumps(json.loads(last)), command


def test_an_oracle_result_says_so_in_every_view(sweepd):
    data = ("--dataset", "two-gaussians", "--selection", "oracle")
    assert ORACLE_WARNING in sweepd.ok("run", "--trainer", "arrls", *data, "--trials", 2)
    views = ("best", "status", "trials", "curves", "export", "predictions", "model", "watch")
    for command in views:
        assert ORACLE_WARNING in "".join(sweepd(command, "last")[1:]), command
    assert ORACLE_WARNING in sweepd("best", "last", "--spec").err
    assert "oracle" in sweepd.ok("list", "--limit", 1)


def test_an_experiment_is_steered_from_start_to_deletion(sweepd):
    key = sweepd.ok("submit", *SLOW, "--key", "steered").strip()
    assert sweepd.ok("submit", *SLOW, "--key", "steered").strip() == key
    assert sweepd.json("pause", key)["state"] == "paused"
    assert sweepd("wait", key, "--timeout", 0).code == 7
    assert sweepd("delete", key).code == 4
    assert sweepd.json("extend", key, "--trials", 5)["budget"]["trials"] == 1005
    assert sweepd.json("resume", key)["state"] == "queued"
    assert sweepd.json("cancel", key)["state"] == "cancelled"
    assert sweepd("wait", key).code == 1
    fork = sweepd.json("fork", key, "--trials", 2, "--param", "epochs=2", "--wait")
    assert (fork["params"]["sleep"], fork["params"]["epochs"]) == (0.2, 2)
    assert len(sweepd.ok("curves", "last", 0).splitlines()) == 3
    sweepd.ok("delete", key)
    assert sweepd("status", key).code == 3


def test_a_failed_experiment_gives_its_cause_and_code_1(sweepd):
    ran = sweepd("run", "--trainer", "probe", "--param", "fault=raise", "--trials", 1)
    assert (ran.code, ran.out) == (1, "")
    assert "the probe broke" in ran.err.splitlines()[-1]
    assert "Traceback" in sweepd.ok("logs", "last", 0)


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("submit --trainer mtuda_rsl", 2, "did you mean 'mtuda-rls'"),
        ("submit absent.yaml", 2, "absent.yaml: No such file"),
        ("submit .", 2, "Is a directory"),
        ("run", 2, "--trainer"),
        ("run --trails 3", 2, "--trials"),
        ("logs last first", 2, "sweepd logs --help"),
        ("run --trainer probe --param x", 2, "NAME=VALUE"),
        ("run --trainer probe --model nowhere/m.zip", 2, "cannot write"),
        ("list --state finished", 2, "completed"),
        ("datasets add mine source=absent.csv", 2, "absent.csv"),
        ("datasets show mini-digit", 3, "did you mean 'mini-digits'"),
        ("datasets fetch surff", 3, "did you mean 'surf'"),
        ("predict absent.zip rows.csv", 2, "absent.zip"),
        ("serve --port 70000", 2, "SWEEPD_PORT"),
        ("run --trainer probe --trials 1 --trials=2", 2, "--trials is given 2 times"),
        ("export last -o a.csv --out b.csv", 2, "--out or -o is given 2 times"),
        ("datasets add mine a.csv --header --no-header", 2, "--no-header is given 2 times"),
        ("run --trainer probe --param x=1 --param x=2", 2, "--param x is given twice"),
        ("run --trainer probe --dry-run --model m.zip", 2, "--model has no effect"),
        ("submit --trainer probe --dry-run --wait", 2, "--wait has no effect"),
        ("trials last 1 --state failed", 2, "--state has no effect"),
        ("trials last --top 1 --limit 2", 2, "--limit has no effect"),
        ("export last --json --format csv", 2, "--format has no effect"),
        ("figures tsne last --train-size 5", 2, "--train-size has no effect"),
        ("serve --ray-address 127.0.0.1:1 --gpus 0", 2, "--gpus has no effect"),
        ("datasets fetch --folder here", 2, "--folder has no effect"),
        ("best a000000000", 3, "a000000000"),
    ],
)
def test_an_error_is_one_line_and_a_code(sweepd, command, code, words):
    ran = sweepd(*command.split())
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (code, "", 1), ran.err
    assert words in ran.err


def test_a_named_token_works_until_it_is_revoked(sweepd, monkeypatch):
    token = sweepd.ok("tokens", "add", "cli-reader").strip()
    assert "cli-reader" in sweepd.ok("tokens", "list")
    monkeypatch.setenv("SWEEPD_TOKEN", token)
    assert sweepd.json("status")["user"] == "cli-reader"
    assert sweepd("submit", "--trainer", "probe").code == 5
    assert sweepd("best", "last").code == 3
    monkeypatch.delenv("SWEEPD_TOKEN")
    sweepd.ok("tokens", "revoke", "cli-reader")
    monkeypatch.setenv("SWEEPD_TOKEN", token)
    assert sweepd("status").code == 5


def test_users_text_stays_text_on_a_terminal(sweepd, monkeypatch):
    terminal = Console(file=io.StringIO(), force_terminal=True, color_system=None, width=200)
    monkeypatch.setattr(output, "terminal", lambda stderr=False: terminal)
    sweepd.ok("run", "--trainer", "probe", "--trials", 1, "--name", HOSTILE)
    sweepd.ok("list", "--limit", 1)
    sweepd.ok("datasets", "add", "hostile", table("t.csv", ("a\x1b]0;title\x07", "[/b]")))
    shown = terminal.file.getvalue()
    assert shown.count(r"[red]:smile:\x9b31m\u202e") >= 3
    assert "━" in shown
    assert "[/b]" in shown
    assert not any(text in shown for text in ("\x9b", "\u202e", "\x1b]", "\x07"))


def test_sign_in_prints_an_address_and_an_error_no_password(sweepd, server):
    assert sweepd.ok("sign-in").startswith(f"{server.url}/sign-in#")
    twice = sweepd("serve", *["--database-url", "postgresql://me:hunter2@127.0.0.1/db"] * 2)
    assert twice.code == 2 and "hunter2" not in twice.err


def test_a_narrow_terminal_loses_no_digit(capfd, monkeypatch):
    monkeypatch.setattr(output, "terminal", lambda: Console(force_terminal=True, width=40))
    output.table([f"column{i}" for i in range(12)], [[0.01234] * 12])
    assert capfd.readouterr().out.count("0.01234") == 12


def test_there_is_a_flag_for_each_way_of_reading(sweepd):
    assert list(inspect.signature(read_flags).parameters) == list(ReadOptions.model_fields)
    parts = ("source=" + table("s.csv", header="x,y,kind"), "target=s.csv")
    added = sweepd("datasets", "add", "flagged", *parts, "--label", "kind", "--ignore", "y")
    assert "sweepd run --dataset flagged --target target" in added.err
    stored = sweepd.json("datasets", "show", "flagged")
    assert (stored["columns"], stored["label_column"]) == (["x"], "kind")
    sweepd.ok("datasets", "delete", "flagged")


def test_a_model_file_predicts_as_the_server_does(sweepd):
    sweepd.ok("datasets", "add", "signs", "source=" + table("s.csv", ("=1+1", "b")), "target=s.csv")
    sweepd.ok("run", "--trainer", "mtuda-rls", "--dataset", "signs", "--trials", 1)
    sweepd.ok("model", "last", "--out", "m.zip")
    served = sweepd.ok("predict", "last", "s.csv")
    assert served == sweepd.ok("predict", "m.zip", "s.csv")
    assert list(csv.reader(io.StringIO(served)))[1:3] == [["0", "'=1+1"], ["1", "b"]]
    assert "not a model file" in sweepd("predict", "s.csv", "s.csv").err
    assert sweepd("predict", "m.zip", table("other.csv", header="p,q,label")).code == 2


def test_a_benchmark_is_fetched_and_stored_with_its_credit(sweepd, tmp_path, monkeypatch):
    digest = hashlib.sha256(Path(table("one.csv")).read_bytes()).hexdigest()
    table("two.csv")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{mirror.server_port}"
        sources = (
            Source("one.csv", f"{url}/one.csv", f"sha256:{digest}", "one"),
            Source("two.csv", f"{url}/two.csv", None, "two"),
        )
        monkeypatch.setitem(BENCHMARKS, "mirrored", Benchmark("Two tables", "A credit", sources))
        ran = sweepd("datasets", "fetch", "mirrored", "--folder", "downloads")
        mirror.shutdown()
    assert ran.code == 0, ran.err
    assert "A credit" in ran.out
    assert "No checksum is known for two.csv" in ran.err
