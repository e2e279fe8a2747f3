"""Turns users' rows and images into arrays, in one way for training and for prediction."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from sweepd_spaces.schema import Column, column_key, features, unique_names
from sweepd_trainers.contract import Array
from sweepd_trainers.matrices import CodedRows

ImageSource = str | os.PathLike[str] | IO[bytes] | Image.Image

MAX_PIXELS = 120_000_000
# Not all that Pillow knows: some of its formats run other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)


class TooManyPixels(ValueError):
    def __str__(self) -> str:
        return f"the image has more than the limit of {MAX_PIXELS:,} pixels"


def conform(rows: Any, input_shape: Sequence[int], columns: Sequence[str] | None = None) -> Array:
    """`rows` for a model with no encoder: finite float32, or uint8 (rows, height, width, 3)."""
    if len(input_shape) > 1:
        rows = [rows] if isinstance(rows, str | os.PathLike | Image.Image) else rows
        return _images(_some(rows), tuple(input_shape))
    if not isinstance(rows, CodedRows):
        rows = coded_rows(rows, input_shape[0], [Column(name=name) for name in columns or ()])
    if np.isnan(rows.x).any():
        row, column = np.argwhere(np.isnan(rows.x))[0].tolist()
        raise ValueError(
            f"row {row}, column {repr(columns[column]) if columns else column} (counted from 0) is "
            "blank, and this model has no encoder to fill it; fill it in, or train the model again"
        )
    return rows.x


def coded_rows(rows: Any, width: int, table: Sequence[Column]) -> CodedRows:
    """An array, a data frame, mappings or lists, as a data set with these columns stores them."""
    if isinstance(rows, str | os.PathLike):
        raise ValueError("give a table's rows, as pandas reads them; `sweepd predict` takes files")
    if hasattr(rows, "toarray"):
        rows = rows.toarray()
    columns = features(table)
    named = _named(_some(rows)) if columns else None
    if named is None and all(column.kind == "number" for column in columns):
        try:
            x = np.atleast_2d(rows if _is_numeric(rows) else np.asarray(_some(rows), np.float64))
        except (TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"each row must be {width:,} numbers: {error}") from error
        if _some(x).shape[1:] != (width,) and (x.ndim == 2 or x[0].size != width):
            found = f"{x.shape[1]:,}" if x.ndim == 2 else f"the shape {x.shape[1:]}"
            raise ValueError(f"the model takes {width:,} features a row; these have {found}")
        return CodedRows(as_features(x.reshape(-1, width), 0, [c.name for c in columns]), columns)

    from sweepd_trainers import cells

    count, given = named or _positional(rows, columns)
    keys = {column_key(key): key for key in given} | {str(key): key for key in given}
    found_keys = [keys.get(column.name, keys.get(column_key(column.name))) for column in columns]
    pairs = list(zip(columns, found_keys, strict=True))
    if missing := [column.name for column, key in pairs if key is None and not column.lacking]:
        names = ", ".join(missing[:10])
        raise ValueError(f"the rows lack the model's columns {names}; give null for a blank")
    x = np.full((width, count), np.nan, np.float32)
    for i, (column, key) in enumerate(pairs):
        try:
            if key is not None:
                x[i], columns[i] = cells.coded(cells.of_values(given[key]), column, ".")
        except cells.BadCell as bad:
            place = f"row {bad.row}, column {column.name!r} (counted from 0)"
            raise ValueError(f"{place} {bad}") from None
    return CodedRows(as_features(x.T), columns)


def column_of(rows: Any, name: str) -> list[Any] | None:
    """Its values, if the rows name their columns and have this one."""
    wanted = column_key(name)
    if hasattr(rows, "columns"):
        at = next((i for i, key in enumerate(rows.columns) if column_key(key) == wanted), None)
        if at is None:
            return None
        return list(rows.iloc[:, at] if hasattr(rows, "iloc") else rows[rows.columns[at]])
    rows = [rows] if isinstance(rows, Mapping) else rows
    if not (isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows)):
        return None
    keys = [key for key in set().union(*rows) if column_key(key) == wanted]
    return [next((row[key] for key in keys if key in row), None) for row in rows] if keys else None


def as_features(x: Array, first_row: int = 0, columns: Sequence[str] | None = None) -> Array:
    """A matrix as float32, in which NaN is a blank. Equal rows have equal bytes."""
    with np.errstate(over="ignore", invalid="ignore"):
        # Adding 0 turns -0.0 into 0.0.
        values = np.ascontiguousarray(x, np.float32) + np.float32(0)
    if not np.isfinite(values).all():
        values[np.isnan(values)] = np.nan
        if np.isinf(values).any():
            row, column = np.argwhere(np.isinf(values))[0].tolist()
            name = repr(columns[column]) if columns else column
            raise ValueError(
                f"row {first_row + row}, column {name} (counted from 0) is {x[row, column]}; a "
                "value must be blank or a finite number, no larger than 3e38"
            )
    return values


def channels_last(x: Array) -> Array:
    """A batch of images as (rows, height, width, channels)."""
    if x.ndim == 3:
        x = x[..., None]
    elif x.ndim == 4 and x.shape[3] not in (1, 3, 4) and x.shape[1] in (1, 3):
        x = x.transpose(0, 2, 3, 1)
    if x.ndim != 4 or x.shape[3] not in (1, 3, 4) or x.dtype.kind not in "biuf" or not x.size:
        raise ValueError(
            f"images must be numbers shaped (rows, height, width) or (rows, height, width, 3), "
            f"not {x.shape}"
        )
    return x


def as_pixels(x: Array) -> Array:
    """A batch of images as uint8 (rows, height, width, channels); floats up to 1 are scaled."""
    x = channels_last(x)
    if x.shape[1] * x.shape[2] > MAX_PIXELS:
        raise TooManyPixels
    if x.dtype == np.uint8:
        return x
    low, high = x.min(), x.max()
    if not 0 <= low <= high <= 255:
        raise ValueError(f"pixels must lie in 0..1 or 0..255, and these run from {low} to {high}")
    return np.rint(x * np.float32(255 if high <= 1 and x.dtype.kind in "bf" else 1)).astype("u1")


def resized(pixels: Array, shape: Sequence[int]) -> Array:
    """What `as_pixels` gives, as RGB images of `shape`."""
    if pixels.shape[1:3] == tuple(shape[:2]) and pixels.shape[3] != 4:
        return np.ascontiguousarray(np.broadcast_to(pixels, (len(pixels), *shape)))
    pixels = pixels[..., 0] if pixels.shape[3] == 1 else pixels
    return np.stack([decode_image(Image.fromarray(image), shape) for image in pixels])


def image_size(file: ImageSource) -> tuple[int, int]:
    """The upright height and width, from the header alone."""
    with _opened(file) as image:
        # Asking a PNG for its EXIF would decode it.
        turned = "exif" in image.info and image.getexif().get(_ORIENTATION) in _QUARTER_TURNS
        return image.size if turned else (image.height, image.width)


def decode_image(file: ImageSource, shape: Sequence[int]) -> Array:
    """Upright uint8 RGB of `shape`, with white behind whatever is transparent."""
    with _opened(file) as image:
        image = image.copy() if image is file else image
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):
            deep = np.asarray(image)
            sixteen_bits = image.mode != "I" or deep.max() > 255
            image = Image.fromarray((deep >> 8 * sixteen_bits).clip(0, 255).astype(np.uint8))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        image = image if image.mode == "RGB" else image.convert("RGB")
        size = shape[1], shape[0]
        return np.asarray(image.resize(size, Image.Resampling.BICUBIC, reducing_gap=3.0))


@contextmanager
def _opened(file: ImageSource) -> Iterator[Image.Image]:
    if isinstance(file, Image.Image):
        yield file
        return
    try:
        # By stream: given a path, Pillow maps a turned TIFF with its sides swapped.
        source = Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file)  # noqa: SIM115
        with source as stream, Image.open(stream, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise TooManyPixels
            yield image
    except Image.DecompressionBombError as error:
        raise TooManyPixels from error
    except UnidentifiedImageError as error:
        raise ValueError(f"this is not a whole image in {', '.join(_FORMATS)}") from error
    except (TooManyPixels, FileNotFoundError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"the image cannot be decoded: {cause}") from error


def _images(rows: Any, shape: tuple[int, ...]) -> Array:
    if not isinstance(rows, list | tuple):
        x = np.asarray(rows)
        if x.dtype.kind in "biuf":
            single = (x.ndim == 2 and x.shape == shape[:2]) or (x.ndim == 3 and x.shape[2] == 3)
            return resized(as_pixels(x[None] if single else x), shape)
    images = []
    for i, row in enumerate(rows):
        try:
            if isinstance(row, str | os.PathLike | Image.Image) or hasattr(row, "read"):
                images.append(decode_image(row, shape))
            else:
                images.append(resized(as_pixels(np.asarray(row)[None]), shape)[0])
        except ValueError as error:
            name = row if isinstance(row, str | os.PathLike) else f"image {i}"
            raise ValueError(f"{name}: {error}") from error
    return np.stack(images)


def _some(rows: Any) -> Any:
    if len(rows) == 0:
        raise ValueError("there are no rows to predict")
    return rows


def _is_numeric(rows: Any) -> bool:
    return isinstance(rows, np.ndarray) and rows.dtype.kind in "biuf"


def _named(rows: Any) -> tuple[int, Mapping[Any, Any]] | None:
    """The number of rows and their values by column, if they name their columns."""
    if hasattr(rows, "iloc") and hasattr(rows, "columns"):
        names = [name if isinstance(name, str) else str(name) for name in rows.columns]
        return len(rows), {name: rows.iloc[:, i] for i, name in enumerate(unique_names(names))}
    if hasattr(rows, "columns"):
        return len(rows), {name: rows[name] for name in rows.columns}
    rows = [rows] if isinstance(rows, Mapping) else rows
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        keyed = [{column_key(key): value for key, value in row.items()} for row in rows]
        return len(rows), {key: [row.get(key) for row in keyed] for key in set().union(*keyed)}
    return None


def _positional(rows: Any, columns: Sequence[Column]) -> tuple[int, Mapping[Any, Any]]:
    grid = np.atleast_2d(np.asarray(rows, object))
    if grid.shape[1:] != (len(columns),):
        names = ", ".join(column.name for column in columns[:30])
        raise ValueError(f"each row must be a mapping, or the {len(columns):,} values {names}")
    return len(grid), {column.name: grid[:, i].tolist() for i, column in enumerate(columns)}
