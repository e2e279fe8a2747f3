"""Files in, blocks of rows out. A reader, and the libraries behind it, load when first needed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import PurePath

from sweepd.data.blocks import Block, Reading, listed
from sweepd.data.parts import Upload
from sweepd.data.readers import (
    archives,
    file_names,
    image_lists,
    images,
    label_files,
    svmlight,
    variables,
)
from sweepd.errors import Invalid

_SUFFIXES = {
    "tables": ".csv .tsv .tab .txt .data .dat .xlsx .xlsm .parquet .pq .arff .jsonl .ndjson .json",
    "arrays": " ".join(variables.FORMATS),
    "svmlight": ".svmlight .svm .libsvm",
}
_READERS = {suffix: reader for reader, text in _SUFFIXES.items() for suffix in text.split()}
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")


def read(uploads: Sequence[Upload], reading: Reading) -> list[Block]:
    """The blocks of all the uploads, in the order in which they were given."""
    if not uploads:
        raise Invalid("no file was given; a data set is one or more files or folders")
    found = [item for upload in uploads for item in _unpacked(upload, reading)]
    blocks = [item for item in found if isinstance(item, Block)]
    files = [item for item in found if isinstance(item, Upload)]
    if not reading.known:
        reading.heed("credit unlabelled")
        files = file_names.placed(label_files.set_apart(files, reading), reading)
    by_reader: dict[str, list[Upload]] = defaultdict(list)
    for file in files:
        by_reader[_reader(file)].append(file)
    for reader, group in by_reader.items():
        blocks += import_module(f"{__name__}.{reader}").read(group, reading)
    _refuse_idle_options(uploads, reading)
    order = dict.fromkeys(item.file if isinstance(item, Block) else item.filename for item in found)
    position = {file: i for i, file in enumerate(order)}
    return sorted(blocks, key=lambda block: position[block.file])


def _refuse_idle_options(uploads: Sequence[Upload], reading: Reading) -> None:
    given = reading.options.model_dump(exclude_defaults=True)
    if given.get("samples") == "rows":  # true of every other kind of file
        del given["samples"]
    if idle := [option for option in given if option not in reading.applicable]:
        files = "rows to predict" if reading.known else listed(u.filename for u in uploads)
        raise Invalid(f"`{idle[0]}` does not apply to {files}; leave it out")


def _unpacked(upload: Upload, reading: Reading) -> Iterator[Block | Upload]:
    """The images of an upload as blocks, or else its data files."""
    if not (upload.path.is_dir() or archives.is_archive(upload.filename)):
        if upload.path.stat().st_size == 0:
            raise Invalid(f"{upload.filename} is empty")
        if images.is_image(upload.filename):
            yield from images.read(upload, {(upload.filename,): upload.path}, reading)
        elif image_lists.is_only_a_list(upload.path, upload.filename, reading.options):
            raise Invalid(
                f"{upload.filename} is a list of images, which came without them; give the folder "
                "or archive that holds both"
            )
        else:
            yield upload
        return
    members = archives.members(upload, reading)
    pictures = {name: path for name, path in members.items() if images.is_image(name[-1])}
    used = [*pictures]
    if pictures and (lists := image_lists.find(upload, members, reading)):
        used += [found.name for found in lists]
        yield from image_lists.read(upload, lists, pictures, reading)
    elif pictures:
        yield from images.read(upload, pictures, reading)
    else:
        used = [name for name in members if _is_data(name[-1], alone=len(members) == 1)]
        for name in used:
            yield replace(upload, path=members[name], filename="/".join((upload.filename, *name)))
    skipped = ["/".join(name) for name in sorted(members.keys() - used)]
    if not used:
        held = f"only {listed(skipped)}" if skipped else "nothing"
        raise Invalid(f"{upload.filename} has no images or data files: it holds {held}")
    if skipped:
        reading.notes.append(f"Not read in {upload.filename}: {listed(skipped)}.")


def _is_data(filename: str, alone: bool) -> bool:
    name = PurePath(filename.lower())
    describes = name.stem in ("readme", "license", "licence") or name.suffix == ".json"
    return name.suffix in _READERS and (alone or not describes)


def _reader(upload: Upload) -> str:
    suffix = PurePath(upload.filename).suffix.lower()
    if (suffix in (".txt", ".data", ".dat") or suffix not in _READERS) and svmlight.looks_like(
        upload.path
    ):
        return "svmlight"
    if suffix not in _READERS:
        kind = "of a kind that sweepd does not read"
        if suffix in _PICKLES:
            kind = "a pickle, which could run code and is never loaded"
        raise Invalid(
            f"{upload.filename} is {kind}; save it as one of {' '.join(_READERS)}, or give images "
            "in a folder, .zip or .tar"
        )
    return _READERS[suffix]
