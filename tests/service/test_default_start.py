"""A server with default settings, its dashboard included."""

import httpx
import psutil
import pytest

from tests.support.network import beyond_loopback, listeners, recording_proxy
from tests.support.server import Server, until


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    home = tmp_path_factory.mktemp("default") / "home"
    with (
        recording_proxy() as (proxies, requests),
        Server(home, SWEEPD_DASHBOARD="", **proxies) as server,
    ):
        server.key, server.outbound = server.run(name="told-apart", budget={"trials": 3}), requests
        yield server


def test_the_dashboard_shows_a_trial_by_experiment_with_its_log(default):
    address = default.get("/status")["cluster"]["dashboard"]
    assert until(lambda: all(url in default.output.read_text() for url in (address, default.url)))
    assert httpx.get(f"{address}/api/v0/tasks").status_code == 401
    token = (default.home / "ray" / ".ray" / "auth_token").read_text().strip()
    label = f"told-apart ({default.key}) trial 2"
    with httpx.Client(
        base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60
    ) as ray:

        def tasks():
            listed = ray.get("/api/v0/tasks").json()["data"]["result"]["result"]
            return [task for task in listed if task["name"] == label and task["actor_id"]]

        actor = until(tasks)[0]["actor_id"]
        assert (
            label in ray.get("/api/v0/logs/file", params={"actor_id": actor, "suffix": "out"}).text
        )


def test_it_listens_on_loopback_only_and_calls_nobody(default):
    processes = [psutil.Process(default.process.pid), *default.processes()]
    assert len(listeners(processes)) > 5
    assert beyond_loopback(processes) == []
    assert default.outbound == []


def test_the_api_process_loads_neither_torch_nor_ray(default):
    mapped = [region.path for region in psutil.Process(default.process.pid).memory_maps()]
    assert not [path for path in mapped if "/torch/" in path or "/ray/" in path]
