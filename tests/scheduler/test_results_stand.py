"""Whatever users do, in whatever order, a result never changes and never vanishes."""

import tempfile
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from sweepd.errors import Conflict, Invalid
from sweepd.records import ENDED
from sweepd.results.overall import overall
from sweepd.scheduler.simulated import really
from sweepd.store.files import MODEL, OUTPUTS
from tests.support.simulation import Simulation

SPECS = [
    {"trainer": "noisy-probe", "confirm": {"top": 1, "seeds": 2}, "budget": {"trials": 6}},
    {"trainer": "probe", "params": {"epochs": 3}, "budget": {"seconds": 1}},
    {
        "trainer": "sa",
        "data": {"dataset": "two-gaussians"},
        "selection": "validation",
        "baselines": False,
        "budget": {"trials": 2},
    },
]
ANY = st.integers(0, 5)


class Users(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.sim = Simulation(self.folder.name, 2, really(seconds=0.2))
        self.keys, self.seen = [], {}

    @initialize(spec=st.sampled_from(SPECS))
    def complete_one(self, spec):
        self.keys.append(self.sim.run(**spec))

    @rule(spec=st.sampled_from(SPECS))
    def submit(self, spec):
        self.keys.append(self.sim.submit(**spec))

    @rule(which=ANY, action=st.sampled_from(["pause", "resume", "cancel", "fork", "delete"]))
    def steer(self, which, action):
        lifecycle = self.sim.lifecycle
        for key in self.keys[which % max(1, len(self.keys)) :][:1]:
            with suppress(Conflict):
                if action == "fork":
                    self.keys.append(lifecycle.fork(key, {}, "owner").id)
                elif action == "delete":
                    lifecycle.delete(key)
                    self.keys.remove(key)
                else:
                    getattr(lifecycle, action)(*(key, "owner")[: 1 + (action != "resume")])

    @rule(which=ANY, trials=st.integers(1, 4), then=st.sampled_from([0, 0.3]), cancel=st.booleans())
    def extend(self, which, trials, then, cancel):
        for key in self.keys[which % max(1, len(self.keys)) :][:1]:
            timed = self.sim.experiment(key).budget.seconds
            with suppress(Conflict, Invalid):
                self.sim.extend(key, **({"seconds": trials / 2} if timed else {"trials": trials}))
                self.sim.advance(then)
                if cancel:
                    self.sim.lifecycle.cancel(key, "owner")

    @rule(seconds=st.sampled_from([0.1, 0.5, 3]))
    def let_time_pass(self, seconds):
        self.sim.advance(seconds)

    @rule()
    def kill_the_scheduler(self):
        self.sim.restart()

    @invariant()
    def results_stand(self):
        for key in self.keys:
            experiment = self.sim.experiment(key)
            assert experiment.state != "failed" or experiment.ending.code == "no-result"
            assert experiment.results >= max((n for k, n in self.seen if k == key), default=0)
            assert experiment.results or experiment.state != "completed"
            for number in range(1, experiment.results + 1):
                found = self.result(key, number)
                assert self.seen.setdefault((key, number), found) == found
            if experiment.results:
                latest = self.sim.best(key)
                assert (latest.result, latest.score) == (experiment.results, experiment.score)
                with self.sim.database.read() as connection:
                    ranked = overall(connection, None, None, key).ranking
                assert key in [entry.experiment for entry in ranked]

    def result(self, key, number):
        paths = (self.sim.files(key).of_result(number, kind) for kind in (MODEL, OUTPUTS))
        contents = [path.read_bytes() for path in paths if path.exists()]
        assert contents
        return self.sim.best(key, number).model_dump(exclude={"final"}), contents

    def teardown(self):
        for key in self.keys:
            with suppress(Conflict):
                self.sim.lifecycle.resume(key)
        self.sim.until(lambda: all(self.sim.experiment(key).state in ENDED for key in self.keys))
        self.sim.advance(2)
        self.results_stand()
        assert not any(
            {"queued", "running"} & self.sim.experiment(k).counts.keys() for k in self.keys
        )
        assert {path.name for path in self.sim.home.experiments.glob("*")} <= set(self.keys)
        self.sim.database.close()
        self.folder.cleanup()


Users.TestCase.settings = settings(max_examples=12, stateful_step_count=15)
TestUsers = Users.TestCase


def test_cancelling_an_extension_leaves_the_result_and_it_can_be_extended_again(local):
    key = local.run(trainer="mtuda-rls", data={"dataset": "two-gaussians"}, budget={"trials": 2})
    before = local.best(key)
    local.extend(key, trials=500)
    local.until(lambda: local.experiment(key).size > 6)
    assert local.best(key).test == before.test and not local.best(key).final
    local.lifecycle.cancel(key, "owner")
    size = local.wait(key).size
    assert before.test and local.best(key) == before
    local.extend(key, trials=2)
    assert (local.wait(key).state, local.experiment(key).size) == ("completed", size + 2)
    assert local.best(key).result == 2 and local.best(key, 1) == before
