"""A server with default settings, its dashboard included."""

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from tests.support.dashboard import follow_a_running_trial_to_its_log
from tests.support.network import beyond_loopback, listeners, recording_proxy
from tests.support.server import Server, until
from tests.web.browser import CHROMIUM, chromium, new_page, sign_in


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    home = tmp_path_factory.mktemp("default") / "home"
    with (
        recording_proxy() as (proxies, requests),
        Server(home, SWEEPD_DASHBOARD="", **proxies) as server,
    ):
        server.key, server.outbound = server.run(name="told-apart", budget={"trials": 3}), requests
        yield server


@pytest.fixture
def ray(default):
    """The dashboard, for a read-only token."""
    headers = {"Authorization": f"Bearer {default.post('/tokens', {})['token']}"}
    with httpx.Client(base_url=f"{default.url}/ray", headers=headers, timeout=60) as client:
        yield client


def test_the_dashboard_shows_a_trial_by_experiment_with_its_log(default, ray):
    assert until(lambda: f"{default.url}/ray/" in default.output.read_text())
    label = f"told-apart ({default.key}) trial 2"

    def tasks():
        listed = ray.get("/api/v0/tasks").json()["data"]["result"]["result"]
        return [task for task in listed if task["name"] == label and task["actor_id"]]

    log = {"actor_id": until(tasks)[0]["actor_id"], "suffix": "out"}
    assert label in ray.get("/api/v0/logs/file", params=log).text


def test_a_reader_goes_from_a_running_trial_to_its_log_in_one_click(default):
    follow_a_running_trial_to_its_log(default)


def test_the_dashboard_needs_a_token_and_only_shows(default, ray):
    own = default.get("/status")["cluster"]["dashboard"]
    for url in (f"{own}/api/v0/tasks", f"{default.url}/ray/", f"{default.url}/ray/api/v0/tasks"):
        assert httpx.get(url).status_code == 401
    for path in ("/", "/api/jobs/", "/api/authenticate", "/nodes", "/static/sweepd.js"):
        for method in ("POST", "PUT", "PATCH", "DELETE"):
            assert ray.request(method, path, headers=default.http.headers).status_code == 403
    refused = [
        *("api/jobs/", "api/v0/jobs", "api/packages/gcs/a.zip", "api/v0/runtime_envs"),
        *("worker/cpu_profile", "worker/traceback", "task/traceback", "memory_profile"),
        *("nodes/%2E%2E/api/jobs/", "nodes%3F/../memory_profile", "api/v0/logs/stream"),
        *("api/v0/logs/file?filename=../../../home/token", "api/v0/logs/file?submission_id=a"),
        *(f"api/v0/logs/file?filename={default.home}/token", "api/v0/logs?glob=../*"),
    ]
    assert {path: ray.get(path).status_code for path in refused} == dict.fromkeys(refused, 403)
    assert ray.get("static/js/%2E%2E/%2E%2E/index.html").status_code == 404


def test_a_log_is_plain_text_without_rays_token(default, ray):
    token = (default.home / "ray" / ".ray" / "auth_token").read_text().strip()
    logs = default.home / "ray" / "scratch" / "ray" / "session_latest" / "logs"
    (logs / "printed.html").write_text(f"<script>{token}</script>\n" * 20_000)
    (node,) = ray.get("/api/v0/nodes").json()["data"]["result"]["result"]
    log = {"node_id": node["node_id"], "filename": "printed.html", "lines": -1}
    reply = ray.get("/api/v0/logs/file", params=log)
    assert reply.text == f"<script>{'*' * len(token)}</script>\n" * 20_000
    assert reply.headers["content-type"].startswith("text/plain")
    assert "sandbox" in reply.headers["content-security-policy"]


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
def test_the_dashboards_page_cannot_act_with_its_viewers_session(default):
    with chromium() as browser:
        page = new_page(browser, default)
        sign_in(page, default)
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Ray dashboard").click()
        shown = opened.value
        expect(shown.get_by_text("(Head)")).to_be_visible()
        assert shown.url == f"{default.url}/ray/#/cluster"
        assert shown.evaluate("[origin, localStorage.getItem('sweepd-proof')]") == ["null", None]
        read = "fetch('/api/v1/status', {credentials: 'include'}).then(r => r.text(), () => 'no')"
        assert shown.evaluate(read) == "no"
        key = {"Authorization": f"Bearer {shown.locator('[data-key]').get_attribute('data-key')}"}
        assert httpx.get(f"{default.url}/api/v1/status", headers=key).status_code == 401
        assert httpx.post(f"{default.url}/session", headers=key).status_code == 401
        assert httpx.get(f"{default.url}/ray/timezone", headers=key).status_code == 200
        page.get_by_role("button", name="Sign out").click()
        shown.wait_for_url(lambda url: "/sign-in?" in url)
        assert httpx.get(f"{default.url}/ray/timezone", headers=key).status_code == 401


def test_it_listens_on_loopback_only_and_calls_nobody(default):
    processes = [psutil.Process(default.process.pid), *default.processes()]
    assert len(listeners(processes)) > 5
    assert beyond_loopback(processes) == []
    assert default.outbound == []


def test_the_api_process_loads_neither_torch_nor_ray(default):
    mapped = [region.path for region in psutil.Process(default.process.pid).memory_maps()]
    assert not [path for path in mapped if "/torch/" in path or "/ray/" in path]
