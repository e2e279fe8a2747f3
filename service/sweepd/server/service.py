"""The parts of one server, put together."""

from sweepd.config.settings import Settings
from sweepd.data.store import DatasetStore
from sweepd.experiments.lifecycle import Lifecycle
from sweepd.records import ExperimentRecord
from sweepd.results.progress import describe
from sweepd.server.access import Authenticator, owner_token
from sweepd.server.change_log import ChangeLog
from sweepd.server.dashboard import DashboardProxy
from sweepd.server.event_feed import EventFeed
from sweepd.server.labelling.labeller import Labeller
from sweepd.server.models import Models
from sweepd.server.sessions import Sessions
from sweepd.server.supervisor import Supervisor
from sweepd.store.database import Database
from sweepd.store.scripts import ScriptStore
from sweepd.store.upgrades.format_1 import upgrade_files
from sweepd.views import Experiment


class Service:
    def __init__(self, settings: Settings, supervisor: Supervisor) -> None:
        home = settings.paths
        self.settings, self.supervisor = settings, supervisor
        self.database = Database(settings.database)
        self.database.migrate()
        self.datasets = DatasetStore(home.datasets)
        self.datasets.clean()
        upgrade_files(home, self.database, self.datasets)
        self.token = owner_token(settings)
        self.authenticator = Authenticator(self.database, self.token)
        self.sessions = Sessions(home.sessions)
        self.events = EventFeed(self.database)
        self.dashboard = DashboardProxy(supervisor)
        self.changes = ChangeLog(self.database)
        self.scripts = ScriptStore(home.scripts, settings.allow_code)
        self.lifecycle = Lifecycle(home, self.database, self.datasets, self.scripts, supervisor)
        self.labeller = Labeller(home, self.database, self.datasets, self.lifecycle)
        self.models = Models(home, self.database, self.datasets, supervisor.ask)

    def describe(self, record: ExperimentRecord) -> Experiment:
        return describe(record, self.supervisor.trouble)
