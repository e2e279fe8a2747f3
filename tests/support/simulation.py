"""Whole experiments in this process: the real scheduler and database, with no Ray and no clock."""

from functools import partial
from pathlib import Path

from sweepd.config.home import Home
from sweepd.data.store import DatasetStore
from sweepd.experiments.lifecycle import Lifecycle
from sweepd.records import ENDED, TrialResources
from sweepd.results import best
from sweepd.scheduler.loop import Scheduler
from sweepd.scheduler.simulated import Immediately, SimulatedExecutor
from sweepd.spec import Extension, Spec
from sweepd.spec.parsing import validate
from sweepd.store import experiments, results, trials
from sweepd.store.database import Database
from sweepd.store.files import ExperimentFiles
from sweepd.store.scripts import ScriptStore
from sweepd.store.upgrades.format_1 import upgrade_files


class Simulation:
    """By default jobs really train, one step at a time, on one simulated core. A `script` from
    `sweepd.scheduler.simulated` says otherwise. `datasets` stores data sets."""

    def __init__(self, home, cpus=1, script=None, nodes=None, database=None):
        self.home = Home(Path(home))
        self.home.create()
        self.database = database or Database(self.home.database)
        self.database.migrate()
        self.datasets = DatasetStore(self.home.datasets)
        upgrade_files(self.home, self.database, self.datasets)
        self.scripts = ScriptStore(self.home.scripts, allowed=True)
        self.lifecycle = Lifecycle(self.home, self.database, self.datasets, self.scripts, self)
        self.new_executor = partial(
            SimulatedExecutor, nodes or [TrialResources(cpus, 0, 16)], script
        )
        self.restart()

    def restart(self):
        """As if the scheduler had been killed."""
        self.executor, self.told = self.new_executor(), []
        self.scheduler = Scheduler(
            self.home,
            self.database,
            self.executor,
            Immediately(),
            self.told.append,
            self.scripts.allowed,
        )
        self.nudge()

    def nudge(self):
        self.scheduler.nudge()

    def wait_for_cluster(self):
        return self.executor.cluster

    def advance(self, seconds):
        end = self.executor.now() + seconds
        while self.executor.now() < end:
            self.scheduler.step()

    def until(self, condition, seconds=10_000):
        end = self.executor.now() + seconds
        while not condition():
            assert self.executor.now() < end, "gave up waiting"
            self.scheduler.step()

    def submit(self, user="owner", max_share=None, **spec):
        return self.lifecycle.submit(validate(Spec, spec), user, max_share=max_share)[0].id

    def extend(self, key, **more):
        return self.lifecycle.extend(key, Extension(**more))

    def wait(self, key):
        self.until(lambda: not self.executor.running and self.experiment(key).state in ENDED)
        return self.experiment(key)

    def run(self, **spec):
        """The id of an experiment that has completed."""
        ended = self.wait(self.submit(**spec))
        assert ended.state == "completed", ended.reason
        return ended.id

    def experiment(self, key):
        with self.database.read() as connection:
            return experiments.get(connection, key)

    def trials(self, key):
        with self.database.read() as connection:
            return trials.page(connection, key)

    def best(self, key, result=None):
        with self.database.read() as connection:
            chosen = result and results.get(connection, key, result)
            return best.best(connection, experiments.get(connection, key), chosen)

    def files(self, key):
        return ExperimentFiles(self.home, key)
