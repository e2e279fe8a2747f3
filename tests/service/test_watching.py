"""Events and metrics."""

import asyncio
import json
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from sweepd.server import event_feed
from sweepd.server.event_feed import EventFeed
from sweepd.store.database import Database
from tests.support.server import ENDED, until


def events(server, key, **headers):
    blocks = (
        server.http.get(f"/experiments/{key}/events", headers=headers).text.strip().split("\n\n")
    )
    fields = [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks]
    return [(f["id"], f["event"], json.loads(f["data"])) for f in fields if "id" in f]


def test_events_follow_an_experiment_to_its_end_and_can_be_resumed(server):
    params = {"epochs": 2, "sleep": 0.05}
    key = server.submit(params=params, budget={"trials": 3})
    seen = events(server, key)
    states = [data["state"] for _, kind, data in seen if kind == "experiment"]
    assert (states[0], states[-2:]) == ("queued", ["running", "completed"])
    assert sorted(data["number"] for _, kind, data in seen if kind == "trial") == [0, 1, 2]
    assert sum(kind == "step" for _, kind, _ in seen) == 6
    assert events(server, key, **{"Last-Event-ID": seen[4][0]}) == seen[5:]
    assert server.http.get("/experiments/nobody/events").status_code == 404


def test_metrics_count_trials(server):
    def completed():
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        samples = next(family for family in families if family.name == "sweepd_trials").samples
        return next(sample.value for sample in samples if sample.labels["state"] == "completed")

    before = completed()
    server.run(budget={"trials": 4})
    assert completed() >= before + 4


def test_idle_streams_share_one_poll_and_all_see_what_follows(server, monkeypatch):
    key = server.submit(params={"sleep": 0.05}, budget={"trials": 1000})
    server.post(f"/experiments/{key}/pause")
    until(lambda: not server.experiment(key)["progress"]["trials"].get("running"))
    feed, calls = EventFeed(Database(server.home / "sweepd.db")), Counter()
    monkeypatch.setattr(event_feed, "POLL_SECONDS", 0.01)
    for name in ("_read", "_versions"):
        real = getattr(feed, name)
        setattr(feed, name, lambda *a, name=name, real=real: calls.update([name]) or real(*a))

    async def follow():
        return [event.data async for _, event in feed.follow(key, 0)]

    async def scene():
        streams = asyncio.gather(*(follow() for _ in range(400)))
        while calls["_versions"] < 20:
            await asyncio.sleep(0.01)
        assert calls["_read"] < 20
        server.post(f"/experiments/{key}/cancel")
        return await streams

    first, *others = asyncio.run(scene())
    assert {"state": "cancelled"}.items() <= [d for d in first if "number" not in d][-1].items()
    assert all(seen == first for seen in others)


def test_a_stream_ends_with_its_token(server):
    token = server.post("/tokens", {})
    key = server.submit(params={"sleep": 0.1}, budget={"trials": 5000})
    headers = {"Authorization": f"Bearer {token['token']}"}
    with server.http.stream("GET", f"/experiments/{key}/events", headers=headers) as stream:
        assert stream.status_code == 200
        server.http.delete(f"/tokens/{token['name']}")
        stream.read()
    assert server.experiment(key)["state"] not in ENDED
    server.post(f"/experiments/{key}/cancel")
