"""Files in, blocks of rows out. A reader, and the libraries behind it, load when first needed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

from sweepd.data.blocks import Block, Reading, listed
from sweepd.data.parts import Upload
from sweepd.data.readers import archives, images
from sweepd.errors import Invalid

_SUFFIXES = {
    "tables": ".csv .tsv .tab .txt .data .xlsx .xlsm .parquet .pq",
    "arrays": ".mat .npz .npy",
    "svmlight": ".svmlight .svm .libsvm",
}
_READERS = {suffix: reader for reader, text in _SUFFIXES.items() for suffix in text.split()}


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    """The blocks of all the uploads, in the order in which they were given."""
    if not uploads:
        raise Invalid("no file was given; a data set is one or more of DOMAIN=PATH, or a PATH")
    files: dict[str, list[Upload]] = defaultdict(list)
    blocks, order = [], []
    for upload in uploads:
        for found in _unpacked(upload, reading):
            if isinstance(found, Block):
                blocks.append(found)
                order.append(found.file)
            else:
                files[_reader(found)].append(found)
                order.append(found.filename)
    for reader, group in files.items():
        blocks += import_module(f"{__name__}.{reader}").read(group, reading)
    position = {file: i for i, file in enumerate(dict.fromkeys(order))}
    return sorted(blocks, key=lambda block: position[block.file])


def _unpacked(upload: Upload, reading: Reading) -> Iterator[Block | Upload]:
    """The images of an upload as blocks, or else its data files."""
    if not (upload.path.is_dir() or archives.is_archive(upload.filename)):
        if upload.path.stat().st_size == 0:
            raise Invalid(f"{upload.filename} is empty")
        if images.is_image(upload.filename):
            yield from images.read(upload, {(upload.filename,): upload.path}, reading)
        else:
            yield upload
        return
    members = archives.members(upload, reading)
    used = {name: path for name, path in members.items() if images.is_image(name[-1])}
    if used:
        yield from images.read(upload, used, reading)
    else:
        used = {name: path for name, path in members.items() if _is_data(name[-1])}
        for name, path in used.items():
            yield replace(upload, path=path, filename=f"{upload.filename}/{'/'.join(name)}")
    skipped = ["/".join(name) for name in members if name not in used]
    if not used:
        held = f"only {listed(skipped)}" if skipped else "nothing"
        raise Invalid(f"{upload.filename} has no images or data files: it holds {held}")
    if skipped:
        reading.notes.append(f"Not read in {upload.filename}: {listed(skipped)}.")


def _is_data(filename: str) -> bool:
    name = PurePath(filename.lower())
    return name.suffix in _READERS and name.stem not in ("readme", "license", "licence")


def _reader(upload: Upload) -> str:
    suffix = PurePath(upload.filename).suffix.lower()
    if suffix in (".txt", ".data", ".dat", ""):
        from sweepd.data.readers import svmlight

        if svmlight.looks_like(upload.path):
            return "svmlight"
    if suffix not in _READERS:
        raise Invalid(
            f"{upload.filename} is of a kind that sweepd does not read; save it as one of "
            f"{' '.join(_READERS)}, or give images in a folder, .zip or .tar"
        )
    return _READERS[suffix]
