"""Homes of format 1 open whole, on SQLite and on PostgreSQL, and their experiments go on."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
import sqlalchemy as sa

from sweepd.store.database import Database
from sweepd.store.files import MODEL, OUTPUTS
from sweepd_trainers import Model
from tests.fixtures.make_home import ROWS
from tests.support.simulation import Simulation

FIXTURE = Path(__file__).parents[1] / "fixtures" / "home-format-1-mixed"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())
KEYS = {expected["name"]: key for key, expected in EXPECTED.items()}


@pytest.fixture
def opened(location, tmp_path):
    home = shutil.copytree(FIXTURE, tmp_path / "home")
    database = stored = Database(home / "sweepd.db")
    if not isinstance(location, Path):
        (database := Database(location)).migrate("1")
        with stored.read() as source, database.write() as target:
            for name in ("experiments", "trials", "events"):
                old, new = (
                    sa.Table(name, sa.MetaData(), autoload_with=c) for c in (source, target)
                )
                target.execute(new.insert(), source.execute(old.select()).mappings().all())
            target.exec_driver_sql("SELECT setval('events_id_seq', max(id)) FROM events")
    yield Simulation(home, database=database)
    database.close()


def answers(sim, key):
    experiment, best, files = sim.experiment(key), sim.best(key), sim.files(key)
    shown = {"accuracy", "per_task", "over_seeds"}
    fields = ("number", "state", "params", "metrics", "confirms")
    found = experiment.model_dump(include={"name", "state", "reason", "score"}) | {
        "best": best.model_dump(include={"trial", "model_trial", "params", "selection", "score"}),
        "tests": [
            t and t.model_dump(mode="json", include=shown) for t in (best.test, best.defaults.test)
        ],
        "trials": [{name: getattr(trial, name) for name in fields} for trial in sim.trials(key)],
    }
    if experiment.dataset:
        model, outputs = (
            files.of_result(1, kind) if best.result else files.of_trial(best.model_trial, kind)
            for kind in (MODEL, OUTPUTS)
        )
        splits, text = files.read_splits(sim.datasets, experiment.dataset), io.StringIO()
        header, rows = splits.prediction_table(files.read_outputs(outputs))
        csv.writer(text).writerows([header, *rows])
        found["predictions"] = text.getvalue()
        found["model"] = Model.load(model).predict(ROWS, experiment.resolved.tasks[0])
    return found


def test_every_experiment_answers_as_it_did_and_goes_on(opened, capsys):
    opened.advance(1)
    assert {key: answers(opened, key) for key in EXPECTED} == EXPECTED
    assert not list(opened.home.experiments.glob("*/*.npy"))

    for name in ("paused-label-free", "paused-checkpoint"):
        opened.lifecycle.resume(key := KEYS[name])
        ended = opened.wait(key)
        assert ended.counts == {"completed": ended.spec.budget.trials}, ended.reason
        assert opened.best(key).test.accuracy > 0.8 and opened.best(key).baselines
    assert "resumed after step 33" in capsys.readouterr().out

    for name in ("pairs", "confirmed", "source-validation", "target"):
        before = opened.best(key := KEYS[name])
        opened.extend(key, trials=1)
        assert opened.wait(key).results == 2, opened.experiment(key).reason
        assert opened.best(key, 1) == before and opened.best(key).score >= before.score
