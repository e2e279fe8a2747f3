"""Caps on tokens, the record of changes, and finding one's own experiments."""

import secrets

import pytest

from sweepd import Client
from sweepd.errors import Conflict, DiskFull, Forbidden, Unauthorized
from sweepd.records import now
from sweepd.server.change_log import ChangeLog
from sweepd.store import changes, experiments
from sweepd.store.database import Database
from sweepd.views import Change
from tests.support.server import until

SPEC = {"trainer": "probe", "budget": {"trials": 1}}


@pytest.fixture
def owner(server):
    return Client(server.url, server.token)


def member(owner, **caps):
    token = owner.add_token(f"member-{secrets.token_hex(3)}", "write", **caps)
    return Client(owner.url, token.token), token.name


def stored(server, experiment):
    with Database(server.home / "sweepd.db").read() as connection:
        return experiments.get(connection, experiment.id)


def test_caps_bind_what_is_submitted_forked_or_there_already(server, owner):
    client, name = member(owner, max_priority=0.5)
    assert client.status().caps.max_priority == 0.5
    made = client.submit(SPEC)
    assert stored(server, made).priority == 0.5
    with pytest.raises(Forbidden, match=r"at most 0\.5"):
        client.submit(SPEC | {"priority": 2})
    with pytest.raises(Forbidden, match=r"at most 0\.5"):
        client.fork(owner.submit(SPEC | {"priority": 100}))
    with pytest.raises(Forbidden):
        client.cap_token(name, max_priority=None)
    owner.cap_token(name, max_priority=None, max_share=0.25)
    for experiment in (made, client.fork(made)):
        record = stored(server, experiment)
        assert (record.priority, record.max_share) == (1, 0.25)


def test_a_cap_reaches_an_experiment_that_is_there_already(owner):
    client, name = member(owner)
    endless = {"trainer": "probe", "params": {"sleep": 600}}
    holder = client.submit(endless | {"budget": {"trials": 2}})
    try:
        until(lambda: client.experiment(holder).progress.trials.get("running") == 2)
        waiter = client.submit(endless)
        owner.cap_token(name, max_share=0.5)
        until(lambda: "50%" in (client.experiment(waiter).reason or ""), 30)
    finally:
        for experiment in client.experiments(submitted_by=name):
            client.cancel(experiment)


def test_a_renewed_token_keeps_its_work_and_the_old_secret_ends(owner):
    old, name = member(owner)
    made = old.wait(old.submit(SPEC))
    new = Client(owner.url, owner.renew_token(name).token)
    with pytest.raises(Unauthorized):
        old.status()
    new.delete(made)


def test_each_change_is_recorded_with_who_made_it_and_outlives_its_subject(server, owner):
    client, name = member(owner)
    made = client.submit(SPEC | {"name": "audited"}, "once")
    client.submit(SPEC | {"name": "audited"}, "once")
    client.dry_run(SPEC)
    client.extend(client.wait(made), trials=1)
    fork = client.fork(client.wait(made))
    with pytest.raises(Conflict):
        client.pause(made)
    owner.delete(made)
    client.add_dataset(name, {"a": ([[0], [1]], [0, 1])})
    owner.delete_dataset(name)
    seen = client.changes(made)
    assert [(c.user, c.action) for c in seen] == [
        ("owner", "delete"),
        (name, "extend"),
        (name, "submit"),
    ]
    assert seen[0].details == {"name": "audited"} and seen[1].details["request"]["trials"] == 1
    assert client.changes(fork)[0].details["from"] == made.id
    assert [c.action for c in client.changes(user=name)] == ["add", "fork", "extend", "submit"]
    assert [c.kind for c in client.changes(name)] == ["dataset", "dataset"]
    assert owner.changes(name, "token")[0].action == "create"
    assert "swd_" not in server.http.get("/changes").text


def test_a_change_that_cannot_be_stored_at_once_is_not_lost(tmp_path, monkeypatch, caplog):
    database = Database(tmp_path / "db")
    database.migrate()
    log = ChangeLog(database)
    change = Change(time=now(), user="a", action="delete", kind="dataset", subject="b", details={})

    def full():
        raise DiskFull("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(database, "write", full)
        log.record(change)
    assert '"subject":"b"' in caplog.text
    log.record()
    with database.read() as connection:
        assert changes.page(connection, 10, 0, None).items == [change]


def test_lists_filter_by_tag_name_and_submitter(owner):
    client, name = member(owner)
    first = client.submit(SPEC | {"name": "Größe 100%", "tags": ["größe", 'x"y']})
    second = client.submit(SPEC | {"name": "Größe 1000", "tags": ["größe", "y"]})

    def found(**filters):
        return [e.id for e in owner.experiments(submitted_by=name, **filters)]

    assert found() == found(tag="größe") == found(name="größe 1") == [second.id, first.id]
    assert found(tag=["y", "größe"]) == found(tag="y") == [second.id]
    assert found(name="100%") == [first.id] and found(tag="grö") == []
