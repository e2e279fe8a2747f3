"""Labels in a file of their own, such as `y_train.npy` beside `X_train.npy`."""

import csv
import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from sweepd.data import limits
from sweepd.data.blocks import LabelFile, Reading, listed, parsing
from sweepd.data.parts import Upload
from sweepd.data.readers import variables
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key

_LABELS = {"y", "label", "labels", "gnd", "targets", "classes"}
_SAMPLES = {"x", "data", "feature", "features", "feats", "fts", "images", "inputs", "values"}
_HEADERS = {*_LABELS, "class", "target"}
_TEXT = (".csv", ".tsv", ".txt", ".dat", ".data")


def set_apart(uploads: Sequence[Upload], reading: Reading) -> list[Upload]:
    """The files of samples. Those of labels go to `reading.label_files`."""
    if len(uploads) < 2:
        return list(uploads)
    found = [_read(upload, reading) for upload in uploads]
    samples = [upload for upload, labels in zip(uploads, found, strict=True) if labels is None]
    for upload, labels in zip(uploads, found, strict=True):
        if labels is not None:
            partner = _partner(upload, samples)
            if (other := reading.label_files.setdefault(partner.path, labels)) is not labels:
                raise Invalid(f"{other.file} and {labels.file} both label {partner.filename}")
            reading.notes.append(f"{labels.file} has the labels of {partner.filename}.")
    return samples


def _words(upload: Upload) -> set[str]:
    stem = re.sub(r"^([XYxy])([st]|train|test|val)$", r"\1_\2", PurePath(upload.filename).stem)
    return set(re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1_\2", stem).lower()))


def _partner(labels: Upload, samples: Sequence[Upload]) -> Upload:
    """The one file of the same domain and split, or failing that of the same folder and name."""
    found = [s for s in samples if (s.domain, s.split) == (labels.domain, labels.split)]
    if len(found) > 1:
        folder = PurePath(labels.filename).parent
        found = [s for s in found if PurePath(s.filename).parent == folder] or found
    if len(found) > 1:
        found = [s for s in found if _words(s) - _SAMPLES == _words(labels) - _LABELS] or found
    if len(found) != 1:
        which = f"could belong to {listed(s.filename for s in found)}" if found else "have no rows"
        raise Invalid(
            f"{labels.filename} holds only labels, which {which}; give it the same domain and "
            "split as the one file of its samples"
        )
    return found[0]


def _read(upload: Upload, reading: Reading) -> LabelFile | None:
    file, suffix = upload.filename, PurePath(upload.filename).suffix.lower()
    named = bool(_words(upload) & _LABELS)
    if suffix == ".npy" or (named and suffix in variables.FORMATS):
        with variables.source_of(upload) as source:
            shapes = source.shapes(upload)
            if [len(shape) <= 1 + named for shape in shapes.values()] != [True]:
                return None
            [(name, shape)] = shapes.items()
            reading.allowance.spend(file, shape)
            values = source.load(upload, [name])[name]
        if not isinstance(values, np.ndarray):
            return None
        values = np.atleast_1d(values.squeeze())
        one_hot = values.ndim == 2 and values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all()
        return LabelFile(file, values) if values.size == len(values) or one_hot else None
    if suffix in _TEXT and named:
        limits.check(file, upload.path.stat().st_size, limits.MAX_TEXT_BYTES, "bytes")
        return _text(upload, reading)
    return None


def _text(upload: Upload, reading: Reading) -> LabelFile | None:
    """One column, or an id and a label under their names. Anything wider is a table of samples."""
    rows: list[list[str]] = []
    options = reading.options
    with (
        parsing(upload.path, upload.filename, "a list of labels"),
        upload.path.open(encoding=options.encoding, newline="") as stream,
    ):
        first = stream.readline(2**16)
        stream.seek(0)
        delimiter = options.delimiter or max(",;\t", key=first.count)
        for row in csv.reader(stream, delimiter=delimiter):
            if (
                len(row) > 2
                or len(rows) > limits.MAX_ROWS
                or re.search(r"\d\s+[-\d]", "".join(row))
            ):
                return None
            rows.append([cell.removeprefix("\ufeff").strip() for cell in row] or [""])
    while rows and not any(rows[-1]):
        rows.pop()
    if len(rows) < 2:
        return None
    values = [row[-1] for row in rows]
    is_name = column_key(values[0]) in {*_HEADERS, column_key(options.label or "y")}
    # A name over numbers, or any word that never comes again above words that do.
    lone = values.count(values[0]) == 1 and not re.fullmatch(r"[\d.+-]*", values[0])
    headed = is_name or lone or (len(rows[0]) == 2 and not rows[0][0])
    if len(rows[0]) == 1:
        return LabelFile(upload.filename, np.array(values[headed:]))
    if not headed or len({row[0] for row in rows}) < len(rows):
        return None
    key = (rows[0][0], [row[0] for row in rows[1:]]) if rows[0][0] else None
    return LabelFile(upload.filename, np.array(values[1:]), key)
