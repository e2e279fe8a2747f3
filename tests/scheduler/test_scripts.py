"""Users' own programs as trainers."""

import io
import json
import zipfile
from textwrap import dedent

import numpy as np
import psutil
import pytest

from sweepd.client.scripts import _packed
from sweepd.data.splits.splits import make_splits
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict, Forbidden, Invalid
from sweepd.spec import DataSpec
from sweepd.store.files import MODEL
from sweepd.worker.scripts.rows import rows_folder
from tests.support.watching import gone

ARGPARSE = """
import argparse, json
parser = argparse.ArgumentParser()
parser.add_argument("--x", type=float, default=0)
parser.add_argument("--batch-size", type=int, default=8)
parser.add_argument("--steps", type=int, default=1)
parser.add_argument("--note", default="")
parser.add_argument("--fast", action="store_true")
args = parser.parse_args()
print("starting {not json}")
print(json.dumps({"parameters": 12, "name": "text"}))
for step in range(1, args.steps + 1):
    print(json.dumps({"val_loss": (args.x - 0.7) ** 2 + 1 / step}))
open("seen.json", "w").write(json.dumps(vars(args)))
"""
LOSS = {"objectives": [{"metric": "val_loss"}]}


@pytest.fixture
def add(local, tmp_path):
    def add(source, file="train.py", name="mine", more=(), **options):
        (folder := tmp_path / name).mkdir(exist_ok=True)
        for path, text in {file: source, **dict(more)}.items():
            (folder / path).write_text(dedent(text))
        return local.scripts.add(name, _packed(folder), "owner", **options)

    return add


def files_of(sim, key):
    return zipfile.ZipFile(sim.files(key).of_result(1, MODEL))


def test_an_argparse_script_is_tuned_and_its_best_trials_files_come_back(local, add):
    script, note = add(ARGPARSE), "$(touch owned); --x=9 'a b'"
    key = local.run(
        trainer="mine",
        params={"batch_size": 4, "note": note, "fast": True},
        space={"x": {"low": 0, "high": 1, "step": 0.35}},
        **LOSS,
    )
    best, trials = local.best(key), local.trials(key)
    assert (trials[0].role, trials[0].params["x"], best.params["x"]) == ("defaults", 0, 0.7)
    assert [(t.state, t.code_version) for t in trials] == [("completed", script.version)] * 3
    assert best.metrics["parameters"] == 12 and best.verdict.startswith("Tuning lowered")
    assert set(files_of(local, key).namelist()) == {"seen.json", "sweepd-trial.json"}
    seen = json.loads(files_of(local, key).read("seen.json"))
    assert seen == {"x": 0.7, "batch_size": 4, "steps": 1, "note": note, "fast": True}


def test_weak_trials_stop_early_and_leave_no_process(local, add, tmp_path):
    add(f"""
        import json, subprocess, sys, time
        x = float(sys.argv[1].partition("=")[2])
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        open({str(tmp_path / "pids")!r}, "a").write(f"{{child.pid}} ")
        for step in range(1, 6):
            print(json.dumps({{"val_loss": x + 1 / step}}))
        time.sleep(600 * (x > 0))
    """)
    search = {"first": [{"x": 0}], "parallel": 1}
    key = local.run(trainer="mine", space={"x": {"choices": [0, 1, 2]}}, search=search, **LOSS)
    assert [t.state for t in local.trials(key)] == ["completed", "stopped", "stopped"]
    pids = list(map(int, (tmp_path / "pids").read_text().split()))
    assert len(pids) == 3 and gone([psutil.Process(pid) for pid in pids if psutil.pid_exists(pid)])


def test_a_folder_in_another_language_runs_with_no_secret_and_confirms_by_seed(
    local, add, monkeypatch
):
    for name in ("SWEEPD_TOKEN", "SWEEPD_DATABASE_URL", "RAY_AUTH_TOKEN"):
        monkeypatch.setenv(name, "hidden-value")
    source = '. ./lib.sh; env > env.txt; echo "{\\"score\\": ${1#*=}.${2#*=}$TAIL}"'
    more = {"lib.sh": "TAIL=5", ".env": "hidden-value"}
    assert add(source, "fit.sh", more=more, command="sh fit.sh", seed_parameter="s").files == 2
    spec = {"space": {"n": {"low": 1, "high": 3}}, "objectives": [{"metric": "score"}]}
    key = local.run(trainer="mine", confirm={"top": 1, "seeds": 2}, budget={"trials": 9}, **spec)
    best = local.best(key)
    assert (best.params, best.defaults, best.score) == ({"n": 3}, None, pytest.approx(3.2))
    assert b"hidden-value" not in files_of(local, key).read("env.txt")


@pytest.mark.parametrize(
    ("source", "state", "says"),
    [
        ("raise KeyError('lr')", "failed", "the script exited with 1: KeyError: 'lr'"),
        ("print('{\"loss\": 1}')", "failed", "no JSON line with 'val_loss', only loss"),
        ("print('{\"val_loss\": NaN}')", "diverged", "val_loss was nan at step 1"),
        ("import os; os.kill(os.getpid(), 9)", "failed", "killed by SIGKILL"),
    ],
)
def test_a_script_that_goes_wrong_says_how(local, add, source, state, says):
    add(source)
    local.wait(key := local.submit(trainer="mine", **LOSS))
    (trial,) = local.trials(key)
    assert trial.state == state and says in trial.reason


def test_a_script_goes_on_from_its_checkpoint_when_its_worker_dies(local, add):
    add("""
        import json, pathlib, time
        done = pathlib.Path("done")
        again = done.exists()
        for step in range(len(done.read_text()) if again else 0, 3):
            time.sleep(1.05 * (step == 0))
            done.write_text("x" * (step + 1))
            print(json.dumps({"val_loss": 3 - step, "resumed": int(again), "checkpoint": True}))
            time.sleep(600 * (not again))
    """)
    key = local.submit(trainer="mine", **LOSS)
    local.until(lambda: local.files(key).of_trial(0, "checkpoint.safetensors").exists())
    local.executor.lose(*local.executor.running)
    assert local.wait(key).state == "completed"
    assert [local.best(key).metrics[name] for name in ("step", "val_loss", "resumed")] == [3, 1, 1]


def test_it_gets_training_and_validation_rows_and_no_test_row(tmp_path):
    spec = DataSpec(dataset="two-gaussians", tasks=["source", "target"], folds=1)
    splits = make_splits(DatasetStore(tmp_path).open("two-gaussians"), spec, "any", "validation")
    folder, problem = rows_folder(splits.problem, tmp_path), splits.problem
    train, val = (np.load(folder / f"{name}.npz") for name in ("train", "val"))
    classes = json.loads((folder / "info.json").read_text())["classes"]
    assert [classes[y] for y in train["y"]] == [
        problem.classes[y] for y in problem.parts[0].train.y
    ]
    assert (len(train["X"]), len(val["X"])) == (splits.sizes.train, splits.sizes.select)
    assert np.allclose(np.loadtxt(folder / "val.csv", delimiter=",", skiprows=1)[:, :2], val["X"])
    tested = set(map(tuple, problem.inputs[splits.test.index]))
    assert not tested & set(map(tuple, np.vstack([train["X"], val["X"]])))


def test_an_experiment_keeps_its_version_when_the_script_changes_or_goes(local, add):
    first = add("print('{\"val_loss\": 1}')")
    waiting = local.submit(trainer="mine", **LOSS)
    assert add("print('{\"val_loss\": 2}')").version != first.version
    latest, pinned = (local.submit(trainer=t, **LOSS) for t in ("mine", f"mine@{first.version}"))
    local.scripts.delete("mine")
    assert [local.wait(key).score for key in (waiting, latest, pinned)] == [1, 2, 1]


def test_a_server_that_no_longer_allows_code_runs_none(local, add):
    add(ARGPARSE)
    key = local.submit(trainer="mine", **LOSS)
    local.scripts.allowed = False
    local.restart()
    assert "--allow-code" in local.wait(key).reason and not local.trials(key)
    with pytest.raises(Forbidden, match="--allow-code"):
        local.submit(trainer="mine", **LOSS)


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"params": {"data": "d"}}, "objectives"),
        ({"params": {"data": "d"}, "objectives": [{"metric": "thing"}]}, "objectives.0.goal"),
        ({"params": {"data": "d", "-x; y": 1}, **LOSS}, "params.-x; y"),
        (
            {"params": {"data": "d"}, "space": {"steps": {"low": 0.5, "high": 2}}, **LOSS},
            "space.steps",
        ),
        (LOSS, "params.data"),
    ],
)
def test_a_spec_that_the_script_cannot_run_is_refused(local, add, spec, field):
    add(ARGPARSE + "parser.add_argument('--data', required=True)")
    with pytest.raises(Invalid) as refusal:
        local.submit(trainer="mine", **spec)
    assert refusal.value.problems[0]["field"].startswith(field)


def test_what_cannot_be_stored_is_refused(local, add):
    escaping = io.BytesIO()
    with zipfile.ZipFile(escaping, "w") as archive:
        archive.writestr("../train.py", "")
    for content, says in ((escaping.getvalue(), "leads out"), (b"print()", "as a zip")):
        with pytest.raises(Invalid, match=says):
            local.scripts.add("mine", content, "owner")
    with pytest.raises(Invalid, match="how to run it"):
        add("", "fit.R")
    with pytest.raises(Invalid, match="no package"):
        add("", name="other", packages=["--index-url=x"])
    with pytest.raises(Conflict, match="name of a trainer"):
        add("", name="logistic")
    assert not local.scripts.names()
