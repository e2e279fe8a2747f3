"""Image folders: tells domains, splits and classes apart by the folders' names and depth."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile
from pathlib import Path, PurePath

from sweepd.data.blocks import Block, ImageFile, Labels, Reading
from sweepd.data.parts import SPLIT_WORDS, Split, Upload
from sweepd.data.readers.archives import Name, stem
from sweepd.errors import Invalid

_READ = ".jpg .jpeg .jpe .jfif .png .bmp .gif .tif .tiff .webp .ppm .pgm .pbm .avif"
# Taken for images too, so that they are refused by name rather than silently left out.
_NOT_READ = ".heic .heif .cr2 .nef .dng .jxl"
_SUFFIXES = frozenset(f"{_READ} {_NOT_READ}".split())
_FILLERS = ("images", "imgs")
_UNLABELLED = ("unlabelled", "unlabeled")


def is_image(filename: str) -> bool:
    return PurePath(filename).suffix.lower() in _SUFFIXES


def read(upload: Upload, members: Mapping[Name, Path], reading: Reading) -> Iterator[Block]:
    file, own_domain = upload.filename, upload.domain or stem(upload.filename)
    files = {name: ImageFile(path, "/".join(name)) for name, path in members.items()}
    if reading.known:
        yield Block(file, own_domain, None, list(files.values()))
        return
    if reading.options.layout == "classes" or not upload.domain:
        reading.heed("layout")
    places = _places({name[:-1] for name in members})
    by_domain = _holds_domains(upload, {f: rest for f, (_, rest) in places.items()}, reading)
    groups: dict[tuple[str, Split | None], list[tuple[ImageFile, str | None]]] = defaultdict(list)
    for name, image in files.items():
        split, folders = places[name[:-1]]
        if by_domain and not folders:
            raise Invalid(f"{image.name} in {file} is in no domain's folder; move or remove it")
        domain, folders = (folders[0], folders[1:]) if by_domain else (own_domain, folders)
        label = folders[0] if folders and folders[0].lower() not in _UNLABELLED else None
        if split and upload.split not in (None, split):
            raise Invalid(f"{file} was given as {upload.split}, but holds {image.name}")
        groups[domain, split or upload.split].append((image, label))
    only = next(iter(places))[-1] if len(places) == 1 and () not in places else None
    for (domain, split), rows in groups.items():
        images, labels = zip(*rows, strict=True)
        yield Block(file, domain, split, list(images), Labels.of(labels), folder=only)


def _places(folders: set[Name]) -> dict[Name, tuple[Split | None, Name]]:
    """Each folder's split, and what is left of its path without wrapping and filler levels."""
    siblings: dict[Name, set[str]] = defaultdict(set)
    for folder in folders:
        for depth, part in enumerate(folder):
            siblings[folder[:depth]].add(part.lower())
    splits: dict[Name, Split | None] = dict.fromkeys(folders)
    paths: dict[Name, list[str]] = {folder: [] for folder in folders}
    for folder, path in paths.items():
        for depth, part in enumerate(folder):
            # Among other names, `train` is a class: the vehicle.
            if siblings[folder[:depth]] <= SPLIT_WORDS.keys():
                splits[folder] = SPLIT_WORDS[part.lower()]
            elif part.lower() not in _FILLERS:
                path.append(unicodedata.normalize("NFC", part))
    levels = zip(*paths.values(), strict=False)
    wrapping = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, levels))
    if len(set(splits.values())) == 1:
        splits = dict.fromkeys(folders)
    return {folder: (splits[folder], tuple(path[wrapping:])) for folder, path in paths.items()}


def _holds_domains(upload: Upload, paths: dict[Name, Name], reading: Reading) -> bool:
    if layout := reading.options.layout:
        return layout == "domains" and upload.domain is None
    deepest = max(sorted(paths), key=lambda folder: len(paths[folder]))
    depth = len(paths[deepest])
    if depth < 2:
        return False
    classes = [path[1] for path in set(paths.values()) if len(path) == 2]
    labelled = {path[0] for path in paths.values() if len(path) == 2}
    shared = len(set(classes)) < len(classes) or len(labelled) == 1
    if depth == 2 and shared and upload.domain is None:
        return True
    fix = "give it no domain of its own" if upload.domain else "give `layout=domains`"
    raise Invalid(
        f"{upload.filename} has folders such as {'/'.join(deepest)[:200]!r}: {fix} if "
        f"{paths[deepest][0]!r} is a domain, or `layout=classes` if it is a class"
    )
