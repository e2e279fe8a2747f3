"""Every test runs on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sweepd import limits
from sweepd.data.store import DatasetStore
from sweepd.errors import Conflict, NotFound
from sweepd.experiments.resolve import resolve
from sweepd.records import Cluster, ExperimentRecord, Result, TrialRecord, TrialResources
from sweepd.spec import Spec
from sweepd.store import browsing, events, experiments, results, tables, tokens, trials
from sweepd.store.events import EventRecord
from sweepd.views import Token

MOMENT = datetime(2020, 6, 1, 12, 30, 0, 123456, timezone(timedelta(hours=5.5)))
AWKWARD = "naïve '; DROP TABLE trials; -- %s :name 試験 🎉"


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    data = {"dataset": "two-gaussians", "source": "source", "target": "target"}
    spec = Spec.model_validate({"name": AWKWARD, "trainer": "mtuda-rls", "data": data})
    library = DatasetStore(tmp_path_factory.mktemp("library"))
    resolved, budget, _ = resolve(spec, library, Cluster(nodes=[TrialResources(2, 0, 8)]))
    return ExperimentRecord(
        id="a",
        name=AWKWARD,
        trainer=spec.trainer,
        dataset="two-gaussians",
        spec=spec,
        resolved=resolved,
        budget=budget,
        submitted_by="owner",
        created=MOMENT,
    )


@pytest.fixture
def connection(database, record):
    with database.write() as connection:
        experiments.insert(connection, record)
        yield connection


def test_experiments_are_found_by_tag_and_by_a_part_of_the_name(connection, record):
    spec = record.spec.model_copy(update={"tags": ["größe", 'a"b']})
    experiments.insert(
        connection, record.model_copy(update={"id": "b", "spec": spec, "name": "X_y"})
    )
    for wanted in ({"tags": ["größe"]}, {"tags": ['a"b', "größe"]}, {"name_holds": "x_Y"}):
        assert [found.id for found in experiments.find(connection, **wanted)] == ["b"]
    assert experiments.count(connection, tags=["b"]) == 0
    experiments.cap(connection, "owner", max_priority=0.5)
    assert experiments.get(connection, "b").priority == 0.5


def completed(number, cost, **fields):
    fields = {"params": {}, "metrics": {"mean": -cost}, **fields}
    return TrialRecord(number, "probe", seed=0, state="completed", cost=cost, **fields)


def numbers(found):
    return [trial.number for trial in found]


def test_the_migrations_make_the_declared_tables_and_can_run_again(database):
    database.migrate()
    with database.read() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(Conflict, match="newer sweepd"):
        database.migrate()


def test_an_experiment_comes_back_as_it_went_in(connection, record):
    found = experiments.get(connection, "a")
    assert found == record and found.created.tzinfo == UTC
    assert list(found.resolved.space) == list(record.resolved.space)
    for key in ("b", "a\0", ""):
        with pytest.raises(NotFound):
            experiments.get(connection, key)


def test_experiments_are_filtered_and_paged_newest_first(connection, record):
    for day, (key, state) in enumerate({"b": "running", "c": "completed"}.items(), 1):
        changes = {"id": key, "state": state, "created": MOMENT + timedelta(day)}
        experiments.insert(connection, record.model_copy(update=changes))
    assert [e.id for e in experiments.find(connection)] == ["c", "b", "a"]
    assert [e.id for e in experiments.find(connection, limit=1, offset=1)] == ["b"]
    assert experiments.count(connection, ("queued", "running"), trainer="mtuda-rls") == 2
    assert experiments.count(connection, dataset="Two-Gaussians") == 0
    assert list(experiments.revisions(connection, ("running",), ["a"])) == ["a", "b"]
    assert list(experiments.revisions(connection, ("running",), [])) == ["b"]


def test_an_update_from_an_old_revision_changes_nothing(connection):
    assert experiments.update(connection, "a", revision=1, state="paused", counts={"running": 1})
    assert not experiments.update(connection, "a", 0, state="running")
    assert experiments.get(connection, "a").state == "paused"
    assert experiments.untidy(connection) == ["a"]


def test_an_idempotency_key_makes_one_experiment(connection, record):
    experiments.insert(connection, record.model_copy(update={"id": "b", "idempotency_key": "k"}))
    with pytest.raises(Conflict):
        again = record.model_copy(update={"id": "c", "idempotency_key": "k"})
        experiments.insert(connection, again)


def test_a_trial_keeps_every_bit_and_type(connection):
    params = {"z": 0.1 + 0.2, "tiny": 5e-324, "whole": 3.0, "n": 3, "on": True, "text": "\0é"}
    trial = completed(0, 1 / 3, params=params, reason=AWKWARD, started=MOMENT)
    trial.seed = 2**32 + 5
    for _ in range(2):
        trials.save(connection, "a", [trial], {})
    (found,) = trials.page(connection, "a")
    assert repr(found.params) == repr(params)
    assert (found.cost, found.seed, found.reason) == (1 / 3, 2**32 + 5, AWKWARD)
    assert found.started == MOMENT


def test_a_log_grows_and_keeps_its_end(connection):
    for text in ("é" * (limits.LOG_CHARACTERS - 1), "", AWKWARD):
        trials.save(connection, "a", [completed(0, 0)], {0: text})
    log = trials.log(connection, "a", 0)
    assert len(log) == limits.LOG_CHARACTERS and log.endswith(f"é{AWKWARD}")


def test_trials_rank_by_cost_then_number(connection):
    saved = [completed(0, 0.5), completed(1, 0.2), completed(2, 0.2), completed(3, 0, confirms=1)]
    trials.save(connection, "a", [*saved, TrialRecord(4, "probe", {}, 0, state="running")], {})
    assert numbers(trials.leaders(connection, "a", None)) == [1, 2, 0]
    assert numbers(trials.confirmations(connection, "a")) == [3]
    assert numbers(browsing.record_setters(connection, "a", 10)) == [0, 1]
    assert trials.count_leaders(connection, "a") == 3
    assert trials.settle(connection, "a", "cancelled") == {"completed": 4, "cancelled": 1}


def test_trials_sort_by_a_parameter_with_the_missing_last(connection):
    given = [{"x": 10, "k": "b"}, {}, {"x": 9.5, "k": "a"}]
    trials.save(connection, "a", [completed(i, 0, params=p) for i, p in enumerate(given)], {})
    for order in (browsing.Order("params", "x"), browsing.Order("params", "k", numeric=False)):
        assert numbers(browsing.sorted_page(connection, "a", order, False, None, 9, 0)) == [2, 0, 1]
        assert numbers(browsing.sorted_page(connection, "a", order, True, None, 9, 0)) == [0, 2, 1]


def test_events_resume_and_a_repeated_step_counts_once(connection):
    steps = [
        EventRecord("step", {"metrics": {"step": n, "v": v}}, 0) for v, n in enumerate([1, 2, 2, 3])
    ]
    events.append(connection, "a", steps)
    ids = list(events.after(connection, "a", 0, 10))
    assert list(events.after(connection, "a", ids[1], 10).values()) == steps[2:]
    assert events.after(connection, "a", 2**61, 10) == {}
    assert [step["v"] for step in events.curves(connection, "a", range(2**31))[0]] == [0, 2, 3]


def test_only_a_latest_result_counts_as_labelled(connection):
    same = {"ranked": (0, 1), "trial": 0, "model_trial": 0, "score": 0, "created": MOMENT}
    for number, labels in enumerate((0, 20, 0), 1):
        results.insert(connection, "a", result := Result(number=number, labels=labels, **same))
        experiments.update(connection, "a", results=number)
        assert results.labelled(connection) == ({"a": result} if labels else {})


def test_deleting_an_experiment_takes_its_rows(connection):
    trials.save(connection, "a", [completed(0, 0)], {})
    events.append(connection, "a", [events.state_change("running", None)])
    experiments.delete(connection, "a")
    assert not trials.page(connection, "a") and not events.after(connection, "a", 0, 10)


def test_a_revoked_token_is_listed_but_not_in_force(connection):
    token = Token(name="ci", access="read", created=MOMENT)
    tokens.insert(connection, token, "digest")
    assert tokens.in_force(connection, "digest") == token
    tokens.revoke(connection, "ci")
    assert tokens.in_force(connection, "digest") is None and tokens.every(connection)[0].revoked


def test_a_reader_sees_one_moment_and_a_failed_write_leaves_nothing(database, record):
    with database.read() as reader:
        assert experiments.count(reader) == 0
        with database.write() as writer:
            experiments.insert(writer, record)
        assert experiments.count(reader) == 0
    with pytest.raises(ZeroDivisionError), database.write() as writer:
        experiments.delete(writer, "a")
        raise ZeroDivisionError
    with database.read() as reader:
        assert experiments.count(reader) == 1


def test_writers_at_once_lose_no_update(database, record):
    def bump(_):
        with database.write() as connection:
            revision = experiments.get(connection, "a", lock=True).revision
            experiments.update(connection, "a", revision=revision + 1)

    with database.write() as connection:
        experiments.insert(connection, record)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(bump, range(40)))
    with database.read() as connection:
        assert experiments.get(connection, "a").revision == 40
