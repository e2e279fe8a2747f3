"""The domains and splits that files' names imply: `mnist_train.npz`, `amazon/test.csv`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from sweepd.data.blocks import Reading
from sweepd.data.parts import SPLIT_WORDS, Split, Upload

_SPLIT = "|".join(SPLIT_WORDS)
_FORMS = [rf"(?:(?P<rest>.+)[ _.-])?(?P<split>{_SPLIT})", rf"(?P<split>{_SPLIT})[ _.-](?P<rest>.+)"]


def without_split(stem: str) -> tuple[str, Split | None]:
    for form in _FORMS:
        if match := re.fullmatch(form, stem, re.IGNORECASE):
            return match["rest"] or "", SPLIT_WORDS[match["split"].lower()]
    return stem, None


def placed(uploads: Sequence[Upload], reading: Reading) -> list[Upload]:
    """A name gives a split only beside a file of another split; `train.csv` alone is a domain."""
    paths = [PurePath(upload.filename) for upload in uploads]
    parsed = [without_split(path.stem) for path in paths]
    # Where files have one name in several folders, the folders tell them apart.
    repeats = Counter(path.stem for path in paths)
    bases = [
        path.parent.name if repeats[path.stem] > 1 and path.parent.name else rest
        for path, (rest, _) in zip(paths, parsed, strict=True)
    ]
    splits: dict[tuple[str | None, str], set[Split]] = defaultdict(set)
    for upload, base, (_, split) in zip(uploads, bases, parsed, strict=True):
        if split and not upload.split and (upload.domain or base):
            splits[upload.domain, "" if upload.domain else base].add(split)
    divided = {domain for (domain, _), found in splits.items() if len(found) > 1}
    result = []
    for upload, path, base, (_, split) in zip(uploads, paths, bases, parsed, strict=True):
        if split and not upload.split and upload.domain in divided and (upload.domain or base):
            upload = replace(upload, split=split, implied_domain=base)
        elif repeats[path.stem] > 1:
            upload = replace(upload, implied_domain=path.parent.name)
        result.append(upload)
    if divided:
        reading.notes.append("The files' names gave the splits.")
    return result
