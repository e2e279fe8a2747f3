"""What the API returns and the client reads."""

from sweepd.views.base import Error, Page, Problem, View
from sweepd.views.checkup import Checkup, NodeCheckup, TrialCheckup
from sweepd.views.experiments import (
    ORACLE_WARNING,
    Curve,
    DryRun,
    Experiment,
    Export,
    Progress,
    Resolution,
    SearchedTrainer,
    Trial,
)
from sweepd.views.models import Embedding, Predictions, Rows, TestPrediction
from sweepd.views.results import Best, Confirmation, Contender, Overall, Ranked
from sweepd.views.server import (
    TOKEN_NAME,
    UNCAPPED,
    Access,
    Caps,
    Change,
    Health,
    NewToken,
    SignInKey,
    Status,
    Token,
    TokenRequest,
)
from sweepd.views.trainers import TrainerInfo, plain

__all__ = [
    "ORACLE_WARNING",
    "TOKEN_NAME",
    "UNCAPPED",
    "Access",
    "Best",
    "Caps",
    "Change",
    "Checkup",
    "Confirmation",
    "Contender",
    "Curve",
    "DryRun",
    "Embedding",
    "Error",
    "Experiment",
    "Export",
    "Health",
    "NewToken",
    "NodeCheckup",
    "Overall",
    "Page",
    "Predictions",
    "Problem",
    "Progress",
    "Ranked",
    "Resolution",
    "Rows",
    "SearchedTrainer",
    "SignInKey",
    "Status",
    "TestPrediction",
    "Token",
    "TokenRequest",
    "TrainerInfo",
    "Trial",
    "TrialCheckup",
    "View",
    "plain",
]
