"""The parts of one server, put together."""

from sweepd.access import Gate, owner_token
from sweepd.datasets.library import Library
from sweepd.lifecycle import Lifecycle
from sweepd.records import ExperimentRecord
from sweepd.results.models import Models
from sweepd.results.progress import describe
from sweepd.settings import Settings
from sweepd.store.database import Database
from sweepd.supervisor import Supervisor
from sweepd.views import Experiment


class Service:
    def __init__(self, settings: Settings, supervisor: Supervisor) -> None:
        home = settings.paths
        self.settings, self.supervisor = settings, supervisor
        self.database = Database(settings.database)
        self.database.migrate()
        self.library = Library(home.datasets)
        self.library.clean()
        self.token = owner_token(settings)
        self.gate = Gate(self.database, self.token)
        self.lifecycle = Lifecycle(home, self.database, self.library, supervisor)
        self.models = Models(home, self.database, self.library, supervisor.ask)

    def describe(self, record: ExperimentRecord) -> Experiment:
        return describe(record, self.supervisor.trouble)
