"""Predicting with a downloaded model, with no server."""

import zipfile
from pathlib import Path

from sweepd.cli.options import Flags
from sweepd.config.settings import Settings
from sweepd.data.manifest import Manifest
from sweepd.data.parts import ReadOptions, Upload
from sweepd.data.prediction import read_rows
from sweepd.errors import Invalid
from sweepd.spec import parsing
from sweepd.views import Predictions
from sweepd.views.models import NO_PROBABILITIES
from sweepd_spaces.schema import Column
from sweepd_trainers import Context, Model


def predict_files(
    file: Path, paths: list[Path], task: str | None, flags: Flags, probabilities: bool
) -> Predictions:
    """The files are read as the server would read them."""
    options = parsing.validate(ReadOptions, flags)
    try:
        model = Model.load(file, Context(weights_folder=Settings().weights))
    except (zipfile.BadZipFile, KeyError):
        raise Invalid(f"{file} is not a model file; `sweepd model ID` downloads one") from None
    card = model.card
    if not card.classes:
        raise Invalid(f"{card.trainer} learned from no data set, so its model predicts nothing")
    plain = [Column(name=name) for name in card.columns or ()]
    table = card.encoders[0].table if card.encoders else plain
    by_role = {column.role: column.name for column in table}
    if probabilities and not card.calibrated:
        raise Invalid(NO_PROBABILITIES)
    learned_from = Manifest.model_construct(  # type: ignore[call-arg]
        kind="images" if len(card.input_shape) > 1 else "features",
        shape=card.input_shape,
        columns=list(card.columns) if card.columns else None,
        first_index=card.first_index,
        table=table,
        id_column=by_role.get("id") or by_role.get("group"),
        domain_column=card.domain_column,
    )
    uploads = [Upload(path, path.name or path.resolve(strict=True).name) for path in paths]
    rows, names, ids, domains = read_rows(uploads, learned_from, options)
    try:
        tasks = model.tasks_of(rows, task, domains)
        labels, chances = model.predict_with_proba(rows, tasks if task is None else task)
    except ValueError as error:
        raise Invalid(str(error)) from None
    found = Predictions(predictions=labels, names=names, ids=ids, tasks=tasks)
    if probabilities:
        found.classes, found.probabilities = model.classes_.tolist(), chances.tolist()
    return found
