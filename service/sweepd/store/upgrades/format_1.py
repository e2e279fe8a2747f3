"""The files of experiments of format 1: their splits, outputs by row id, and results' files."""

import hashlib
import json
import logging
from contextlib import suppress

import numpy as np

from sweepd.config.home import Home, write_whole
from sweepd.data.splits.splits import Splits, splits_of
from sweepd.data.store import DatasetStore
from sweepd.records import ExperimentRecord, Result, RowCounts
from sweepd.store import experiments, results
from sweepd.store.database import Database
from sweepd.store.files import MODEL, OUTPUTS, ExperimentFiles
from sweepd.store.tables import experiments as table
from sweepd.store.upgrades import format_1_splits

log = logging.getLogger(__name__)


def upgrade_files(home: Home, database: Database, datasets: DatasetStore) -> None:
    """Safe to interrupt. One that cannot be upgraded is tried again at the next start."""
    marked = table.c.resolved["format_1_files"].as_string().is_not(None)
    with database.read() as connection:
        keys = connection.scalars(table.select().with_only_columns(table.c.id).where(marked)).all()
    for key in keys:
        with database.read() as connection:
            experiment = experiments.get(connection, key)
            result = results.get(connection, key, 1)
        files = ExperimentFiles(home, key)
        try:
            _upgrade(experiment, result, files, datasets)
        except Exception as error:
            log.warning("the files of experiment %s could not be upgraded: %s", key, error)
            continue
        with database.write() as connection:
            # The record does not know the mark, so this removes it.
            experiments.update(connection, key, resolved=experiment.resolved)
        for path in files.folder.glob("*.predictions.npy"):
            path.unlink()


def _upgrade(
    experiment: ExperimentRecord,
    result: Result | None,
    files: ExperimentFiles,
    datasets: DatasetStore,
) -> None:
    if experiment.dataset:
        dataset = datasets.open(experiment.dataset)
        splits = splits_of(dataset, format_1_splits.division(dataset, experiment))
        _check_same_rows(experiment, splits)
        write_whole(files.splits, splits.to_bytes())
        experiment.resolved.sizes = RowCounts.of(splits.sizes)
        for number in files.trials_with("predictions.npy"):
            with suppress(ValueError, EOFError):  # damaged: whatever needs it will name it
                predicted = np.load(files.of_trial(number, "predictions.npy"), allow_pickle=False)
                write_whole(
                    files.of_trial(number, OUTPUTS), splits.outputs_of(predicted).to_bytes()
                )
    for kind in (MODEL, OUTPUTS) if result else ():
        assert result is not None
        with suppress(FileNotFoundError):
            content = files.of_trial(result.model_trial, kind).read_bytes()
            write_whole(files.of_result(result.number, kind), content)


def _check_same_rows(experiment: ExperimentRecord, splits: Splits) -> None:
    """The experiment's comparison key is a hash of the rows that it had."""
    resolved = experiment.resolved
    label_free = resolved.selection == "label-free"
    basis = [experiment.trainer, resolved.candidates[0].defaults] if label_free else None
    alike = [splits.comparison_key, basis, resolved.objectives[0].model_dump()]
    if hashlib.sha256(json.dumps(alike).encode()).hexdigest()[:32] != resolved.comparison:
        raise ValueError("its data set no longer gives the rows that it had")
