"""`kill -9` of each part, on one server of its own."""

import signal
from collections import Counter

import psutil
import pytest

from tests.support.server import Server, until
from tests.support.watching import diary, gone


@pytest.fixture(scope="module")
def victim(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("victim") / "home") as server:
        yield server


@pytest.mark.parametrize("part", ["worker", "dispatcher", "raylet", "gcs_server", "service"])
def test_work_goes_on_after_a_kill(victim, tmp_path, part):
    tie = victim.run(space={"n": {"choices": [1, 2, 3]}})
    tied = victim.best(tie)
    short, long = tmp_path / "short", tmp_path / "long"
    slow = victim.submit(
        params={"epochs": 12, "sleep": 0.3, "diary": str(long)}, budget={"trials": 1}
    )
    key = victim.submit(params={"sleep": 0.25, "diary": str(short)}, budget={"trials": 20})
    until(lambda: victim.done(key) >= 7 and len(diary(long)) >= 6)
    finished, processes = victim.trials(key, state="completed"), victim.processes()
    if part == "service":
        victim.stop(signal.SIGKILL)
        assert gone(processes)
        victim.start()
    elif part == "worker":
        psutil.Process(diary(long)[-1]["pid"]).kill()
    else:
        name = {
            "dispatcher": "sweepd.ray_backend",
            "raylet": "raylet/raylet",
            "gcs_server": "gcs/gcs_server",
        }
        victim.processes(name[part])[0].kill()
        assert gone(processes)
    assert victim.wait(key)["progress"]["trials"] == {"completed": 20}
    after = victim.trials(key)
    runs = Counter(entry["x"] for entry in diary(short))
    assert len(runs) == 20
    assert all(after[t["number"]] == t and runs[t["params"]["x"]] == 1 for t in finished)
    assert victim.wait(slow)["state"] == "completed"
    steps = [entry["step"] for entry in diary(long)]
    assert steps.count(1) == 1 and set(steps) == set(range(1, 13))
    (curve,) = victim.get(f"/experiments/{slow}/curves")["items"]
    assert [step["step"] for step in curve["steps"]] == list(range(1, 13))
    assert victim.best(tie) == tied


def test_a_second_server_on_the_same_home_is_refused(victim):
    second = victim.cli("serve", "--port", "0", timeout=120)
    assert second.returncode != 0 and "another sweepd is running" in second.stderr
    assert victim.done(victim.run(budget={"trials": 2})) == 2


def test_ctrl_c_leaves_no_process_behind(victim):
    key = victim.submit(params={"fault": "hang"})
    until(lambda: victim.experiment(key)["state"] == "running")
    processes, scratch = victim.processes(), (victim.home / "ray" / "scratch").resolve()
    victim.stop(signal.SIGINT)
    assert gone(processes) and not scratch.exists()
