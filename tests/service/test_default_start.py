"""A server with default settings, its dashboard included."""

import ipaddress
import socket
import threading

import httpx
import psutil
import pytest

from tests.support.server import Server, until


@pytest.fixture(scope="module")
def outbound():
    """A proxy that records what it is asked for and passes nothing on."""
    requests = []
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def record():
            while True:
                try:
                    with listener.accept()[0] as connection:
                        requests.append(connection.recv(200))
                except OSError:
                    return

        threading.Thread(target=record, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", requests


@pytest.fixture(scope="module")
def default(tmp_path_factory, outbound):
    proxies = {
        "http_proxy": outbound[0],
        "https_proxy": outbound[0],
        "no_proxy": "127.0.0.1,localhost",
    }
    environment = proxies | {name.upper(): value for name, value in proxies.items()}
    with Server(
        tmp_path_factory.mktemp("default") / "home", SWEEPD_DASHBOARD="", **environment
    ) as server:
        server.key = server.run(name="told-apart", budget={"trials": 3})
        yield server


def is_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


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


def test_it_listens_on_loopback_only_and_calls_nobody(default, outbound):
    processes = [psutil.Process(default.process.pid), *default.processes()]
    sockets = [s for p in processes if p.is_running() for s in p.net_connections("inet")]
    assert sum(s.status == psutil.CONN_LISTEN for s in sockets) > 5
    assert [s for s in sockets if not all(map(is_loopback, filter(None, (s.laddr, s.raddr))))] == []
    assert outbound[1] == []


def test_the_api_process_loads_neither_torch_nor_ray(default):
    mapped = [region.path for region in psutil.Process(default.process.pid).memory_maps()]
    assert not [path for path in mapped if "/torch/" in path or "/ray/" in path]
