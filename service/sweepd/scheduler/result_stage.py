"""What follows a search: a worker makes the experiment's result, which is then stored."""

import logging
from concurrent import futures

from sweepd.records import Ending, ExperimentRecord, Result
from sweepd.results.ranking import Ranking
from sweepd.scheduler import jobs
from sweepd.scheduler.pending_writes import PendingWrites
from sweepd.scheduler.services import RunnerServices
from sweepd.store.files import MODEL, OUTPUTS, ExperimentFiles
from sweepd.worker.messages import Report, ResultJob, SharedProblem

log = logging.getLogger(__name__)


class ResultStage:
    """For one revision of an experiment: a user's change calls for another."""

    def __init__(
        self,
        record: ExperimentRecord,
        services: RunnerServices,
        pending: PendingWrites,
        background: futures.Executor,
    ) -> None:
        self._record, self._services = record, services
        self._pending, self._background = pending, background
        self._files = ExperimentFiles(services.home, record.id)
        self._prepared: futures.Future[ResultJob | Report] | None = None
        self.result: Result | None = None

    @property
    def job(self) -> ResultJob | None:
        """Once it is ready for a worker."""
        prepared = self._prepared
        ready = (
            prepared.result() if prepared and prepared.done() and not prepared.exception() else None
        )
        return ready if isinstance(ready, ResultJob) else None

    def prepare(self, ranking: Ranking, size: int, problem: SharedProblem | None) -> Report | None:
        """Call it until there is a `job`, or a report that needs no worker."""
        stores = self._files, self._services.datasets, self._services.database
        self._prepared = self._prepared or self._background.submit(
            jobs.result_job, self._record, ranking, size, problem, *stores
        )
        ready = self._prepared.result() if self._prepared.done() else None
        return ready if isinstance(ready, Report) else None

    def take(self, report: Report) -> Ending | None:
        """The experiment's ending, if the report has no result."""
        if (result := report.result) is None:
            log.error("experiment %s has no result: %s", self._record.id, report.log)
            return Ending(code="error", reason=f"its result could not be made: {report.reason}")
        self._pending.put(self._files.of_result(result.number, MODEL), report.model)
        self._pending.put(self._files.of_result(result.number, OUTPUTS), report.outputs)
        self.result = result
        return None
