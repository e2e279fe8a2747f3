from concurrent.futures import Executor, Future

from sweepd.scheduler.loop import Scheduler
from sweepd.scheduler.simulated import Immediately


class Held(Executor):
    """Holds back the first piece of work until it is released."""

    release = None

    def submit(self, work, *arguments):
        if self.release:
            return Immediately().submit(work, *arguments)
        future = Future()
        self.release = lambda: future.set_result(work(*arguments))
        return future


def test_a_slow_sampler_holds_up_only_its_own_experiment(cluster):
    s, held = cluster(), Held()
    s.scheduler = Scheduler(s.home, s.database, s.executor, Immediately(), print, sampling=held)
    slow = s.submit(trainer="probe", budget={"trials": 3})
    s.until(lambda: held.release)
    s.run(trainer="probe", budget={"trials": 3})
    assert s.trials(slow) == []
    held.release()
    assert s.wait(slow).state == "completed"
