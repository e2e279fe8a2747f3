"""Budgets, and what users do to an experiment."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.server import until
from tests.support.watching import diary


def settled(server, key):
    until(lambda: not server.experiment(key)["progress"]["trials"].get("running"))
    return server.experiment(key)


def test_an_extension_adds_exactly_that_many_informed_trials(server):
    key = server.run(space={"x": {"low": -10, "high": 10}}, budget={"trials": 30})
    before = server.trials(key)
    assert server.post(f"/experiments/{key}/extend", {"trials": 5})["state"] == "queued"
    assert server.wait(key)["state"] == "completed"
    after = server.trials(key)
    assert after[:30] == before and len(after) == 35
    assert all(trial["guided"] for trial in after[30:])


def test_a_fork_uses_the_history_that_still_applies(server):
    parent = server.run(space={"x": {"choices": [0, 0.2, 0.4, 0.6]}})
    fork = server.post(
        f"/experiments/{parent}/fork", {"space": {"x": {"choices": [0, 0.4, 0.6, 0.7]}}}
    )
    assert fork["warm_start_trials"] == 3
    assert "used up" in server.wait(fork["id"])["reason"]
    assert [t["params"]["x"] for t in server.trials(fork["id"])] == [0, 0.6, 0.7]


def test_a_paused_long_trial_goes_on_from_its_last_step(server, tmp_path):
    params = {"epochs": 12, "sleep": 0.25, "diary": str(tmp_path / "diary")}
    key = server.submit(params=params, budget={"trials": 1})
    until(lambda: diary(tmp_path / "diary"))
    server.post(f"/experiments/{key}/pause")
    assert settled(server, key)["progress"]["trials"] == {"queued": 1}
    server.post(f"/experiments/{key}/resume")
    assert server.wait(key)["state"] == "completed"
    assert [entry["step"] for entry in diary(tmp_path / "diary")] == list(range(1, 13))


def test_reaching_the_target_ends_the_search(server):
    key = server.run(budget={"trials": 500, "target": 0.99})
    assert "reached the target" in server.experiment(key)["reason"]
    assert server.best(key)["score"] >= 0.99 and server.done(key) < 100


def test_a_trial_that_never_returns_is_killed_and_its_slot_reused(server):
    key = server.run(
        search={"first": [{"fault": "hang"}], "parallel": 1},
        budget={"trials": 4, "trial_seconds": 1},
    )
    trials = server.trials(key)
    assert [t["state"] for t in trials] == ["completed", "failed", "completed", "completed"]
    assert "time limit" in trials[1]["reason"]


def test_a_broken_experiment_ends_with_the_real_cause(server):
    ended = server.wait(server.submit(params={"fault": "raise"}, budget={"trials": 500}))
    assert ended["state"] == "failed" and "RuntimeError: the probe broke" in ended["reason"]
    assert ended["progress"]["done"] < 10
    log = server.http.get(f"/experiments/{ended['id']}/trials/0/log").text
    assert "probing step 1" in log and "Traceback" in log


def test_a_trial_that_runs_out_of_memory_or_kills_its_worker_fails_alone(server):
    key = server.run(
        search={"first": [{"fault": "memory"}, {"fault": "die"}]}, budget={"trials": 8}
    )
    failed = {t["number"]: t["reason"] for t in server.trials(key) if t["state"] != "completed"}
    assert failed.keys() == {1, 2}
    assert "out of memory" in failed[1] and "worker died" in failed[2]


def test_only_the_best_models_stay_on_disk(server):
    key = server.run(budget={"trials": 50})
    kept = {int(p.name.split(".")[0]) for p in (server.home / "experiments" / key).glob("*.zip")}
    assert kept == {t["number"] for t in server.trials(key, order="score", limit=3)}


def test_deleting_removes_rows_and_files_but_not_a_running_experiment(server):
    key = server.submit(params={"sleep": 0.05}, budget={"trials": 500})
    until(lambda: server.done(key))
    assert server.http.delete(f"/experiments/{key}").status_code == 409
    server.post(f"/experiments/{key}/cancel")
    assert server.http.delete(f"/experiments/{key}").status_code == 204
    assert server.http.get(f"/experiments/{key}").status_code == 404
    server.run(budget={"trials": 3})
    until(lambda: not (server.home / "experiments" / key).exists())


def test_a_repeated_idempotency_key_makes_one_experiment(server):
    def post(name):
        spec = {"trainer": "probe", "name": name, "budget": {"trials": 1}}
        return server.http.post("/experiments", json=spec, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(post, ["same"] * 6))
    assert sorted(reply.status_code for reply in replies) == [200] * 5 + [201]
    assert len({reply.json()["id"] for reply in replies}) == 1
    assert post("other").status_code == 409


def test_polling_clients_cause_no_error_and_lose_no_row(server):
    key = server.submit(budget={"trials": 80})

    def poll(_):
        for _ in range(2000):
            page = server.get(f"/experiments/{key}/trials")
            assert [t["number"] for t in page["items"]] == list(range(page["total"]))
            if page["total"] == 80:
                return True
            time.sleep(0.1)
        return False

    with ThreadPoolExecutor(20) as pool:
        assert all(pool.map(poll, range(20)))
    assert server.wait(key)["progress"]["trials"] == {"completed": 80}
