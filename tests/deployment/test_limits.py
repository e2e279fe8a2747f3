"""Requests past a limit, and made-up ones."""

import socket
from urllib.parse import urlsplit

import pytest

from benchmarks.fuzz import Fuzzer
from sweepd import limits
from sweepd.config.settings import Settings
from sweepd.store import experiments
from sweepd.store.database import Database

UPLOAD_BYTES = Settings.model_fields["upload_limit_mb"].default * 2**20


def status_before_the_end(server, path, headers, start=b""):
    """Sends only the start of a request, so a reply shows that the rest was not waited for."""
    lines = [f"POST /api/v1{path} HTTP/1.1", "Host: localhost"]
    lines += [f"Authorization: Bearer {server.token}", *headers, "", ""]
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60) as connection:
        connection.sendall("\r\n".join(lines).encode() + start)
        return int(connection.recv(100).split()[1])


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("/experiments", limits.BODY_BYTES),
        ("/tokens", limits.BODY_BYTES),
        ("/datasets", UPLOAD_BYTES),
    ],
)
def test_a_body_declared_too_large_is_refused_unread(server, path, limit):
    headers = [f"Content-Length: {limit + 1}", "Content-Type: multipart/form-data; boundary=b"]
    assert status_before_the_end(server, path, headers) == 413
    assert not list(server.home.glob("datasets/.scratch/*"))


def test_a_body_of_undeclared_size_is_refused_once_it_passes_the_limit(server):
    size = limits.BODY_BYTES + 1
    chunk = b"%x\r\n%s\r\n" % (size, b" " * size)
    assert (
        status_before_the_end(server, "/experiments", ["Transfer-Encoding: chunked"], chunk) == 413
    )


def test_too_many_trials_are_refused_at_once_and_by_extension(server):
    spec = {"trainer": "probe", "budget": {"trials": limits.TRIALS + 1}}
    refusals = [server.http.post("/experiments", json=spec)]
    key = server.run(budget={"trials": 1})
    refusals += [server.http.post(f"/experiments/{key}/extend", json={"trials": limits.TRIALS})]
    assert all(r.status_code == 422 and str(limits.TRIALS) in r.text for r in refusals)
    assert server.experiment(key)["state"] == "completed"


def test_a_full_queue_refuses_new_work_until_there_is_room(server):
    key = server.run(budget={"trials": 1})
    database = Database(server.home / "sweepd.db")
    with database.write() as connection:
        record = experiments.get(connection, key)
        room = limits.ACTIVE_EXPERIMENTS - experiments.count(connection, ("paused",))
        fillers = [f"filler{n}" for n in range(room)]
        for filler in fillers:
            experiments.insert(
                connection, record.model_copy(update={"id": filler, "state": "paused"})
            )
    try:
        for path, body in {
            "/experiments": {"trainer": "probe"},
            f"/experiments/{key}/fork": {},
            f"/experiments/{key}/extend": {"trials": 1},
        }.items():
            refusal = server.http.post(path, json=body)
            assert refusal.status_code == 429 and str(limits.ACTIVE_EXPERIMENTS) in refusal.text
    finally:
        with database.write() as connection:
            for filler in fillers:
                experiments.delete(connection, filler)
        database.close()
    assert server.done(server.run(budget={"trials": 1})) == 1


def test_made_up_requests_cause_no_server_error(server):
    fuzzer = Fuzzer(server, seed=0)
    fuzzer.round(examples=4)
    assert fuzzer.errors == []
    assert fuzzer.statuses.total() > 150 and {200, 201, 404, 422} <= set(fuzzer.statuses)
