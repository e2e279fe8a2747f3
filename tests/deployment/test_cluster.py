"""One server on PostgreSQL and a cluster that grows and then breaks, so the tests run in order."""

import io
import os
import secrets
import subprocess
import sys
from collections import Counter, defaultdict

import httpx
import pytest
from filelock import FileLock

from sweepd_trainers import Model
from tests.deployment.stack import Stack, healthy
from tests.support.dashboard import follow_a_running_trial_to_its_log
from tests.support.network import beyond_loopback, listeners, recording_proxy
from tests.support.postgres import Postgres, free_port
from tests.support.server import Server, until
from tests.support.watching import diary, gone

GPU = {"cpu": 1, "gpu": 1}
GAUSSIANS = {"dataset": "two-gaussians", "source": "source", "target": "target"}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Postgres() as postgres, recording_proxy() as (environment, requests):
        stack = Stack(tmp_path_factory.mktemp("stack"), postgres.new_database(), environment)
        stack.postgres, stack.outbound = postgres, requests
        try:
            stack.start()
            yield stack
        finally:
            stack.stop()


def start(server, path, resources=GPU, **spec):
    """An experiment that lasts until it is cancelled."""
    params = {"sleep": 0.3, "diary": str(path)}
    search = {"sampler": "random", **spec}
    return server.submit(params=params, resources=resources, search=search, budget={"trials": 5000})


def places(path):
    """The workers seen on each GPU."""
    found = defaultdict(set)
    for entry in diary(path):
        found[entry["node"], entry["gpu"]].add(entry["pid"])
    return found


def through(server, path, mishap):
    """Run an experiment through a mishap, and check that it lost nothing."""
    params = {"sleep": 0.2, "epochs": 2, "diary": str(path)}
    key = server.submit(
        params=params, resources=GPU, stopping={"rule": "none"}, budget={"trials": 24}
    )
    until(lambda: server.done(key) >= 4)
    before = server.trials(key, state="completed")
    mishap(key)
    assert server.wait(key)["progress"]["trials"] == {"completed": 24}
    after = server.trials(key)
    assert [trial["number"] for trial in after] == list(range(24))
    assert all(after[trial["number"]] == trial for trial in before)
    curves = server.get(f"/experiments/{key}/curves")["items"]
    assert [[step["step"] for step in curve["steps"]] for curve in curves] == [[1, 2]] * 24
    runs = Counter(entry["x"] for entry in diary(path) if entry["step"] == 2)
    assert set(runs) == {trial["params"]["x"] for trial in after}
    return runs


def test_a_gpu_that_is_not_there_yet_is_asked_for_and_used_once_it_joins(stack):
    server = stack.server
    assert healthy("api", {"http://127.0.0.1:8470": server.url})
    key = server.submit(resources=GPU, search={"parallel": 2}, budget={"trials": 4})
    reason = until(lambda: server.experiment(key)["reason"])
    assert reason == "waiting for a node with 1 CPU, 1 GPU to join the cluster"
    until(lambda: stack.demand() == [{"CPU": 1, "GPU": 1}] * 2, 60, "the demand")
    stack.add("a", "cpu-worker", "--gpus", "2")
    assert server.wait(key)["progress"]["trials"] == {"completed": 4}
    assert {trial["metrics"]["gpus"] for trial in server.trials(key)} == {1}


def test_trials_spread_to_a_new_node_and_each_sees_only_its_own_gpu(stack, tmp_path):
    key = start(stack.server, path := tmp_path / "diary")
    # As if another replica had taken that machine's first GPU.
    with FileLock(stack.folder / "gpus" / "0.lock"):
        stack.add("b", "gpu-worker")
    until(lambda: len(places(path)) >= 3)
    stack.server.post(f"/experiments/{key}/cancel")
    assert {place: len(pids) for place, pids in places(path).items()} == {
        ("a", "0"): 1,
        ("a", "1"): 1,
        ("b", "1"): 1,
    }


def test_a_node_whose_gpus_torch_cannot_use_is_named_and_gets_no_gpu_trial(stack, tmp_path):
    stack.add("broken", "cpu-worker", "--gpus", "2", gpus="fail")

    def unused():
        return [gpu for gpu in stack.server.get("/status")["cluster"]["gpus"] if gpu["problem"]]

    assert len(until(unused)) == 2 and "torch" in unused()[0]["problem"]
    key = start(stack.server, path := tmp_path / "diary", resources={"cpu": 0.5, "gpu": 0.5})
    until(lambda: sum(map(len, places(path).values())) >= 6)
    stack.server.post(f"/experiments/{key}/cancel")
    assert {node for node, _ in places(path)} == {"a", "b"}
    stack.nodes.pop("broken").stop()
    until(lambda: not unused())


def test_data_and_models_travel_without_the_servers_disk(stack):
    server = stack.server
    key = server.run(
        trainer="mtuda-rls",
        data=GAUSSIANS,
        resources={"cpu": 2, "gpu": 0},
        search={"parallel": 1},
        budget={"trials": 3},
    )
    assert server.best(key)["defaults"]["test"]["accuracy"] > 0.9
    rows = [[-1, -1], [2, 0], [0, 3]]
    model = Model.load(io.BytesIO(server.http.get(f"/experiments/{key}/model").content))
    answer = server.post(f"/experiments/{key}/predict", {"rows": rows})["predictions"]
    assert answer == list(model.predict(rows))
    used = (stack.folder / "paths").read_text().splitlines()
    assert any("sweepd_trainers" in path for path in used)
    servers = (str(server.home), str((server.home / "ray" / "scratch").resolve()))
    assert {path for path in used if path.startswith(servers)} == set()


@pytest.mark.parametrize(
    ("fault", "cpu", "message"),
    [("missing", 0.3, "sweepd is not installed"), ("different", 0.4, "has sweepd 0.0.1")],
)
def test_a_worker_without_the_servers_sweepd_says_so(stack, fault, cpu, message):
    (stack.folder / fault).touch()
    try:
        key = stack.server.submit(resources={"cpu": cpu}, budget={"trials": 1})
        ended = stack.server.wait(key)
    finally:
        (stack.folder / fault).unlink()
    assert ended["state"] == "failed"
    assert message in ended["reason"] and "same version on every node" in ended["reason"]


def test_every_process_stays_on_loopback_and_calls_nobody(stack):
    processes = stack.server.processes() + [p for n in stack.nodes.values() for p in n.processes()]
    assert len(listeners(processes)) > 10
    assert beyond_loopback(processes) == [] and stack.outbound == []


def test_rays_token_is_needed_to_join_and_users_never_see_it(stack):
    server = stack.server
    command = [sys.executable, "-m", "sweepd", "node", "join", stack.address]
    env = os.environ | stack.env | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    stranger = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert stranger.returncode == 5 and "refused the token" in stranger.stderr
    paths = ["/status", "/metrics", "/experiments"]
    for experiment in server.get("/experiments")["items"]:
        paths += [f"/experiments/{experiment['id']}/trials{end}" for end in ("", "/0/log")]
    seen = [server.http.get(path).raise_for_status().text for path in paths]
    seen += [log.read_text() for log in (server.output, server.home / "dispatcher.log")]
    assert not [text for text in seen if stack.token in text or stack.postgres.password in text]


def test_a_reader_sees_the_clusters_dashboard_and_its_nodes_logs(stack):
    token = stack.server.post("/tokens", {"access": "read"})["token"]
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{stack.server.url}/ray", headers=headers, timeout=60) as ray:
        assert "Ray Dashboard" in ray.get("/").text
        nodes = ray.get("/api/v0/nodes").json()["data"]["result"]["result"]
        nodes = [node for node in nodes if node["state"] == "ALIVE"]
        assert len(nodes) == len(stack.nodes) + 1
        for node in nodes:
            log = {"node_id": node["node_id"], "filename": "raylet.out", "lines": -1}
            assert node["node_id"] in ray.get("/api/v0/logs/file", params=log).text
        assert ray.post("/api/jobs/", json={"entrypoint": "true"}).status_code == 403


def test_a_reader_goes_from_a_running_trial_to_its_log_on_another_node(stack):
    follow_a_running_trial_to_its_log(stack.server, resources=GPU)


def test_fractions_of_a_gpu_pack(stack, tmp_path):
    key = start(stack.server, path := tmp_path / "diary", {"cpu": 0.5, "gpu": 0.5}, parallel=4)
    until(lambda: len({entry["pid"] for entry in diary(path)}) == 4)
    stack.server.post(f"/experiments/{key}/cancel")
    assert max(map(len, places(path).values())) == 2


def test_a_node_that_dies_loses_no_trial(stack, tmp_path):
    def crash(_):
        until(lambda: ("b", "1") in places(path))
        stack.nodes["b"].crash()

    path = tmp_path / "diary"
    warm = start(stack.server, tmp_path / "warm")
    until(lambda: len(places(tmp_path / "warm")) == 3)
    stack.server.post(f"/experiments/{warm}/cancel")
    through(stack.server, path, crash)
    stack.wait_for_workers(1)


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_of_the_database_loses_no_row(stack, tmp_path, mode):
    def restart(key):
        stack.postgres.stop(mode)
        try:
            trouble = until(lambda: stack.server.get("/status")["trouble"])
            assert "the database is unavailable" in trouble
            for path in ("/health", f"/experiments/{key}"):
                assert stack.server.http.get(path).status_code == 503
        finally:
            stack.postgres.start()

    assert set(through(stack.server, tmp_path / "diary", restart).values()) == {1}


def test_a_second_server_on_the_database_is_refused(stack, tmp_path):
    url = stack.server.env["SWEEPD_DATABASE_URL"]
    second = Server(tmp_path / "other", SWEEPD_DATABASE_URL=url)
    refusal = second.cli("serve", "--port", "0", timeout=120)
    assert (
        refusal.returncode == 4 and "another sweepd is running on this database" in refusal.stderr
    )


def test_a_restart_of_the_head_loses_no_trial(stack, tmp_path):
    def restart(_):
        stack.nodes["head"].crash()
        stack.nodes["head"].start()

    through(stack.server, tmp_path / "diary", restart)
    assert "joining again" in stack.nodes["a"].output.read_text()


def test_a_server_that_stops_asks_for_nothing_more_and_nodes_leave_no_process(stack):
    stack.server.submit(resources={"cpu": 64})
    until(lambda: {"CPU": 64} in stack.demand(), 60, "the demand")
    processes = stack.server.processes() + [p for n in stack.nodes.values() for p in n.processes()]
    stack.server.stop()
    until(lambda: not stack.demand(), 60, "the demand to end")
    for node in reversed(stack.nodes.values()):
        node.process.terminate()
    assert gone(processes) and stack.outbound == []


def test_a_head_that_is_not_there_is_named(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    refusal = Server(tmp_path / "home").cli("serve", "--port", "0", "--ray-address", address)
    assert refusal.returncode == 6 and f"no Ray head answers at {address}" in refusal.stderr
