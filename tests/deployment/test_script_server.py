"""Scripts on real workers: who may add them, their processes, their packages."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

from sweepd import Client
from sweepd.errors import Forbidden
from tests.support.server import Server, until
from tests.support.watching import gone

EXAMPLE = Path(__file__).parents[2] / "examples" / "script" / "train.py"
SCORE = [{"metric": "score"}]


@pytest.fixture(scope="module")
def open_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("code") / "home", SWEEPD_ALLOW_CODE="true") as server:
        yield server


def store(server, folder, name, source, token=None, **options):
    (path := folder / f"{name}.py").write_text(source)
    with Client(server.url, token or server.token) as client:
        return client.add_script(name, path, **options)


def test_code_needs_the_operators_leave_and_a_token_with_that_access(server, open_server, tmp_path):
    with pytest.raises(Forbidden, match="--allow-code"):
        store(server, tmp_path, "mine", "")
    tokens = {
        name: open_server.post("/tokens", {"name": name, "access": access})["token"]
        for name, access in {"writer": "write", "coder": "code", "other": "code"}.items()
    }
    with pytest.raises(Forbidden, match="access `code`"):
        store(open_server, tmp_path, "mine", "", tokens["writer"])
    assert store(open_server, tmp_path, "mine", "", tokens["coder"]).submitted_by == "coder"
    with pytest.raises(Forbidden, match="only coder or the owner"):
        store(open_server, tmp_path, "mine", "print()", tokens["other"])
    assert open_server.get("/trainers/mine")["summary"] == "A script: python mine.py"
    assert open_server.get("/changes", kind="script")["items"][0]["subject"] == "mine"


def test_one_command_tunes_a_pytorch_script_and_brings_its_checkpoint(open_server, tmp_path):
    flags = [
        "--metric",
        "val_accuracy",
        "--space",
        "lr=1e-6,1e-7,1e-3",
        "--param",
        "epochs=4",
        "--json",
    ]
    ran = open_server.cli(
        "run", "--script", EXAMPLE, *flags, "--trials", 3, "--model", tmp_path / "m"
    )
    assert ran.returncode == 0, ran.stderr
    best = json.loads(ran.stdout)
    assert best["params"]["lr"] == 1e-3 and best["score"] > 0.6
    assert open_server.trials(best["experiment"], state="stopped")
    assert "best.pt" in zipfile.ZipFile(tmp_path / "m").namelist()


@pytest.mark.parametrize("end", ["cancel", "time limit", "worker killed"])
def test_a_trial_that_is_ended_leaves_no_process(open_server, tmp_path, end):
    source = f"""
import os, subprocess, time
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
secrets = [name for name in os.environ if "TOKEN" in name and name.startswith(("RAY", "SWEEPD"))]
print(secrets, os.path.exists(os.path.expanduser("~/ray_bootstrap_config.yaml")), os.getcwd())
with open({str(tmp_path / "pids")!r}, "a") as file:
    print(os.getppid(), os.getpid(), child.pid, file=file)
time.sleep(600)"""
    store(open_server, tmp_path, "hangs", source)
    budget = {"trials": 1, "trial_seconds": 3 if end == "time limit" else None}
    key = open_server.submit(trainer="hangs", objectives=SCORE, budget=budget)
    pids = until(lambda: (tmp_path / "pids").exists() and (tmp_path / "pids").read_text().split())
    worker, *processes = (psutil.Process(int(pid)) for pid in pids[:3])
    log = f"/experiments/{key}/trials/0/log"
    until(lambda: "[] False" in open_server.http.get(log).text)
    folder = Path(open_server.http.get(log).text.split()[-1])
    if end == "worker killed":
        worker.kill()
    elif end == "cancel":
        open_server.post(f"/experiments/{key}/cancel")
    assert gone(processes)
    until(lambda: not folder.exists())
    open_server.http.post(f"/experiments/{key}/cancel")


def test_a_script_gets_its_packages_and_a_data_sets_rows(open_server, tmp_path):
    with zipfile.ZipFile(wheel := tmp_path / "extra-1-py3-none-any.whl", "w") as archive:
        archive.writestr("extra.py", "FACTOR = 2")
        archive.writestr(
            "extra-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: extra\nVersion: 1"
        )
        archive.writestr("extra-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr("extra-1.dist-info/RECORD", "")
    source = """
import extra, json, numpy, os
rows = len(numpy.load(os.environ["SWEEPD_DATA"] + "/train.npz")["X"])
print(json.dumps({"score": extra.FACTOR * rows}))"""
    store(open_server, tmp_path, "packaged", source, packages=[f"extra @ {wheel.as_uri()}"])
    data = {"dataset": "two-gaussians", "train_size": 50}
    key = open_server.run(trainer="packaged", data=data, objectives=SCORE)
    assert open_server.best(key)["score"] == 100


@pytest.mark.parametrize("before", ["pass", "ScriptProcess(['/bin/true'], folder, {}).close()"])
def test_a_folder_goes_if_its_worker_dies_before_or_after_the_script(before):
    source = f"""
import os
from sweepd.worker.scripts.guard import trial_folder
from sweepd.worker.scripts.process import ScriptProcess
with trial_folder() as folder:
    print(folder, flush=True)
    {before}
    os._exit(0)"""
    folder = Path(subprocess.check_output([sys.executable, "-c", source], text=True).strip())
    assert folder.name.startswith("sweepd-trial-")
    until(lambda: not folder.exists(), 20)
