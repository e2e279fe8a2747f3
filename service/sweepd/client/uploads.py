"""Turning files, folders, arrays and data frames into one streamed upload."""

import json
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sweepd.data.parts import BARE_FIELD, ReadOptions, Upload, parse_part
from sweepd.errors import Invalid
from sweepd_spaces.schema import unique_names

Sent = Callable[[int, int], object]
"""Called with the bytes sent so far, and their total."""
CHUNK_BYTES = 2**20


class UploadPart(NamedTuple):
    field: str
    data: Any


def as_json(document: Any) -> bytes:
    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise Invalid(f"a value of type {type(value).__name__} is not plain data")

    return json.dumps(document, default=plain).encode()


def dataset_parts(given: Iterable[Any]) -> list[UploadPart]:
    parts = []
    for part in given:
        if isinstance(part, Mapping):
            parts += [UploadPart(str(field), data) for field, data in part.items()]
        elif isinstance(part, str | Upload):
            upload = parse_part(part) if isinstance(part, str) else part
            parts.append(UploadPart(upload.field, upload.path))
        else:
            parts.append(UploadPart(BARE_FIELD, part))
    if not parts:
        raise Invalid("no data was given; a data set is one or more files, folders or arrays")
    return parts


def prediction_parts(rows: Any) -> list[UploadPart] | None:
    """None for a list of rows, which goes as JSON."""
    if not isinstance(rows, list | tuple):
        one_image = getattr(rows, "shape", ())[2:] == (3,)
        return [UploadPart(BARE_FIELD, rows[None] if one_image else rows)]
    if rows and all(_is_path(row) or _is_picture(row) for row in rows):
        return [UploadPart(BARE_FIELD, row) for row in rows]
    return None


@contextmanager
def packed(
    parts: list[UploadPart], options: ReadOptions, progress: Sent | None, **fields: str | None
) -> Iterator[dict[str, Any]]:
    """The arguments of a multipart request."""
    with tempfile.TemporaryDirectory(prefix="sweepd-upload-") as scratch:
        saved = [_saved(part, Path(scratch, str(i)), options) for i, part in enumerate(parts)]
        tally = _Tally(sum(path.stat().st_size for path, _ in saved), progress)
        data = options.model_dump(mode="json", exclude_defaults=True) | fields
        if not any(_is_path(part.data) for part in parts) and saved[0][1].endswith(".npz"):
            data.setdefault("samples", "rows")
        yield {
            "data": {name: value for name, value in data.items() if value is not None},
            "files": [
                (part.field, (filename, _File(path, tally)))
                for part, (path, filename) in zip(parts, saved, strict=True)
            ],
        }


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _is_picture(data: Any) -> bool:
    return hasattr(data, "getexif")


def _saved(part: UploadPart, file: Path, options: ReadOptions) -> tuple[Path, str]:
    """A file with the part's data, which is `file` unless it was one, and its name."""
    stem = "data" if part.field == BARE_FIELD else part.field.replace(":", "-")
    if _is_path(part.data):
        path = Path(part.data).expanduser()
        if not path.exists():
            raise Invalid(f"there is no file or folder {str(part.data)!r}")
        members = _in_folder(path, file) if path.is_dir() else _with_listed_images(path, options)
        if members is None:
            return path, _text(path.name)
        _zip(members, file)
        return file, _text(f"{path.resolve().name}.zip")
    if _is_picture(part.data):
        from PIL import ImageOps

        ImageOps.exif_transpose(part.data).save(file, "TIFF")
        return file, f"{file.name}.tiff"
    pair = isinstance(part.data, tuple) and len(part.data) == 2
    rows, labels = part.data if pair else (part.data, None)
    try:
        if hasattr(rows, "to_parquet"):
            _save_frame(rows, labels, file, options.label or "label")
            return file, f"{stem}.parquet"
        _save_arrays(rows, labels, file)
    except (ValueError, TypeError) as error:
        raise Invalid(f"{stem} cannot be sent: {error}") from error
    return file, f"{stem}.npz"


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()


def _in_folder(folder: Path, file: Path) -> dict[tuple[str, ...], Path]:
    from sweepd.data.blocks import Reading
    from sweepd.data.readers.archives import members

    return members(Upload(folder, folder.name), Reading(ReadOptions(), file.parent))


def _with_listed_images(path: Path, options: ReadOptions) -> dict[tuple[str, ...], Path] | None:
    """None unless the file is a list of images, whose paths start at its folder or one above."""
    from sweepd.data.readers import image_lists, images

    is_list = image_lists.is_only_a_list(path, path.name, options)
    if not (found := is_list and image_lists.parse(path, (path.name,), options)):
        return None
    members: dict[tuple[str, ...], Path] = {(path.name,): path}
    for entry in found.entries:
        given = Path(entry.path.replace("\\", "/"))
        places = (root / given for root in (path.parent, path.absolute().parent.parent, Path()))
        image = next((p for p in places if images.is_image(p.name) and p.is_file()), None)
        if image is None:
            raise Invalid(f"{path.name} lists {entry.path[:200]!r}, and there is no such image")
        members[tuple(part for part in given.parts if part not in (given.anchor, ".."))] = image
    return members


def _zip(members: Mapping[tuple[str, ...], Path], file: Path) -> None:
    """Not compressed: images are already, and it would take longer than sending them."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_STORED, strict_timestamps=False) as archive:
        for name, path in members.items():
            archive.write(path, _text("/".join(name)))


def _save_frame(frame: Any, labels: Any, file: Path, label: str) -> None:
    # An index with a name holds ids; one without is only the frame's own count.
    named = frame.index.nlevels == 1 and frame.index.name not in (None, *frame.columns)
    frame = frame.set_axis(unique_names(map(str, frame.columns)), axis=1)
    frame = frame if named else frame.reset_index(drop=True)
    if labels is not None:
        # By position, as scikit-learn pairs them, and never by a series' index.
        frame = frame.assign(**{label: getattr(labels, "array", labels)})
    # Parquet has one type a column, and pandas lets numbers and words mix.
    mixed = [name for name, kind in frame.dtypes.items() if kind == "object"]
    scalars = [name for name in mixed if not frame[name].map(_is_sequence).any()]
    frame.astype(dict.fromkeys(scalars, "string")).to_parquet(file, index=named)


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str)


def _save_arrays(rows: Any, labels: Any, file: Path) -> None:
    import numpy as np

    arrays: dict[str, Any]
    if hasattr(rows, "tocsr"):  # as `scipy.sparse.save_npz` writes it
        x = rows.tocsr()
        arrays = {name: getattr(x, name) for name in ("data", "indices", "indptr", "shape")}
        arrays["format"] = b"csr"
    else:
        x = np.asarray(rows)
        arrays = {"X": x.astype(float) if x.dtype == object else x}
    if labels is not None:
        import pandas as pd

        is_plain = isinstance(getattr(labels, "dtype", None), np.dtype)
        y = np.asarray(labels, None if is_plain else object)
        if y.dtype == object:  # as a plain array, with NaN or empty text where a row has no label
            names = any(isinstance(label, str | bool | np.bool_) for label in y.flat)
            y = np.array(np.where(pd.isna(y), "" if names else np.nan, y).tolist())
        arrays["y"] = y
    with file.open("wb") as stream:
        np.savez(stream, **arrays)


@dataclass
class _Tally:
    total: int
    progress: Sent | None
    sent: int = 0


@dataclass
class _File:
    """Is open only while it is read, since an upload may hold more files than a process can."""

    path: Path
    tally: _Tally
    position: int = 0

    def tell(self) -> int:
        return self.position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (self.path.stat().st_size if whence == os.SEEK_END else 0)
        return self.position

    def read(self, _: int = -1) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.position)
            chunk = file.read(CHUNK_BYTES)
        self.position += len(chunk)
        self.tally.sent += len(chunk)
        if self.tally.progress:
            self.tally.progress(self.tally.sent, self.tally.total)
        return chunk
