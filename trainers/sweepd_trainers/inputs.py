"""Turns users' rows and images into arrays, in one way for training and for prediction."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from sweepd_trainers.contract import Array

ImageSource = str | os.PathLike[str] | IO[bytes] | Image.Image

MAX_PIXELS = 120_000_000
# Not all that Pillow knows: some of its formats run other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
_ORIENTATION, _QUARTER_TURNS = 0x0112, (5, 6, 7, 8)


class TooManyPixels(ValueError):
    def __str__(self) -> str:
        return f"the image has more than the limit of {MAX_PIXELS:,} pixels"


def conform(rows: Any, input_shape: Sequence[int], columns: Sequence[str] | None = None) -> Array:
    """`rows` as a model takes them: float32 (rows, features), or uint8 (rows, height, width, 3)."""
    if isinstance(rows, str | os.PathLike | Image.Image):
        rows = [rows]
    if hasattr(rows, "toarray"):
        rows = rows.toarray()
    if len(rows) == 0:
        raise ValueError("there are no rows to predict")
    if len(input_shape) > 1:
        return _images(rows, tuple(input_shape))
    if columns and hasattr(rows, "columns"):
        rows = rows[_keys(rows.columns, columns)]
    elif columns and isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        rows = [[row[key] for key in _keys(row, columns)] for row in rows]
    try:
        x = np.atleast_2d(np.asarray(rows, np.float64))
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"each row must be {input_shape[0]:,} numbers: {error}") from error
    if x.shape[1:] != tuple(input_shape):
        found = f"{x.shape[1]:,}" if x.ndim == 2 else f"the shape {x.shape[1:]}"
        raise ValueError(f"the model takes {input_shape[0]:,} features a row; these have {found}")
    return as_features(x, columns=columns)


def column_key(name: object) -> str:
    """Column names match whatever their case and spacing."""
    return " ".join(str(name).split()).casefold()


def as_features(x: Array, first_row: int = 0, columns: Sequence[str] | None = None) -> Array:
    """A matrix as finite float32."""
    with np.errstate(over="ignore", invalid="ignore"):
        # Adding 0 turns -0.0 into 0.0, so that equal rows have equal bytes.
        features = np.ascontiguousarray(x, np.float32) + np.float32(0)
    if not (finite := np.isfinite(features)).all():
        row, column = map(int, np.unravel_index(finite.argmin(), finite.shape))
        name = repr(columns[column]) if columns else column
        raise ValueError(
            f"row {first_row + row}, column {name} (counted from 0) is {x[row, column]}; every "
            "value must be a finite number, no larger than 3e38: fill it in or drop the row"
        )
    return features


def as_pixels(x: Array) -> Array:
    """A batch of images as uint8 (rows, height, width, channels); floats up to 1 are scaled."""
    if x.ndim == 3:
        x = x[..., None]
    elif x.ndim == 4 and x.shape[3] not in (1, 3, 4) and x.shape[1] in (1, 3):
        x = x.transpose(0, 2, 3, 1)
    if x.ndim != 4 or x.shape[3] not in (1, 3, 4) or x.dtype.kind not in "biuf" or not x.size:
        raise ValueError(
            f"images must be numbers shaped (rows, height, width) or (rows, height, width, 3), "
            f"not {x.shape}"
        )
    if x.shape[1] * x.shape[2] > MAX_PIXELS:
        raise TooManyPixels
    if x.dtype == np.uint8:
        return x
    low, high = x.min(), x.max()
    if not 0 <= low <= high <= 255:
        raise ValueError(
            f"pixels must lie in 0..1 or 0..255, and these run from {low} to {high}; rescale "
            "them, or flatten the rows if they are not images"
        )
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


def _keys(given: Any, columns: Sequence[str]) -> list[Any]:
    """The keys among `given` that stand for `columns`."""
    keys = {column_key(key): key for key in given} | {str(key): key for key in given}
    found = [keys.get(name, keys.get(column_key(name))) for name in columns]
    if missing := [name for name, key in zip(columns, found, strict=True) if key is None]:
        raise ValueError(f"the rows lack the model's columns {', '.join(missing[:10])}")
    return found
