"""A machine on which Ray counts a GPU that torch cannot use."""

import json
import shutil

import pytest
import torch
from prometheus_client.parser import text_string_to_metric_families

from sweepd.cli.doctor import _show
from sweepd.views import Checkup
from tests.support.server import Server, until

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that does not work")
GAUSSIANS = {"dataset": "two-gaussians"}


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("gpus") / "home", SWEEPD_GPUS="1") as server:
        yield server


def test_default_experiments_run_on_the_cpu_and_say_why(machine):
    ran = machine.cli("run", "--trainer", "mtuda-rls", "--dataset", "two-gaussians", "--trials", 2)
    assert ran.returncode == 0 and "is not used: torch" in " ".join(ran.stdout.split()), ran
    spec = {"candidates": ["logistic", "mtuda-rls"], "budget": {"trials": 2}, "baselines": False}
    lowest = [{"metric": "mean", "goal": "minimize"}]
    best = machine.best(machine.run(trainer="auto", data=GAUSSIANS, objectives=lowest, **spec))
    assert best["trainer"] == "logistic" and "is not used: torch" in best["notes"]["device"]
    assert "not used" in machine.cli("status").stdout
    assert machine.get("/status")["cluster"]["nodes"][0][:2] == [2, 0]


def test_asking_for_it_is_refused_with_the_cause(machine):
    spec = {"trainer": "mtuda-rls", "data": GAUSSIANS, "resources": {"gpu": 1}}
    refusal = machine.http.post("/experiments", json=spec)
    assert refusal.status_code == 422 and "is not used: torch" in refusal.json()["detail"]


def test_the_doctor_runs_every_kind_of_trial_and_names_it(machine, capsys):
    doctor = machine.cli("doctor", "--json")
    found = json.loads(doctor.stdout)
    (node,) = found["nodes"]
    assert doctor.returncode == 1 and len(found["problems"]) == 1, found["problems"]
    assert "GPU 0 is not used" in found["problems"][0]
    assert node["versions"]["torch"] == torch.__version__.partition("+")[0] and node["memory_gb"]
    assert len(node["trials"]) == 5 and all(trial["accuracy"] > 0.75 for trial in node["trials"])
    _show(Checkup.model_validate(found))
    text = capsys.readouterr().out
    assert "1 problem to fix:" in text and "its trials run on the CPU" in text
    assert "none that torch can use" in text and "as on the CPU" not in text


def test_a_running_trial_shows_where_it_is_and_what_it_uses(machine):
    key = machine.submit(params={"epochs": 1000, "sleep": 0.1}, budget={"trials": 1})
    worker = until(lambda: [t for t in machine.trials(key) if t["steps"]])[0]["worker"]
    families = text_string_to_metric_families(machine.http.get("/metrics").text)
    (memory,) = next(f for f in families if f.name == "sweepd_node_peak_memory_mb").samples
    page = machine.http.get(f"{machine.url}/experiments/{key}/trials/0").text
    machine.post(f"/experiments/{key}/cancel")
    assert worker["node"] in page and "% of a core" in page and "Peak memory" in page
    assert worker["device"] == "CPU" and worker["cpu_percent"] < 100
    assert memory.labels["node"] == worker["node"] and 20 < memory.value < 2000
    log = machine.home / "ray" / "scratch" / "ray" / "session_latest" / "logs" / worker["log"]
    assert log.read_text().startswith(f"probe ({key}) trial 0 on cpu")


def test_ray_starts_again_when_its_temporary_folder_is_removed(machine):
    link = machine.home / "ray" / "scratch"
    shutil.rmtree(before := link.resolve(), ignore_errors=True)
    until(lambda: link.resolve() != before and machine.http.get("/health").is_success)
    assert machine.done(machine.run(budget={"trials": 2})) == 2
