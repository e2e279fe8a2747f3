"""What an experiment gives: trials, the best configuration, its model and its predictions."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import TypeAdapter

from sweepd import limits
from sweepd.client import analysis
from sweepd.client.connection import Received
from sweepd.client.experiments import Key, of
from sweepd.client.labels import Labels
from sweepd.client.uploads import Sent, as_json, packed, prediction_parts
from sweepd.data.parts import ReadOptions
from sweepd.errors import Invalid
from sweepd.records import TrialState
from sweepd.spec import parsing
from sweepd.views import (
    Best,
    Curve,
    Embedding,
    Export,
    Overall,
    Page,
    Predictions,
    TestPrediction,
    Trial,
)

if TYPE_CHECKING:
    import optuna
    import pandas as pd


class Results(Labels):
    def trials(
        self,
        experiment: Key,
        state: TrialState | None = None,
        order: Literal["number", "score"] = "number",
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Trial]:
        """`score` lists the search's completed trials, best first."""
        filters = {"state": state, "order": order}
        return self._pages(Trial, of(experiment, "trials"), limit, offset, filters)

    def trial(self, experiment: Key, number: int) -> Trial:
        return self._read(Trial, of(experiment, "trials", number))

    def log(self, experiment: Key, number: int) -> str:
        """What the trial printed, with its traceback if it failed."""
        return self._request("GET", of(experiment, "trials", number, "log")).text

    def curves(self, experiment: Key, trial: int | None = None) -> list[Curve]:
        """The metrics at each step, of one trial or all. Trainers that take one step have none."""
        if trial is None:
            count = sum(self.experiment(experiment).progress.trials.values())
            pages = [(limits.PAGE, offset) for offset in range(0, count, limits.PAGE)]
        else:
            pages = [(1, self.trial(experiment, trial).number)]
        path, curves = of(experiment, "curves"), []
        for limit, offset in pages:
            curves += self._read(Page[Curve], path, params={"limit": limit, "offset": offset}).items
        return curves

    def trials_frame(self, experiment: Key) -> "pd.DataFrame":
        """A row for each trial, with columns `params.NAME` and `metrics.NAME`."""
        return analysis.as_frame(self.trials(experiment))

    def optuna_study(self, experiment: Key, storage: Any = None) -> "optuna.Study":
        """A copy of the search's finished trials, for Optuna's plots. For its dashboard, give a
        `storage` such as `sqlite:///studies.db`."""
        found = self.export(experiment)
        return analysis.as_study(found.experiment, found.trials, self.curves(experiment), storage)

    def export(self, experiment: Key) -> Export:
        """The experiment with every trial."""
        return self._read(Export, of(experiment, "export"), params={"format": "json"})

    def export_csv(self, experiment: Key) -> str:
        return self._request("GET", of(experiment, "export")).text

    def export_xlsx(self, experiment: Key) -> bytes:
        return self._request("GET", of(experiment, "export"), params={"format": "xlsx"}).content

    def best(self, experiment: Key) -> Best:
        """The best configuration so far, beside the defaults."""
        return self._read(Best, of(experiment, "best"))

    def results(self, experiment: Key) -> list[Best]:
        """One from when it first completed, and one for each extension."""
        return self._pages(Best, of(experiment, "results"), None, 0, {})

    def best_overall(
        self, dataset: str | None = None, trainer: str | None = None, like: Key | None = None
    ) -> Overall:
        """The best of the completed experiments whose scores can be compared with `like`."""
        filters = {"dataset": dataset, "trainer": trainer, "like": getattr(like, "id", like)}
        return self._read(Overall, "/best", params=filters)

    def best_spec(self, experiment: Key) -> dict[str, Any]:
        """A spec that trains the best model again."""
        return self._request("GET", of(experiment, "best", "spec")).json()

    def download_model(
        self, experiment: Key, path: str | os.PathLike[str], progress: Received | None = None
    ) -> Path:
        """Save the file that `sweepd_trainers.Model.load` reads: whole, or not at all."""
        path = Path(path).expanduser()
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        try:
            with partial.open("wb") as file:
                file.writelines(self._download(of(experiment, "model"), progress))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return path

    def predictions(self, experiment: Key, probabilities: bool = False) -> list[TestPrediction]:
        """For the target or test rows, in the order and label names of the user's files."""
        content = self._predictions(experiment, "json", probabilities)
        return TypeAdapter(list[TestPrediction]).validate_json(content)

    def predictions_csv(self, experiment: Key, probabilities: bool = False) -> str:
        return self._predictions(experiment, "csv", probabilities).decode()

    def predictions_xlsx(self, experiment: Key, probabilities: bool = False) -> bytes:
        """A workbook, in which labels such as `+ve` need no apostrophe to stay text."""
        return self._predictions(experiment, "xlsx", probabilities)

    def _predictions(self, experiment: Key, format: str, probabilities: bool) -> bytes:
        params = {"format": format, "probabilities": probabilities}
        return self._request("GET", of(experiment, "predictions"), params=params).content

    def predict(
        self,
        experiment: Key,
        rows: Any,
        task: str | None = None,
        progress: Sent | None = None,
        probabilities: bool = False,
        **options: Any,
    ) -> Predictions:
        """Classify an array, a data frame, a list of rows, or files, folders or images.

        `options` are the fields of `ReadOptions`, for files.
        """
        path, read = of(experiment, "predict"), parsing.validate(ReadOptions, options)
        if (parts := prediction_parts(rows)) is None:
            if options:
                raise Invalid(f"{', '.join(options)}: a list of rows is not read with options")
            content = as_json({"rows": rows, "task": task, "probabilities": probabilities})
            return self._read(Predictions, path, "POST", content=content)
        with packed(parts, read, progress, task=task, probabilities=str(probabilities)) as form:
            return self._read(Predictions, path, "POST", **form)

    def embedding(self, experiment: Key) -> Embedding:
        """A t-SNE picture of test rows as the best model represents them."""
        return self._read(Embedding, of(experiment, "embedding"))
