"""Lists of images with their labels: lines of `PATH LABEL`, or a table with a column of paths."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from sweepd.data import limits
from sweepd.data.blocks import Block, ImageFile, Labels, Reading, listed, parsing
from sweepd.data.parts import SPLIT_WORDS, ReadOptions, Split, Upload
from sweepd.data.readers import file_names
from sweepd.data.readers.archives import Name, stem
from sweepd.data.readers.images import is_image
from sweepd.errors import Invalid
from sweepd_spaces.schema import column_key

SUFFIXES = (".txt", ".csv", ".tsv", ".lst", ".list")
_LABELS = ("label", "class", "target", "y", "category")
_SPACED = re.compile(r"(.+?\.[A-Za-z]{3,4})(?:\s+(\S.*))?")


class Entry(NamedTuple):
    path: str
    label: str | None = None
    domain: str | None = None
    split: str | None = None
    group: str | None = None


class ImageList(NamedTuple):
    name: Name
    entries: list[Entry]
    other_columns: list[str]


def is_only_a_list(path: Path, filename: str, options: ReadOptions) -> bool:
    """Rather than a table of features, which may have a column of paths too."""
    found = parse(path, (filename,), options, lines_read=20)
    return found is not None and not found.other_columns


def parse(
    path: Path, name: Name, options: ReadOptions, lines_read: int | None = None
) -> ImageList | None:
    """None unless it is such a list."""
    filename = name[-1]
    if not filename.lower().endswith(SUFFIXES) or path.stat().st_size > limits.MAX_RECORD_BYTES:
        return None
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        head = stream.readline(4096) + stream.readline(4096)
        if not any(is_image(word) for word in re.split(r"""[\s,;"]""", head)):
            return None
        stream.seek(0)
        lines = [line.strip() for line in islice(stream, lines_read) if line.strip()]
    if delimiter := next((mark for mark in "\t,;" if mark in lines[0]), None):
        with parsing(path, filename, "a list of images"):
            rows = [[cell.strip() for cell in r] for r in csv.reader(lines, delimiter=delimiter)]
    else:
        rows = [[m[1], m[2]] if (m := _SPACED.fullmatch(ln)) else ln.split() for ln in lines]
    if is_image(rows[0][0]):
        simple = all(len(row) <= 2 and is_image(row[0]) for row in rows)
        return ImageList(name, [Entry(row[0], *row[1:2]) for row in rows], []) if simple else None
    return _from_table(name, rows, options) if rows[1:] else None


def _from_table(source: Name, rows: list[list[str]], options: ReadOptions) -> ImageList | None:
    names = [*map(column_key, rows[0])]

    def column(*wanted: str | None) -> int | None:
        given = [name for name in wanted[:1] if name] or wanted[1:]
        return next((names.index(k) for k in map(column_key, given) if k in names), None)

    path = next((i for i, cell in enumerate(rows[1]) if cell and is_image(cell)), None)
    label = column(options.label, *_LABELS)
    if path is None or label is None:
        return None
    domain, group = column(options.domain_column, "domain"), column(options.group)
    places = [path, label, domain, column("split"), group]
    cells = ([None if i is None else "".join(row[i : i + 1]) for i in places] for row in rows[1:])
    others = [name for i, name in enumerate(rows[0]) if name and i not in places]
    return ImageList(source, [Entry(str(found[0]), *found[1:]) for found in cells], others)


def find(upload: Upload, members: Mapping[Name, Path], reading: Reading) -> list[ImageList]:
    """The lists that an upload's images go by; none where its folders say as much."""
    if reading.known or reading.options.layout:
        return []
    lists = [one for n, path in members.items() if (one := parse(path, n, reading.options))]
    every = [entry for one in lists for entry in one.entries]
    pairs = {(PurePath(e.path.replace("\\", "/")).parent.name, e.label) for e in every if e.label}
    repeat_folders = 1 < len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})
    say_more = any(
        file_names.without_split(PurePath(one.name[-1]).stem)[1] for one in lists
    ) or any(entry.domain or entry.split or entry.group for entry in every)
    return lists if _is_a_list(upload) or (pairs and (say_more or not repeat_folders)) else []


def _is_a_list(upload: Upload) -> bool:
    """Whether a client packed a list with the images that it names."""
    return stem(upload.filename).lower().endswith(SUFFIXES)


def read(
    upload: Upload, lists: Sequence[ImageList], pictures: Mapping[Name, Path], reading: Reading
) -> Iterator[Block]:
    by_name: dict[str, list[Name]] = defaultdict(list)
    for name in pictures:
        by_name[name[-1]].append(name)
    # Named as data files are, once without words such as `list`.
    stems = [re.sub(r"(?i)[ _-]?(list|labels)\.", ".", "/".join(one.name)) for one in lists]
    own = PurePath(stem(upload.filename)).stem if _is_a_list(upload) else stem(upload.filename)
    files = [replace(upload, filename=name) for name in stems]
    if not any(file_names.without_split(PurePath(name).stem)[0] for name in stems):
        files = [replace(file, domain=upload.domain or own) for file in files]
    unlisted = set(pictures)
    for one, file in zip(lists, file_names.placed(files, reading), strict=True):
        place = f"{'/'.join(one.name)} in {upload.filename}"
        default = upload.domain or (file.own_domain if len(lists) > 1 else own)
        groups: dict[tuple[str, Split | None], list[tuple[ImageFile, Entry]]] = defaultdict(list)
        for entry in one.entries:
            unlisted.discard(name := _member(entry.path, one.name, by_name, place))
            if entry.split is not None and entry.split.lower() not in SPLIT_WORDS:
                raise Invalid(f"{place}: {entry.split[:60]!r} is not train, val or test")
            split = SPLIT_WORDS[entry.split.lower()] if entry.split else file.split
            image = ImageFile(pictures[name], "/".join(name))
            groups[upload.domain or entry.domain or default, split].append((image, entry))
        for (domain, split), rows in groups.items():
            images, labels = [image for image, _ in rows], Labels.of(e.label for _, e in rows)
            block = Block(upload.filename, domain, split, images, labels)
            if rows[0][1].group is not None:
                block.groups = Labels.of(entry.group for _, entry in rows)
                reading.group_column = reading.options.group
                reading.heed("group")
            yield block
        if one.other_columns:
            reading.notes.append(f"Columns not read in {place}: {listed(one.other_columns)}.")
        reading.heed("label domain_column" if one.entries[0].domain else "label")
    if unlisted:
        names = listed(("/".join(name) for name in sorted(unlisted)), 3)
        reading.notes.append(f"Not read in {upload.filename}, since no list has them: {names}.")


def _member(path: str, source: Name, by_name: Mapping[str, list[Name]], place: str) -> Name:
    """Lists often hold their author's paths, so the image whose path ends most alike is meant."""
    parts = tuple(part for part in re.split(r"[/\\]", path) if part not in ("", ".", ".."))
    candidates = by_name.get("".join(parts[-1:]), [])
    for exact in (source[:-1] + parts, parts):
        if exact in candidates:
            return exact

    def likeness(name: Name) -> tuple[int, bool]:
        shared = next(n for n in range(len(name), -1, -1) if not n or name[-n:] == parts[-n:])
        return shared, any(part in source[-1] for part in name[:-shared])

    ranked = sorted(candidates, key=likeness, reverse=True)
    if not ranked or likeness(ranked[0])[0] < min(2, len(parts), len(ranked[0])):
        raise Invalid(f"{place} lists {path[:200]!r}, which is not in the upload")
    if ranked[1:] and likeness(ranked[0]) == likeness(ranked[1]):
        alike = listed("/".join(name) for name in ranked[:2])
        raise Invalid(f"{place} lists {path[:200]!r}, which could be either of {alike}")
    return ranked[0]
