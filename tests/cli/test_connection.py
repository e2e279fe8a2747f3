"""Finding the server, keeping the token, and riding out faults."""

import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from sweepd import Client, errors
from tests.support.server import until


class Relay(ThreadingHTTPServer):
    """Records requests, and passes them to `upstream` unless it is told to fail."""

    upstream, away, lose_replies, cut_streams = None, False, 0, 0

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Relayed)
        self.url, self.seen = f"http://127.0.0.1:{self.server_port}", []


class Relayed(BaseHTTPRequestHandler):
    def do_GET(self):
        relay = self.server
        relay.seen.append(self.headers)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if relay.away:
            return
        reply = httpx.Response(401, content=b"<html>")
        if relay.upstream:
            with httpx.Client(trust_env=False, verify=False, timeout=60) as http:
                url, headers = relay.upstream + self.path, dict(self.headers)
                reply = http.request(self.command, url, content=body, headers=headers)
        if relay.lose_replies:
            relay.lose_replies -= 1
            return
        content = reply.content
        if self.path.partition("?")[0].endswith("/events") and relay.cut_streams:
            relay.cut_streams -= 1
            content = content[: len(content) // 2]
        self.send_response(reply.status_code)
        self.send_header("Content-Length", len(reply.content))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def relay():
    with Relay() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def relayed(relay, server):
    relay.upstream = server.url
    with Client(relay.url, server.token) as client:
        yield client


def test_the_server_and_token_are_found_from_the_home(server, monkeypatch):
    monkeypatch.setenv("SWEEPD_HOME", str(server.home))
    assert (Client().url, Client().status().user) == (server.url, "owner")
    assert Client(server.url.replace("127.0.0.1", "localhost") + "/").status().user == "owner"


def test_the_homes_token_goes_to_no_other_server(server, relay):
    with pytest.raises(errors.Unauthorized, match="SWEEPD_TOKEN"):
        Client(relay.url, home=server.home).status()
    assert [headers["Authorization"] for headers in relay.seen] == [None]


def test_the_address_that_a_killed_server_left_gets_no_token(own_home, relay):
    own_home.mkdir()
    (own_home / "address").write_text(relay.url)
    (own_home / "token").write_text("secret")
    assert Client().url == "http://127.0.0.1:8470"
    with pytest.raises(errors.Unauthorized):
        Client(relay.url).status()
    assert [headers["Authorization"] for headers in relay.seen] == [None]


def test_loopback_is_not_sent_through_a_proxy(server, relay, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, relay.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert Client(home=server.home).health().status == "ok"
    assert relay.seen == []


def test_a_submit_whose_reply_is_lost_makes_one_experiment(relay, relayed):
    relay.lose_replies = 2
    made = relayed.submit({"trainer": "probe", "name": "sent-thrice", "budget": {"trials": 1}})
    assert len(relay.seen) == 3
    assert [e.id for e in relayed.experiments() if e.name == "sent-thrice"] == [made.id]


def test_an_extension_whose_reply_is_lost_is_not_repeated(relay, relayed):
    ended = relayed.wait(relayed.submit({"trainer": "probe", "budget": {"trials": 1}}))
    relay.lose_replies = 1
    relayed.extend(ended, trials=2)
    assert relayed.wait(ended).progress.done == 3
    assert [change.action for change in relayed.changes(ended)] == ["extend", "submit"]


def test_waiting_rides_out_a_server_that_is_away(relay, relayed):
    experiment = relayed.submit({"trainer": "probe", "budget": {"trials": 2}})
    relay.away = True

    def come_back():
        until(lambda: len(relay.seen) > 6)
        relay.away = False

    threading.Thread(target=come_back, daemon=True).start()
    assert relayed.wait(experiment).state == "completed"
    relay.away, relayed.patience = True, 0
    with pytest.raises(errors.Unavailable):
        relayed.wait(experiment)


def test_events_come_once_each_across_broken_streams(relay, relayed, client):
    spec = {"trainer": "probe", "params": {"epochs": 2}, "budget": {"trials": 3}}
    whole = list(client.events(experiment := client.submit(spec)))
    assert {event.kind for event in whole} == {"experiment", "trial", "step"}
    assert whole[-1].data["state"] == "completed"
    relay.cut_streams = 2
    assert list(relayed.events(experiment)) == whole
    assert list(client.events(experiment, after=whole[2].id)) == whole[3:]


def test_a_server_that_never_answered_is_reported_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = Client(f"http://me:secret@127.0.0.1:{unused.getsockname()[1]}", patience=1e6)
        with pytest.raises(errors.Unavailable, match="no server answers") as caught:
            client.wait("abc")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("url", ["example:8470", "ftp://example", "http://"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(errors.Invalid, match="http://HOST:PORT"):
        Client(url)


@pytest.mark.parametrize("key", ["../tokens", "..", "", "?limit=1"])
def test_an_id_cannot_reach_another_route(relay, relayed, key):
    with pytest.raises((errors.NotFound, errors.Invalid)):
        relayed.experiment(key)


def test_a_short_command_imports_only_what_it_needs(server, tuned):
    code = (
        "import atexit, sys, sweepd.cli\n"
        "heavy = {'httpx', 'rich', 'numpy', 'pydantic_settings', 'filelock', 'ruamel.yaml'}\n"
        "atexit.register(lambda: print('imported:', *heavy & set(sys.modules)))\n"
        "sweepd.cli.main()"
    )
    command = [sys.executable, "-c", code, "best", tuned]
    shown = subprocess.check_output(command, env=server.env, text=True)
    assert shown.startswith("Best of") and shown.endswith("imported:\n")


def test_help_and_the_package_import_nothing_heavy():
    code = (
        "import sys, sweepd, sweepd.cli\n"
        "sweepd.cli.app(['run', '--help'], standalone_mode=False)\n"
        "assert not {'sweepd.views', 'httpx', 'rich', 'numpy'} & set(sys.modules)\n"
        "from sweepd import Client\n"
        "assert not {'torch', 'ray', 'fastapi', 'sqlalchemy', 'pandas'} & set(sys.modules)\n"
    )
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)
